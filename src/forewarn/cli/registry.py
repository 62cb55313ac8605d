"""Commands that compare, promote and show registered versions."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from forewarn.cli import options
from forewarn.cli.options import AddCommand
from forewarn.errors import ForewarnError
from forewarn.protocol import CAUSAL, PROTOCOLS
from forewarn.tables import csv_table


def add_commands(command: AddCommand) -> None:
    parser = command(leaderboard, "rank the registered versions on validation scores")
    parser.add_argument("dataset", nargs="?", help="by default, every one")
    _comparison(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--csv", action="store_true")
    form.add_argument("--json", action="store_true")

    parser = command(promote, "give each alias to the best version")
    parser.add_argument("dataset")
    _comparison(parser)
    parser.add_argument("--alias", action="append", default=[], help="only this one; repeatable")
    parser.add_argument("--dry-run", action="store_true", help="decide, but change nothing")
    by_hand = parser.add_mutually_exclusive_group()
    by_hand.add_argument("--version", type=int, help="give the alias to this version")
    by_hand.add_argument("--rollback", action="store_true", help="give it to its previous holder")

    parser = command(report, "write the study as one HTML file, with its figures and tables")
    parser.add_argument("dataset", nargs="?", help="by default, every one")
    parser.add_argument("--out", type=Path, required=True)

    parser = command(ui, "open MLflow's pages on the runs, for this user on this machine")
    parser.add_argument("--port", type=int, default=5000)


def leaderboard(arguments: Namespace) -> None:
    extra = options.warning_times(arguments)
    from forewarn.ranking import leaderboard as board
    from forewarn.ranking.candidates import assemble, protocols_of
    from forewarn.tracking.registry import dataset_names, jobs_of
    from forewarn.tracking.store import open_store

    client, rows = open_store(), []
    as_text = not (arguments.csv or arguments.json)
    for dataset in [arguments.dataset] if arguments.dataset else dataset_names(client):
        jobs = jobs_of(client, dataset)
        if not (
            protocols := [PROTOCOLS[arguments.protocol]]
            if arguments.protocol
            else protocols_of(jobs)
        ):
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
    extra, aliases = options.warning_times(arguments), arguments.alias
    from forewarn.ranking import promote
    from forewarn.ranking.candidates import assemble, protocols_of
    from forewarn.ranking.leaderboard import field_text
    from forewarn.scoring.objective import Objective
    from forewarn.tracking.registry import jobs_of
    from forewarn.tracking.store import open_store

    jobs = jobs_of(open_store(), arguments.dataset)
    named = [promote.known_alias(alias) for alias in aliases]
    protocols = {protocol for protocol, _ in named} | {
        PROTOCOLS[it] for it in [arguments.protocol] if it
    }
    if len(protocols) > 1:
        raise ForewarnError("These aliases belong to different protocols. Promote them apart.")
    protocol = protocols.pop() if protocols else [*protocols_of(jobs), CAUSAL][0]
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


def report(arguments: Namespace) -> None:
    from forewarn.report.write import write_report

    folder = write_report(arguments.dataset, arguments.out)
    print(f"Wrote {arguments.out}, and its figures and tables in {folder}.")


def ui(arguments: Namespace) -> None:
    from forewarn.tracking.registry import newest_experiment
    from forewarn.tracking.store import open_store
    from forewarn.tracking.ui import serve_ui

    client = open_store()
    serve_ui(client.tracking_uri, newest_experiment(client), arguments.port)


def _comparison(parser: ArgumentParser) -> None:
    parser.add_argument(
        "overrides", nargs="*", help="compare on other data than the newest run's: dataset.path=..."
    )
    parser.add_argument("--protocol", choices=PROTOCOLS)
    options.add_warning_times(parser)
