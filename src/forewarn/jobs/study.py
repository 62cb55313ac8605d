"""A study in the workspace: resumable, and open to any number of workers."""

import logging
from pathlib import Path
from typing import Any

import optuna
from filelock import FileLock
from optuna.exceptions import OptunaError
from optuna.trial import TrialState

from forewarn.errors import ForewarnError
from forewarn.jobs.journal import cut_at_damage, open_journal
from forewarn.learning.fitting import Fitter
from forewarn.learning.search import suggest
from forewarn.learning.study import Study
from forewarn.predictor.chain import Chain
from forewarn.predictor.policy import Policy
from forewarn.predictor.predictor import Predictor
from forewarn.predictor.storage import load_predictor, save_predictor
from forewarn.presence import is_alive
from forewarn.workspace import whole_or_nothing

log = logging.getLogger(__name__)


class SharedStudy(Study):
    """A slot whose worker died is free again."""

    def __init__(self, fitter: Fitter, folder: Path, worker: str) -> None:
        self.folder, self.worker = folder, worker
        self.lock = FileLock(folder / "slots.lock")
        journal = folder / "journal.log"
        with self.lock:
            if cut_at_damage(journal):
                log.warning("%s is damaged. The trials from there on are run again.", journal)
            try:
                super().__init__(fitter, open_journal(journal))
                self.finished()
            except (LookupError, ValueError, TypeError, AssertionError, OptunaError):
                log.warning("%s makes no sense. Its trials are run again.", journal)
                journal.write_bytes(b"")
                super().__init__(fitter, open_journal(journal))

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
        folder = self.folder / f"trial-{slot}"
        try:
            return load_predictor(folder).chain
        except ForewarnError:
            log.warning("%s is damaged or missing, and is fitted again.", folder)
        self.save(slot, self._fitted_again(slot))
        return load_predictor(folder).chain

    def _fitted_again(self, slot: int) -> Chain:
        fitter, values = self.fitter, self.fitter.values
        if self.searches:
            complete = self.study.get_trials(False, [TrialState.COMPLETE])
            drawn = next(trial.params for trial in complete if trial.user_attrs["slot"] == slot)
            same: Any = optuna.trial.FixedTrial(drawn)
            values = suggest(same, fitter.config.model.search, values)
        _, exported = fitter.trial(values, lambda step, loss: None)
        return exported()
