"""From prepared data to a result: the one way to learn, with or without a store."""

import logging
import math
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from forewarn.episodes import Episodes
from forewarn.errors import listed
from forewarn.learning.assessment.assess import assess
from forewarn.learning.assessment.findings import Findings
from forewarn.learning.assessment.fresh_runs import assess_fresh_runs
from forewarn.learning.baseline import assess_baseline, baseline_notes
from forewarn.learning.evaluate import objective_of
from forewarn.learning.fitting import Fitter
from forewarn.learning.monitoring.reference import REFERENCE, reference_of
from forewarn.learning.result import Result
from forewarn.learning.study import Study
from forewarn.plots.diagnostics import loss_curves
from forewarn.plots.style import Figures
from forewarn.preparation import summary
from forewarn.preparation.health import slow_to_flag
from forewarn.preparation.prepared import Origin, Prepared
from forewarn.preparation.scales import time_scales
from forewarn.settings.config import Config
from forewarn.settings.following import with_scales

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Problem:
    """A job's data and settings, once they have passed every check."""

    fitter: Fitter
    test: Episodes
    report: dict[str, Any]

    @property
    def config(self) -> Config:
        return self.fitter.config

    @property
    def parts(self) -> dict[str, Episodes]:
        return {"train": self.fitter.train, "val": self.fitter.validation, "test": self.test}

    @property
    def split(self) -> dict[str, list[str]]:
        return {name: part.ids.tolist() for name, part in self.parts.items()}


def problem_of(prepared: Prepared, config: Config, origin: Origin) -> Problem:
    report = summary.data_report(config, origin, prepared)
    for line in (*summary.caveats(report), *summary.leak_warnings(report)):
        log.warning("%s", line)
    parts = prepared.split(config)
    config = with_scales(
        config, time_scales(parts["train"], prepared.clocking.tick), prepared.clocking.tick
    )
    fitter = Fitter(config, prepared.clocking, parts["train"], parts["val"])
    fitter.check()
    return Problem(fitter, parts["test"], report)


def learn(problem: Problem) -> Result:
    study = Study(problem.fitter)
    study.run(problem.config.model.name if study.slots > 1 else "")
    return conclude(problem, study)


def conclude(problem: Problem, study: Study) -> Result:
    """Set the best trial's threshold, and measure it."""
    config, report = problem.config, problem.report
    kept, chain = study.kept()
    findings = Findings(Figures(summary.caption(report)), notes=summary.leak_warnings(report))
    if len(muted := np.array(chain.clocking.signals)[chain.scaling.muted]):
        findings.notes.append(f"Empty or constant in training, so unused: {listed(muted)}.")
    if slow := [it for it in slow_to_flag(chain.clocking) if it not in muted]:
        findings.notes.append(
            f"Often constant or missing in training, so slow to show a fault: {listed(slow)}."
        )
    baseline = assess_baseline(problem.fitter, problem.test, report["simulated"], findings)
    policy, point = assess(chain, problem.fitter.policy(chain), problem.parts, config, findings)
    if config.splits_rows and chain.readout.scores_channels:
        values = kept.outcome.values if kept.outcome else {}
        assess_fresh_runs(problem.fitter, chain, values, findings)
    if baseline:
        findings.notes += baseline_notes(baseline, findings.metrics, config)
    if kept.outcome and kept.outcome.losses["val"]:
        findings.plot("loss", loss_curves, kept.outcome.losses)
    findings.json("data/report.json", report)
    findings.documents["data/report.txt"] = summary.report_text(report)
    columns = chain.clocking.columns
    about = {
        "dataset": config.dataset.name,
        "simulated": report["simulated"],
        "data_md5": report["digest"],
        "units": {name: unit for name, unit in report["units"].items() if name in columns},
        "model": config.model.name,
        "metric": objective_of(config).name,
        "protocol": config.protocol.name,
        "rmst_limit": config.dataset.scales.rmst_limit,
        "forewarn": version("forewarn"),
        "operating_point": point,
        REFERENCE: reference_of(
            problem.parts, report["dropped"], findings.records["val"], policy.threshold, config
        ),
        "scores": {name: float(it) for name, it in findings.metrics.items() if math.isfinite(it)},
    }
    evidence = (findings.records, findings.figures, findings.documents, findings.notes)
    return Result(chain, policy, about, *evidence, report, problem.split, kept, baseline)
