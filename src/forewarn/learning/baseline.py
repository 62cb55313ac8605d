"""What a threshold on one signal scores on the same shots. A model must beat it to be of use."""

from dataclasses import replace

from forewarn.episodes import Episodes
from forewarn.learning.assessment.alarm import choose_threshold, scores_at
from forewarn.learning.assessment.findings import Findings
from forewarn.learning.evaluate import evaluate, objective_of, required_warning, scoring_of
from forewarn.learning.fitting import Fitter
from forewarn.predictor.chain import Chain
from forewarn.predictor.predictor import Predictor
from forewarn.predictor.runtime import OnnxNetwork
from forewarn.scoring.operating import catch_scores
from forewarn.scoring.scores import auroc_name, scores
from forewarn.settings.config import Config, ModelSettings

BASELINE = ModelSettings(
    "threshold", "forewarn.models.threshold", features="multiscale", slices=100
)


def fit_baseline(fitter: Fitter) -> Chain:
    """On the same shots, and for the same objective."""
    own = replace(fitter, config=replace(fitter.config, model=BASELINE))
    fit = own.fit({})
    return replace(own.chain(fit), network=OnnxNetwork(fit.export()))


def assess_baseline(
    fitter: Fitter, test: Episodes, simulated: bool, findings: Findings
) -> Predictor | None:
    """None for a detector on logs, since no fault trains it."""
    config = fitter.config
    if not fitter.train.disruptive.any():
        return None
    chain, scoring = fit_baseline(fitter), scoring_of(config)
    for part, slices, prefix in (
        ("val", fitter.validation, "baseline/val"),
        ("test", test, "baseline"),
    ):
        records = findings.records[f"baseline_{part}"] = evaluate(chain, slices, scoring).records
        findings.add(prefix, scores(records, scoring) | catch_scores(records, scoring))
    threshold, _ = choose_threshold(
        config.alarm, findings.records["baseline_val"], required_warning(config)
    )
    findings.add("baseline", scores_at(records, threshold, scoring))
    about = {"model": f"threshold on {chain.readout}", "rmst_limit": scoring.rmst_limit}
    about |= {"dataset": config.dataset.name, "simulated": simulated}
    return Predictor(chain, replace(fitter.policy(chain), threshold=threshold), about)


def baseline_notes(baseline: Predictor, metrics: dict[str, float], config: Config) -> list[str]:
    """A warning, where the model does not beat it on validation shots."""
    objective, signal = objective_of(config), baseline.chain.readout
    if config.model.name == BASELINE.name:
        return [f"It alarms on {signal}."]
    name = (
        objective.score if objective.kind != "rmst" else auroc_name(scoring_of(config).middle_time)
    )
    own, theirs = metrics[f"val/{name}"], metrics[f"baseline/val/{name}"]
    if own >= theirs:
        return []
    return [
        f"A threshold on {signal} beats it in validation {name}: {theirs:.3g} against {own:.3g}."
    ]
