"""The ring paper's thresholds, counts and figures, for a detector trained on reference runs."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from forewarn.arrays import Floats
from forewarn.config import Config
from forewarn.data.features import Present
from forewarn.data.magnets import half_sector_of
from forewarn.data.read.runs import Run
from forewarn.data.shots import Shots
from forewarn.plots import ring
from forewarn.predictor.anomaly import Reconstruction
from forewarn.predictor.chain import Chain
from forewarn.predictor.readout import AnomalyReadout
from forewarn.scoring.detection import (
    Detection,
    detection_counts,
    detections,
    naming,
    semi_supervised_threshold,
)
from forewarn.workflows.assessment.findings import Findings
from forewarn.workflows.evaluate import Evaluation

RULES = {
    "unsupervised": "the largest score in the training and validation reference data",
    "semi_supervised": "the most validation faults detected, with few reference samples flagged",
}


def assess_detector(
    chain: Chain,
    train: Shots,
    validation: Evaluation,
    test: Evaluation,
    runs: Sequence[Run],
    config: Config,
    findings: Findings,
) -> tuple[float, str]:
    """Report every error with every threshold, and return the predictor's own threshold."""
    readout = chain.readout
    assert isinstance(readout, AnomalyReadout)
    own, variants = "score", {"score": chain}
    if isinstance(readout, Reconstruction):
        own = readout.error
        variants = {
            e: replace(chain, readout=replace(readout, error=e)) for e in ("rms", "squared")
        }
    if isinstance(chain.features, Present):
        _reconstruction(chain, train, validation, test, findings)
    parts = {
        "train": (train, chain.state(train)),
        "val": (validation.slices, validation.state),
        "test": (test.slices, test.state),
    }
    risks, thresholds, outcomes = {}, {}, {}
    for error, variant in variants.items():
        risks[error] = {name: (it[0], variant.risk(*it)) for name, it in parts.items()}
        thresholds[error] = _thresholds(risks[error], runs, config)
        for rule, threshold in thresholds[error].items():
            for name in ("val", "test"):
                slices, risk = risks[error][name]
                found = outcomes[error, rule, name] = detections(slices, risk > threshold, runs)
                counts = detection_counts(found, chain.clocking.tick)
                counts |= naming(found, parts[name][1], readout.channels, runs)
                findings.add(f"{name}/{error}/{rule}", counts)
                if (error, rule) == (own, config.alarm.rule):
                    findings.add(name, counts)
        if not config.tune.trials and len(config.alarm.holds) == 1:  # it has seen no fault
            seen = outcomes[error, "unsupervised", "val"] + outcomes[error, "unsupervised", "test"]
            faults = [run for run in seen if run.fault]
            findings.add(f"all_faults/{error}", detection_counts(faults, chain.clocking.tick))

    findings.plot("error_by_sample", ring.error_by_sample, risks, thresholds)
    found = outcomes[own, config.alarm.rule, "test"]
    findings.table("detections.csv", [_row(run, readout, test.state) for run in found])
    if test.slices.disruptive.any():
        by_channel = thresholds.get("squared", thresholds[own])
        flagged = {rule: _sectors_flagged(test, readout, it) for rule, it in by_channel.items()}
        findings.add(
            "test", {"sectors_flagged": float(np.mean(list(flagged[config.alarm.rule].values())))}
        )
        findings.plot("sectors_flagged", ring.sectors_flagged, flagged)
        findings.plot("threshold_roc", ring.threshold_roc, risks, thresholds, runs)
        findings.plot("first_indication", ring.first_indication, outcomes)
    rule, margin = config.alarm.rule, config.model.margin
    times = f"{margin:g} times " if rule == "unsupervised" and margin != 1 else ""
    return thresholds[own][rule], times + RULES[rule]


def _thresholds(
    risks: dict[str, tuple[Shots, Floats]], runs: Sequence[Run], config: Config
) -> dict[str, float]:
    reference = np.concatenate(
        [risk[np.isnan(slices.time_to_event)] for slices, risk in (risks["train"], risks["val"])]
    )
    share = config.alarm.flagged_share
    return {
        "unsupervised": config.model.margin * float(reference.max()),
        "semi_supervised": semi_supervised_threshold(reference, share, *risks["val"], runs),
    }


def _sectors_flagged(test: Evaluation, readout: AnomalyReadout, threshold: float) -> dict[str, int]:
    slices, channels = test.slices, np.array(readout.channels)
    return {
        name: len(set(map(half_sector_of, channels[test.state[span].max(axis=0) > threshold])))
        for name, span, fault in zip(slices.ids, slices.spans(), slices.disruptive, strict=True)
        if fault
    }


def _row(run: Detection, readout: AnomalyReadout, scores: Floats) -> dict[str, object]:
    row = asdict(run)
    first = row.pop("first_row")
    return row | {"drivers": "" if first is None else " ".join(readout.drivers(scores[first]))}


def _reconstruction(
    chain: Chain, train: Shots, validation: Evaluation, test: Evaluation, findings: Findings
) -> None:
    reference = validation.slices.take(~validation.slices.disruptive)
    true, residual = chain.scaling(reference.values), chain.raw(reference)
    seen = np.ma.masked_invalid(true.astype(np.float64))
    unexplained = np.ma.array(residual**2, mask=seen.mask).mean(axis=0) / seen.var(axis=0)
    r_squared = dict(zip(train.signals, (1 - unexplained).filled(np.nan).tolist(), strict=True))
    findings.table("r_squared.csv", [{"channel": k, "r_squared": v} for k, v in r_squared.items()])
    if unexplained.count():
        findings.add("val", {"r_squared_median": float(1 - np.ma.median(unexplained))})
    findings.plot("r_squared", ring.r_squared, r_squared)
    findings.plot(
        "predicted_against_true", ring.predicted_against_true, true, true + residual, train.signals
    )
    values = {"Training reference runs": chain.scaling(train.values)}
    if test.slices.disruptive.any():
        values["Test fault runs"] = chain.scaling(test.slices.take(test.slices.disruptive).values)
    findings.plot("heat_maps", ring.heat_maps, values, train.signals)
