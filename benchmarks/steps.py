"""Each step of a job at C-Mod's size, under protocol=paper, on simulated data."""

import shutil
from dataclasses import replace

from common import FOREWARN, measured, options, show, timed, workspace

from forewarn.api.fit import problem_in_memory
from forewarn.predictor.runtime import OnnxNetwork
from forewarn.protocol import CAUSAL, PAPER
from forewarn.scoring.records import record_highs
from forewarn.scoring.scores import Scoring, bootstrap, scores
from forewarn.settings.compose import compose

MODELS = ("rf", "km", "cph", "dcph", "dsm", "hazard")


def problem_of(*overrides):
    data = ("dataset=cmod", "dataset.path=data/cmod_sim.parquet", "protocol=paper")
    return problem_in_memory(compose([*data, *overrides]))


def prepare():
    return problem_of().fitter.task


def model_steps(model):
    problem = problem_of(f"model={model}")
    fitter, test = problem.fitter, problem.test
    _ = fitter.task
    fit_seconds, fit = timed(fitter.fit, {})
    chain = replace(fitter.chain(fit), network=OnnxNetwork(fit.export()))
    state_seconds, state = timed(chain.state, test)
    risk_seconds, risk = timed(chain.risk, test, state)

    def curves():
        return scores(record_highs(test, risk), Scoring(PAPER))

    def resampled(protocol):
        return bootstrap(record_highs(test, risk), Scoring(protocol))

    return {
        "model": model,
        "fit": fit_seconds,
        "risk": state_seconds + risk_seconds,
        "RMST": state_seconds + timed(chain.rmst, state)[0],
        "ROC and WTC": timed(curves)[0],
        "bootstrap, paper": timed(resampled, PAPER)[0],
        "bootstrap, causal": timed(resampled, CAUSAL)[0],
    }


def job(dataset, model):
    shutil.rmtree(".forewarn/prepared", ignore_errors=True)
    overrides = (f"dataset={dataset}", f"model={model}", "protocol=paper", "tune.trials=0")
    seconds, peak = measured(FOREWARN, "train", *overrides)
    return {"dataset": dataset, "model": model, "seconds": seconds, "peak GB": peak}


if __name__ == "__main__":
    with workspace(options(__doc__).parse_args().workspace):
        for dataset in ("cmod_sim", "d3d_sim"):
            measured(FOREWARN, "simulate", dataset)
        problem_in_memory(compose(["dataset.shots=20"]))  # imports are no part of a step
        print(f"\nFrom the file to training features: {timed(prepare)[0]:.1f} s")
        show("Seconds; risk onwards is for the test shots", [model_steps(it) for it in MODELS])
        jobs = [
            job(dataset, model) for dataset in ("cmod_sim", "d3d_sim") for model in ("dsm", "km")
        ]
        show("A whole untuned job, from the raw file", jobs)
