"""What each command calls and prints. Each imports only what it needs."""

import json
import sys
from argparse import Namespace

from forewarn.data.read.layout import CHOICES, Layout
from forewarn.durations import parse_duration
from forewarn.errors import ForewarnError
from forewarn.tables import csv_table, text_table


def inspect(arguments: Namespace) -> None:
    from forewarn.cli.compose import compose

    config = compose(arguments.overrides)
    from forewarn.workflows import inspect

    shots = [name for names in arguments.plot for name in names.split(",")]
    report = inspect.inspect(config, shots, arguments.out)
    print(json.dumps(report, indent=1) if arguments.json else inspect.report_text(report))
    if shots:
        print(f"Wrote {arguments.out}", file=sys.stderr)


def simulate(arguments: Namespace) -> None:
    from forewarn.cli.compose import compose

    config = compose([f"dataset={arguments.dataset}", *arguments.overrides])
    from forewarn.workflows.datasets import simulate

    print(f"Simulated data: {simulate(config.dataset).path}")


def score(arguments: Namespace) -> None:
    from forewarn.scoring.scores import QUARTILES, Scoring
    from forewarn.workflows.score import score_file

    times = tuple(sorted({*Scoring.warning_times, *_warning_times(arguments)}))
    found = score_file(arguments.file, _layout(arguments), Scoring(arguments.protocol, times))
    rows = [
        {"score": name, "value": value} | {part: found.get(f"{name}/{part}") for part in QUARTILES}
        for name, value in found.items()
        if "/" not in name
    ]
    print(json.dumps(found, indent=1) if arguments.json else text_table(rows))


def leaderboard(arguments: Namespace) -> None:
    extra = _warning_times(arguments)
    from forewarn.tracking.registry import dataset_names, jobs_of
    from forewarn.tracking.store import open_store
    from forewarn.workflows.promotion import leaderboard as board
    from forewarn.workflows.promotion.candidates import assemble, protocols_of

    client, rows = open_store(), []
    as_text = not (arguments.csv or arguments.json)
    for dataset in [arguments.dataset] if arguments.dataset else dataset_names(client):
        jobs = jobs_of(client, dataset)
        if not (protocols := [arguments.protocol] if arguments.protocol else protocols_of(jobs)):
            print(f"{dataset} has no finished version yet.", file=sys.stderr)
        for protocol in protocols:
            field = assemble(jobs, protocol, arguments.overrides)
            rows += (found := board.leaderboard(field, jobs, extra))
            print(*board.field_text(field), sep="\n", file=sys.stdout if as_text else sys.stderr)
            if as_text:
                print(*board.leaderboard_text(found), "", sep="\n")
    if not as_text:
        print(csv_table(rows) if arguments.csv else json.dumps(rows, indent=1) + "\n", end="")


def promote(arguments: Namespace) -> None:
    extra, aliases = _warning_times(arguments), arguments.alias
    from forewarn.scoring.objective import Objective
    from forewarn.tracking.registry import jobs_of
    from forewarn.tracking.store import open_store
    from forewarn.workflows.promotion import promote
    from forewarn.workflows.promotion.candidates import assemble, protocols_of
    from forewarn.workflows.promotion.leaderboard import field_text

    jobs = jobs_of(open_store(), arguments.dataset)
    named = [promote.known_alias(alias) for alias in aliases]
    protocols = {protocol for protocol, _ in named} | {arguments.protocol} - {None}
    if len(protocols) > 1:
        raise ForewarnError("These aliases belong to different protocols. Promote them apart.")
    protocol = protocols.pop() if protocols else [*protocols_of(jobs), "causal"][0]
    goals = [objective for _, objective in named] + [Objective("auroc", time) for time in extra]
    field = None
    if arguments.rollback or arguments.version is not None:
        if not goals:
            raise ForewarnError("Say which alias, with --alias best-50ms or --warning-time 50ms.")
        decisions = [
            promote.rollback(jobs, alias)
            if arguments.rollback
            else promote.by_name(jobs, alias, arguments.version)
            for alias in dict.fromkeys(goal.alias(protocol) for goal in goals)
        ]
    else:
        field = assemble(jobs, protocol, arguments.overrides)
        print(*field_text(field), "", sep="\n")
        goals = goals if aliases else promote.objectives(field.config, jobs, extra)
        decisions = [promote.decide(field, jobs, goal) for goal in goals]
    for decision in decisions:
        if not arguments.dry_run:
            promote.carry_out(decision)
        print(*promote.account(decision, field), sep="\n")
    if arguments.dry_run:
        print("\nThis was a dry run: no alias has moved.")


def predict(arguments: Namespace) -> None:
    from forewarn.workflows.load import load_model
    from forewarn.workflows.predict import predict_file

    places = (arguments.file, arguments.out, _layout(arguments), arguments.runs, arguments.plots)
    alarms = predict_file(load_model(arguments.model), *places).groupby("shot")["alarm"].any()
    print(f"Wrote {arguments.out}: an alarm in {alarms.sum():,} of {len(alarms):,}.")


def export(arguments: Namespace) -> None:
    from forewarn.workflows.export import export
    from forewarn.workflows.load import load_model

    replay = export(load_model(arguments.model), arguments.folder)
    rest = "" if replay else ", with no replay vector: a protocol=paper predictor cannot stream"
    print(f"Wrote {arguments.folder}{rest}.")


def report(arguments: Namespace) -> None:
    from forewarn.workflows.reporting.write import write_report

    folder = write_report(arguments.dataset, arguments.out)
    print(f"Wrote {arguments.out}, and its figures and tables in {folder}.")


def ui(arguments: Namespace) -> None:
    from forewarn.tracking.registry import newest_experiment
    from forewarn.tracking.store import open_store
    from forewarn.tracking.ui import serve_ui

    client = open_store()
    serve_ui(client.tracking_uri, newest_experiment(client), arguments.port)


def _warning_times(arguments: Namespace) -> list[float]:
    return [parse_duration(text) for texts in arguments.warning_time for text in texts.split(",")]


def _layout(arguments: Namespace) -> Layout:
    if odd := [pair for pair in arguments.column if "=" not in pair]:
        raise ForewarnError(f"Cannot read --column {odd[0]}. Write --column OURS=THEIRS.")
    columns = dict(pair.split("=", 1) for pair in arguments.column)
    return Layout(columns, **{key: getattr(arguments, key) for key in (*CHOICES, "date_format")})
