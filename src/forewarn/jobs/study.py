"""A study in the workspace: resumable, and open to any number of workers."""

from pathlib import Path

import optuna
from filelock import FileLock
from optuna.trial import TrialState

from forewarn.jobs.journal import open_journal
from forewarn.learning.fitting import Fitter
from forewarn.learning.study import Study
from forewarn.predictor.chain import Chain
from forewarn.predictor.policy import Policy
from forewarn.predictor.predictor import Predictor
from forewarn.predictor.storage import load_predictor, save_predictor
from forewarn.presence import is_alive
from forewarn.workspace import whole_or_nothing


class SharedStudy(Study):
    """A slot whose worker died is free again."""

    def __init__(self, fitter: Fitter, folder: Path, worker: str) -> None:
        self.folder, self.worker = folder, worker
        self.lock = FileLock(folder / "slots.lock")
        with self.lock:
            super().__init__(fitter, open_journal(folder / "journal.log"))

    def claim(self) -> optuna.Trial | None:
        with self.lock:
            taken = {trial.slot for trial in self.finished()}
            for running in self.study.get_trials(False, [TrialState.RUNNING]):
                if "worker" in running.user_attrs and is_alive(running.user_attrs["worker"]):
                    taken.add(running.user_attrs["slot"])
                elif self.study.trials[running.number].state == TrialState.RUNNING:
                    self.study.tell(running.number, state=TrialState.FAIL)
            # A trial may have ended between the two looks.
            taken |= {trial.slot for trial in self.finished()}
            if (slot := min(set(range(self.slots)) - taken, default=None)) is None:
                return None
            trial = self.ask(slot)
            trial.set_user_attr("worker", self.worker)
            return trial

    def save(self, slot: int, chain: Chain) -> None:
        with whole_or_nothing(self.folder / f"trial-{slot}") as partial:
            save_predictor(Predictor(chain, Policy(0.0), {}), partial)

    def load(self, slot: int) -> Chain:
        return load_predictor(self.folder / f"trial-{slot}").chain
