"""Everything that is measured of the kept model, from its exported network."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from forewarn.config import Config
from forewarn.data.episodes import cut_at_onsets
from forewarn.data.read.runs import Run
from forewarn.data.shots import Shots
from forewarn.durations import duration_name, parse_duration
from forewarn.plots import curves, diagnostics, shots
from forewarn.predictor.chain import BATCH, Chain
from forewarn.predictor.readout import SurvivalReadout
from forewarn.scoring.calibration import calibration
from forewarn.scoring.records import Records
from forewarn.scoring.rmst import ideal_rmst, rmst_jitter
from forewarn.scoring.scores import Scoring, auroc_name, bootstrap, chance_auroc, quartiles, scores
from forewarn.workflows.assessment.alarm import (
    choose_threshold,
    mistakes,
    operating_metrics,
    operating_point,
)
from forewarn.workflows.assessment.detector import assess_detector
from forewarn.workflows.assessment.findings import Findings
from forewarn.workflows.assessment.importance import importance
from forewarn.workflows.assessment.timing import assess_timing
from forewarn.workflows.evaluate import Evaluation, evaluate, objective_of, scoring_of
from forewarn.workspace import fingerprint

RMST_EXAMPLES = "records/rmst_examples.json"


def assess(
    chain: Chain, parts: dict[str, Shots], runs: Sequence[Run], config: Config, findings: Findings
) -> tuple[float, dict[str, Any]]:
    """Fill `findings`, and return the threshold with its operating point."""
    scoring, alarm = scoring_of(config), config.alarm
    required = objective_of(config).warning_time or parse_duration(alarm.required_warning)
    validation, test = (evaluate(chain, parts[name], runs, scoring) for name in ("val", "test"))
    for name, evaluation in {"val": validation, "test": test}.items():
        findings.add(name, scores(evaluation.records, scoring))
        evaluation.records.save(findings.path(f"records/{name}.npz"))
        if chain.has_survival:
            jitter = rmst_jitter(evaluation.slices, evaluation.rmst, scoring.rmst_limit)
            findings.add(name, {"rmst_jitter_ms": 1e3 * jitter})

    if config.learns_from_references:
        threshold, how = assess_detector(
            chain, parts["train"], validation, test, runs, config, findings
        )
    else:
        threshold, how = choose_threshold(alarm, validation.records, required)
    point = {"rule": how, **operating_point(test.records, threshold, scoring.warning_times, alarm)}
    findings.metrics["threshold"] = threshold
    findings.add("test", operating_metrics(point))
    findings.json("operating_point.json", point | mistakes(test.records, threshold, point))

    if validation.slices.disruptive.any():
        found, measure = importance(chain, validation, runs, required)
        findings.table("importance.csv", [{"signal": k, "importance": v} for k, v in found.items()])
        findings.plot("importance", diagnostics.signal_bars, found, measure)
    else:
        findings.notes.append(
            "No fault run is left for validation: no tuning, no validation scores."
        )
    if not test.slices.disruptive.any():
        findings.notes.append("There is no fault run to test on: only false alarms are reported.")
        return threshold, point

    episodes = cut_at_onsets(test.slices, runs)
    chance = {auroc_name(time): chance_auroc(episodes, time) for time in scoring.warning_times}
    if len(episodes) == len(test.slices):  # the formula knows nothing of onsets
        findings.add("chance", chance)
    _curves(test.records, scoring, threshold, required, findings)
    if isinstance(chain.readout, SurvivalReadout):
        _probabilities(chain.readout, test, scoring, findings)
        findings.plot("rmst_traces", shots.rmst_traces, test.slices, test.rmst, scoring)
        findings.json(RMST_EXAMPLES, _rmst_examples(test, scoring.rmst_limit))
        if runs:
            assess_timing(parts["train"], test, runs, scoring, findings)
    return threshold, point


def _curves(
    records: Records, scoring: Scoring, threshold: float, required: float, findings: Findings
) -> None:
    findings.plot("roc", curves.roc_curves, records, scoring)
    findings.plot("wtc", curves.wtc_curves, {"test shots": records}, scoring)
    findings.plot(
        "warning_times", curves.warning_histogram, records.warnings_at(threshold), required
    )
    if resampled := bootstrap(records, scoring):
        findings.add("test", quartiles(resampled))
        rows = [list(row) for row in np.column_stack(list(resampled.values())).tolist()]
        findings.table("bootstrap.csv", [dict(zip(resampled, row, strict=True)) for row in rows])
        findings.plot("bootstrap", curves.bootstrap_spread, resampled)
    else:
        findings.notes.append("The test set has under two of a class: no bootstrap, no quartiles.")


def _probabilities(
    readout: SurvivalReadout, test: Evaluation, scoring: Scoring, findings: Findings
) -> None:
    horizons = np.array(scoring.warning_times)
    batches = np.array_split(test.state, len(test.state) // BATCH + 1)
    failed = 1 - np.concatenate([readout.survival(batch, horizons) for batch in batches])
    found = {
        horizon: calibration(test.slices, probability, horizon)
        for horizon, probability in zip(scoring.warning_times, failed.T, strict=True)
    }
    for horizon, result in found.items():
        name = f"brier_{duration_name(horizon)}"
        findings.add("test", {name: result.brier})
        findings.add("chance", {name: result.base_rate_brier})
    findings.plot("reliability", diagnostics.reliability, found)


def _rmst_examples(test: Evaluation, limit: float) -> list[dict[str, Any]]:
    """Two shots of each class, drawn by a hash of their ids, so that every model has the same."""
    slices = test.slices
    ideal, spans, ids = ideal_rmst(slices, limit), list(slices.spans()), slices.ids.tolist()
    series = {"time": slices.time, "ideal": ideal, "rmst": test.rmst}
    return [
        {"shot": ids[index], "disruptive": bool(slices.disruptive[index])}
        | {name: values[spans[index]].tolist() for name, values in series.items()}
        for members in (slices.disruptive, ~slices.disruptive)
        for index in sorted(np.flatnonzero(members), key=lambda it: fingerprint(ids[it]))[:2]
    ]
