"""A job's study: resumable, and open to any number of workers.

The study has one slot for each trial asked for. A slot whose worker died is free again.
"""

import logging
import time
import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import optuna
from filelock import FileLock
from optuna.trial import FrozenTrial, TrialState
from tqdm import tqdm

from forewarn.errors import FitError, ForewarnError
from forewarn.predictor.chain import Chain
from forewarn.predictor.predictor import Predictor
from forewarn.predictor.storage import load_predictor, save_predictor
from forewarn.presence import is_alive
from forewarn.tables import number
from forewarn.workflows.evaluate import objective_of
from forewarn.workflows.job.fitting import Fitter, Result
from forewarn.workflows.job.journal import open_study
from forewarn.workflows.job.search import Values, suggest, within_ranges
from forewarn.workspace import whole_or_nothing

RANDOM_TRIALS = 5  # before the sampler starts to learn

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Finished:
    """A trial that ran to its end, was pruned, or failed by itself."""

    slot: int
    state: str
    values: Values
    result: Result | None
    error: str


class Study:
    def __init__(self, folder: Path, fitter: Fitter, values: Values, worker: str) -> None:
        self.folder, self.fitter, self.values, self.worker = folder, fitter, values, worker
        self.searches = fitter.config.tune.trials > 0
        self.slots = max(fitter.config.tune.trials, 1)
        self.lock = FileLock(folder / "slots.lock")
        with self.lock:
            self.study = open_study(folder)

    def run(self, title: str, after_trial: Callable[[list[Finished]], None]) -> None:
        """Fill free slots, until every slot is finished."""
        objective, seen = objective_of(self.fitter.config), -1
        with tqdm(total=self.slots, desc=title, unit="trial", initial=len(self.finished())) as bar:
            while True:
                if len(finished := self.finished()) > seen:
                    seen = len(finished)
                    after_trial(finished)
                    if (best := _best(finished)) and best.result and best.result.scores:
                        score = number(objective.sign * best.result.rank[0])
                        bar.set_postfix_str(f"best val {objective.name} {score}", refresh=False)
                    bar.update(seen - bar.n)
                if seen == self.slots:
                    return
                if trial := self._claim():
                    self._run(trial)
                else:
                    time.sleep(0.2)  # other workers hold the last slots

    def finished(self) -> list[Finished]:
        trials = [_finished(trial) for trial in self.study.get_trials(deepcopy=False)]
        found = (trial for trial in trials if trial and trial.slot < self.slots)
        return sorted(found, key=lambda trial: trial.slot)

    def kept(self) -> tuple[Finished, Chain]:
        finished = self.finished()
        if (best := _best(finished)) is None:
            raise FitError(
                f"No fit succeeded in {len(finished)} tried. The first: {finished[0].error}"
            )
        return best, load_predictor(self._saved(best.slot)).chain

    def _claim(self) -> optuna.Trial | None:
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
            self.study.sampler = self._sampler(slot)
            trial = self.study.ask()
            trial.set_user_attr("slot", slot)
            trial.set_user_attr("worker", self.worker)
            return trial

    def _sampler(self, slot: int) -> optuna.samplers.BaseSampler:
        """Seeded by the slot, so that a resumed study goes on as if it had never stopped."""
        config = self.fitter.config
        seed = (config.seed * 100_003 + slot) % 2**32
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
        if slot:
            return sampler
        configured = within_ranges(config.model, self.values, self.fitter.clocking.tick)
        with warnings.catch_warnings(action="ignore"):  # that it is experimental
            return optuna.samplers.PartialFixedSampler(configured, sampler)

    def _run(self, trial: optuna.Trial) -> None:
        def prune(step: int, loss: float) -> None:
            trial.report(-loss, step)
            if trial.should_prune():
                raise optuna.TrialPruned

        slot, values = trial.user_attrs["slot"], self.values
        if self.searches:
            values = suggest(trial, self.fitter.config.model, values, self.fitter.clocking.tick)
        trial.set_user_attr("values", values)
        try:
            result, exported = self.fitter.trial(values, prune)
        except optuna.TrialPruned:
            self.study.tell(trial, state=TrialState.PRUNED)
            return
        except (FitError, ArithmeticError, ValueError, RuntimeError) as error:
            reason = str(error) if isinstance(error, ForewarnError) else repr(error)
            if self.searches:
                log.warning("Trial %d failed: %s", slot, reason)
            trial.set_user_attr("error", reason)
            self.study.tell(trial, state=TrialState.FAIL)
            return
        # Whatever number of trials is asked for later, the best of them has been saved.
        earlier = _best([trial for trial in self.finished() if trial.slot < slot])
        if not (earlier and earlier.result) or list(result.rank) > list(earlier.result.rank):
            with whole_or_nothing(self._saved(slot)) as partial:
                save_predictor(Predictor(exported(), threshold=0.0, about={}), partial)
        trial.set_user_attr("result", asdict(result))
        # The sampler takes one number, so the tie-breaks go in far below the score's last digit.
        self.study.tell(trial, sum(value * 1e-7**place for place, value in enumerate(result.rank)))

    def _saved(self, slot: int) -> Path:
        return self.folder / f"trial-{slot}"


def _finished(trial: FrozenTrial) -> Finished | None:
    notes = trial.user_attrs
    if not trial.state.is_finished() or (trial.state == TrialState.FAIL and "error" not in notes):
        return None
    result = Result(**notes["result"]) if trial.state == TrialState.COMPLETE else None
    values = result.values if result else notes["values"]
    return Finished(notes["slot"], trial.state.name.lower(), values, result, notes.get("error", ""))


def _best(finished: list[Finished]) -> Finished | None:
    """The earliest, where several tie."""
    ranked = [(list(trial.result.rank), -trial.slot, trial) for trial in finished if trial.result]
    return max(ranked, key=lambda entry: entry[:2])[2] if ranked else None
