"""Everything that is measured of the kept model, from its exported network."""

from dataclasses import replace
from typing import Any

import numpy as np

from forewarn.durations import duration_name
from forewarn.episodes import Episodes
from forewarn.learning.assessment.actions import assess_plan, fit_plan
from forewarn.learning.assessment.alarm import (
    choose_threshold,
    operating_metrics,
    operating_point,
    scores_at,
)
from forewarn.learning.assessment.detector import assess_detector
from forewarn.learning.assessment.findings import Findings
from forewarn.learning.assessment.importance import importance
from forewarn.learning.assessment.mistakes import add_mistakes
from forewarn.learning.assessment.timing import assess_timing
from forewarn.learning.evaluate import Evaluation, evaluate, required_warning, scoring_of
from forewarn.plots import curves, diagnostics, shots
from forewarn.predictor.chain import Chain
from forewarn.predictor.policy import Policy
from forewarn.scoring.calibration import calibration
from forewarn.scoring.operating import catch_scores
from forewarn.scoring.outline import outline_text
from forewarn.scoring.records import Records
from forewarn.scoring.rmst import ideal_rmst, rmst_jitter
from forewarn.scoring.scores import Scoring, auroc_name, bootstrap, chance_auroc, quartiles, scores
from forewarn.scoring.wording import worded
from forewarn.settings.config import Config
from forewarn.workspace import fingerprint

RMST_EXAMPLES = "records/rmst_examples.json"


def assess(
    chain: Chain, policy: Policy, parts: dict[str, Episodes], config: Config, findings: Findings
) -> tuple[Policy, dict[str, Any]]:
    """Fill `findings`, and return the finished policy with its operating point."""
    scoring, alarm = scoring_of(config), config.alarm
    required = required_warning(config)
    validation, test = (evaluate(chain, parts[name], scoring) for name in ("val", "test"))
    for name, evaluation in {"val": validation, "test": test}.items():
        findings.add(
            name, scores(evaluation.records, scoring) | catch_scores(evaluation.records, scoring)
        )
        findings.records[name] = evaluation.records
        findings.documents[f"records/{name}_outline.json"] = outline_text(evaluation.slices)
        if chain.readout.gives_survival:
            jitter = rmst_jitter(evaluation.slices, evaluation.rmst, scoring.rmst_limit)
            findings.add(name, {"rmst_jitter_ms": 1e3 * jitter})

    if config.learns_from_references and chain.readout.scores_channels:
        threshold, how = assess_detector(
            chain, parts["train"], validation, test, required, config, findings
        )
    else:
        threshold, how = choose_threshold(alarm, validation.records, required)
    rates, mistakes = operating_point(test.records, threshold, scoring.warning_times, alarm)
    policy, point = (
        replace(policy, threshold=threshold),
        {"rule": worded(how, config.dataset.unit), **rates},
    )
    findings.metrics["threshold"] = threshold
    findings.add("test", scores_at(test.records, threshold, scoring) | operating_metrics(point))
    findings.json("operating_point.json", point | mistakes)
    if config.actions.ramp_down_time:
        policy = replace(policy, plan=fit_plan(chain, policy, validation, config))
        point["actions"] = assess_plan(chain, policy, (validation, test), config, findings)
    add_mistakes(chain, test, threshold, required, findings.plot)

    if validation.slices.disruptive.any():
        found, measure = importance(chain, validation, required)
        findings.table("importance.csv", [{"signal": k, "importance": v} for k, v in found.items()])
        findings.plot("importance", diagnostics.signal_bars, found, measure)
    else:
        findings.notes.append(
            "No fault run is left for validation: no tuning, no validation scores."
        )
    if not test.slices.disruptive.any():
        findings.notes.append("There is no fault run to test on: only false alarms are reported.")
        return policy, point

    for prefix, slices in {"chance": test.slices, "chance/val": validation.slices}.items():
        # The formula knows nothing of onsets.
        if slices.disruptive.any() and np.isnan(slices.onset).all():
            times = scoring.warning_times
            findings.add(prefix, {auroc_name(it): chance_auroc(slices, it) for it in times})
    _curves(test.records, scoring, threshold, required, findings)
    if chain.readout.gives_survival:
        _probabilities(chain, test, scoring, findings)
        findings.plot("rmst_traces", shots.rmst_traces, test.slices, test.rmst, scoring)
        findings.json(RMST_EXAMPLES, _rmst_examples(test, scoring.rmst_limit))
        if config.dataset.is_logs:
            assess_timing(parts["train"], test, scoring, findings)
    return policy, point


def _curves(
    records: Records, scoring: Scoring, threshold: float, required: float, findings: Findings
) -> None:
    baseline = findings.records.get("baseline_test")
    chance = {
        time: findings.metrics.get(f"chance/{auroc_name(time)}") for time in scoring.warning_times
    }
    findings.plot("roc", curves.roc_curves, records, scoring, baseline, chance)
    beside = {"baseline": baseline} if baseline else {}
    findings.plot("wtc", curves.wtc_curves, {"model": records} | beside, scoring)
    findings.plot(
        "warning_times", curves.warning_histogram, records.warnings_at(threshold), required
    )
    if resampled := bootstrap(records, scoring):
        findings.add("test", quartiles(resampled))
        rows = [list(row) for row in np.column_stack(list(resampled.values())).tolist()]
        findings.table("bootstrap.csv", [dict(zip(resampled, row, strict=True)) for row in rows])
        findings.plot("bootstrap", curves.bootstrap_spread, resampled, scoring)
    else:
        findings.notes.append("The test set has under two of a class: no bootstrap, no quartiles.")


def _probabilities(chain: Chain, test: Evaluation, scoring: Scoring, findings: Findings) -> None:
    failed = 1 - chain.survival(test.state, np.array(scoring.warning_times))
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
