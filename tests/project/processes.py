"""`forewarn train` in real processes, to be stopped at chosen points, and what they leave."""

import gc
import json
import multiprocessing
import os
import signal
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

from optuna.storages.journal._storage import JournalOperation

from forewarn.tracking.registry import jobs_of
from forewarn.tracking.runs import PARENT, TRIAL
from forewarn.tracking.store import open_store

JOB = ("dataset.shots=100", "model=rf", "model.trees=25", "model.slices=2000")
TUNED = (*JOB, "tune.trials=3")

# Imports take longer than these jobs, so processes are forked from one that has done them.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        __name__,
        *(f"forewarn.{name}" for name in ("cli.train", "models.rf", "simulate.tokamak")),
        *("forewarn.jobs.train", "forewarn.cli.main", "sqlalchemy.dialects.sqlite"),
        *("mlflow.pyfunc", "mlflow.store.model_registry.sqlalchemy_store"),
        *("forewarn.models.threshold", "hydra_plugins.hydra_submitit_launcher.submitit_launcher"),
    ]
)


def _train(overrides, log, environment):
    from forewarn.cli.main import main
    from forewarn.learning.assessment.findings import Findings

    gc.freeze()  # or searching for garbage would copy all the memory that the fork shares
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # as at a terminal
    os.environ.update(environment)
    multiprocessing.set_start_method(None, force=True)
    sys.argv = ["forewarn", "train", *overrides]
    with log.open("w") as file, mock.patch.object(Findings, "plot"):
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
        main()


class Training:
    def __init__(self, overrides, log, environment):
        self.log = log
        self.process = _FORKS.Process(target=_train, args=(overrides, log, environment))
        self.process.start()
        self.pid = self.process.pid

    def running(self):
        return self.process.is_alive()

    def ends(self, code):
        """What it printed."""
        self.process.join(300)
        printed = self.log.read_text()
        assert self.process.exitcode == code, printed
        assert "Traceback" not in printed, printed
        return printed

    def kill(self):
        os.killpg(self.pid, signal.SIGKILL)
        self.ends(-signal.SIGKILL)


@contextmanager
def training(*overrides, **environment):
    """In the current folder. Nothing that it starts outlives the block."""
    log = Path(f"printed-{time.monotonic_ns()}.txt").absolute()
    started = Training(overrides, log, environment)
    try:
        yield started
    finally:
        with suppress(ProcessLookupError):
            os.killpg(started.pid, signal.SIGKILL)
        started.process.kill()
        started.process.join()


def wait_until(condition, running):
    deadline = time.monotonic() + 200
    while True:
        started = time.thread_time()
        if condition():
            return
        assert running(), "it ended too early"
        assert time.monotonic() < deadline
        time.sleep(0.01 + 4 * (time.thread_time() - started))  # asking must not slow it down


def freeze_when(condition, pid, running):
    """Leaves the process's group stopped, at a moment when the condition holds."""
    while True:
        wait_until(condition, running)
        os.killpg(pid, signal.SIGSTOP)
        time.sleep(0.05)
        if condition():
            return
        os.killpg(pid, signal.SIGCONT)


def journals(folder=Path()):
    return sorted(folder.glob(".forewarn/studies/*/journal.log"))


def fits(journal):
    """What is known of each fit that was begun, in order."""
    found = {}
    for line in journal.read_text().split("\n")[:-1]:
        entry = json.loads(line)
        if entry["op_code"] == JournalOperation.SET_TRIAL_USER_ATTR:
            found.setdefault(entry["trial_id"], {}).update(entry["user_attr"])
    return list(found.values())


def in_second_trial(folder=Path()):
    latest = (fit for journal in journals(folder) for fit in fits(journal)[-1:])
    return any(fit.get("slot") == 1 and "values" in fit and "result" not in fit for fit in latest)


def fitted_slots():
    """Of the only study. A slot that was fitted to its end twice appears twice."""
    (journal,) = journals()
    return sorted(fit["slot"] for fit in fits(journal) if "result" in fit)


def jobs():
    """Oldest first."""
    return jobs_of(open_store(), "cmod_sim")[::-1]


def states():
    return [(job.status, job.version) for job in jobs()]


def trials_of(job):
    experiment = job.client.get_run(job.run_id).info.experiment_id
    found = job.client.search_runs([experiment], f"tags.`{PARENT}` = '{job.run_id}'")
    return sorted((int(run.data.tags[TRIAL]), run.info.status) for run in found)


def finished_trials(count):
    return [(slot, "FINISHED") for slot in range(count)]
