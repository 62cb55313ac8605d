"""`forewarn train` and `train.py`: Hydra runs the jobs, and a table of them ends the sweep."""

import argparse
import json
import os
import sys
import tempfile
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

import hydra
from filelock import FileLock
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from forewarn.cli.failures import (
    INTERRUPTED,
    as_a_command,
    collect_less_garbage,
    describe,
    show_messages,
    sigterm_interrupts,
)
from forewarn.cli.slurm import following_slurm
from forewarn.errors import ForewarnError
from forewarn.jobs.nodes import refuse_shared_sqlite
from forewarn.settings.compose import CONF, explain, quote_path, refuse_shadowed, to_config
from forewarn.tables import text_table
from forewarn.workspace import fingerprint, own_folder, whole_or_nothing

Outcome = dict[str, Any]
TRIVIAL = {"baseline": "  baseline: one signal", "chance": "  chance: random risks"}


def main() -> None:
    with as_a_command(), sigterm_interrupts():
        # Hydra refuses a -m that stands between two overrides.
        words = sorted(sys.argv[1:], key=lambda word: word not in ("-m", "--multirun"))
        sys.argv[1:] = map(quote_path, words)
        _check_command(sys.argv[1:])
        os.environ["HYDRA_FULL_ERROR"] = "1"  # so that its errors come here to be explained
        # Threads that spin while they wait make a fit many times slower on a busy machine.
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
        # Jobs may run on other nodes, so they report through the workspace.
        with tempfile.TemporaryDirectory(dir=own_folder("scratch")) as folder:
            stopped = _sweep(Path(folder))
            files = sorted(Path(folder).glob("[0-9]*.json"), key=lambda file: int(file.stem))
            outcomes = [json.loads(file.read_text()) for file in files]
        if stopped and outcomes:
            _mark_orphans()
        _summarise(outcomes, stopped)


def _sweep(folder: Path) -> BaseException | None:
    """Run every job. Returns what stopped the sweep as a whole, if anything did."""

    def job(composed: DictConfig) -> None:
        from forewarn.cli.train import run_job  # by name, wherever the launcher sends this

        run_job(composed, folder)

    job.__module__ = "__main__"  # Hydra then takes the config's path for a folder
    try:
        with following_slurm():
            hydra.main(str(CONF), "train", version_base="1.3")(job)()
    except (HydraException, OmegaConfBaseException) as error:
        return explain(error)
    except (Exception, KeyboardInterrupt) as error:
        return error
    return None


def run_job(composed: DictConfig, folder: Path) -> None:
    """One job's failure is written down, and stops no other."""
    show_messages()
    collect_less_garbage()
    runtime: Any = HydraConfig.get()  # a DictConfig, whatever Hydra declares
    overrides = list(runtime.overrides.task)
    file = folder / f"{runtime.job.get('num', 0)}.json"
    outcome: Outcome = {"job": overrides, "status": "killed"}
    _record(outcome, file)
    try:
        with sigterm_interrupts():
            config = to_config(composed, overrides)
            if config.metrics_file and (clash := _claim(config.metrics_file, overrides, folder)):
                # It still trains, so that the mended command has only the files left to write.
                config, outcome["error"] = replace(config, metrics_file=None), clash
            from forewarn.jobs.registration import NOTES
            from forewarn.jobs.train import train
            from forewarn.scoring.false_alarms import false_alarms_text

            job, result = train(config)
        outcome |= {
            "status": "finished" if result else "already done",
            "version": f"{job.dataset}/{job.version}",
            "simulated": job.tags["simulated"] == "True",
            "notes": job.tags.get(NOTES, ""),
            "alarms": list(false_alarms_text(job.metrics, config.alarm.false_alarms_a_week)),
            "scores": _headlines(job.metrics, "val/"),
            "baseline": _headlines(job.metrics, "baseline/val/"),
            "chance": _headlines(job.metrics, "chance/val/"),
        }
    except Exception as error:
        if (message := describe(error)) is None:
            traceback.print_exc()
        outcome |= {"status": "failed", "error": message or repr(error)}
    _record(outcome, file)


def _headlines(metrics: dict[str, float], prefix: str) -> dict[str, float]:
    own = {name.removeprefix(prefix): it for name, it in metrics.items() if name.startswith(prefix)}
    names = (name for name in own if name.startswith(("auroc", "auwtc", "rmst_e")))
    return {name: own[name] for name in sorted(names, key=lambda it: (it[:5], len(it), it))}


def _claim(metrics_file: str, overrides: list[str], folder: Path) -> str | None:
    """The first job of a sweep to ask for a file gets it. Any other gets a message."""
    job = " ".join(word for word in overrides if not word.lstrip("+").startswith("tune.worker="))
    claim = folder / f"claim-{fingerprint(str(Path(metrics_file).resolve()))}"
    with FileLock(folder / "claims.lock"):
        if not claim.exists():
            claim.write_text(job, encoding="utf-8")
        holder = claim.read_text(encoding="utf-8")
    if holder == job:
        return None
    return (
        f"{metrics_file} is left to another job of this sweep ({holder}). Give each job its own "
        "file, as with 'metrics_file=${hydra:job.num}.json', and run this again: finished jobs "
        "only write theirs."
    )


def _record(outcome: Outcome, file: Path) -> None:
    with whole_or_nothing(file) as partial:
        partial.write_text(json.dumps(outcome))


def _check_command(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--config-dir", "-cd", type=Path)
    if config_dir := parser.parse_known_args(arguments)[0].config_dir:
        refuse_shadowed(config_dir)
    if any(argument.endswith("launcher=submitit_slurm") for argument in arguments):
        refuse_shared_sqlite(submitting=True)


def _mark_orphans() -> None:
    """A launcher that is interrupted kills its workers outright."""
    from forewarn.tracking.runs import mark_orphans
    from forewarn.tracking.store import open_store, store_exists

    if store_exists():
        mark_orphans(open_store())


def _summarise(outcomes: list[Outcome], stopped: BaseException | None) -> None:
    def name(job: list[str]) -> str:
        """The overrides that tell it from the others."""
        own = (part for part in job if any(part not in other["job"] for other in outcomes))
        return " ".join(own) or "-"

    if any("scores" in outcome for outcome in outcomes):
        rows = []
        for outcome, following in zip(outcomes, [*outcomes[1:], {}], strict=True):
            described = {key: outcome.get(key) for key in ("status", "version")}
            rows.append({"job": name(outcome["job"]), **described, **outcome.get("scores", {})})
            # Jobs in a row that share their shots and objective share these too.
            if any(outcome.get(key) != following.get(key) for key in TRIVIAL):
                rows += [
                    {"job": text, **outcome[key]}
                    for key, text in TRIVIAL.items()
                    if outcome.get(key)
                ]
        simulated = any(outcome.get("simulated") for outcome in outcomes)
        title = "Validation scores" if any(it.get("scores") for it in outcomes) else "Jobs"
        print(f"\n{title}{' (simulated data)' * simulated}\n{text_table(rows)}")
        for outcome in outcomes:
            for line in filter(None, [*outcome.get("alarms", []), outcome.get("notes")]):
                print(f"{outcome['version']}: {line}")
    errors: dict[str, list[str]] = {}
    for outcome in outcomes:
        if "error" in outcome:
            errors.setdefault(outcome["error"], []).append(name(outcome["job"]))
    for message, jobs in errors.items():
        where = "" if len(jobs) == len(outcomes) else f" in {'; '.join(jobs)}"
        print(f"Error{where}: {message}", file=sys.stderr)
    if isinstance(stopped, KeyboardInterrupt):
        print("Interrupted. Run the same command to go on from here.", file=sys.stderr)
        sys.exit(INTERRUPTED)
    if stopped:
        raise ForewarnError(describe(stopped) or f"The sweep stopped: {stopped!r}") from stopped
    if errors or any("scores" not in outcome for outcome in outcomes):
        sys.exit(1)
