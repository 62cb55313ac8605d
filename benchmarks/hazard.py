"""`hazard` against the papers' five models, untuned, on simulated data.

Each seed is a campaign to train on. Every model is then scored on all of one further campaign,
since a test split has too few disruptions to measure AUWTC well.
"""

import pandas as pd
from common import options, show, workspace

import forewarn
from forewarn.api.fit import problem_in_memory
from forewarn.episodes import concatenate
from forewarn.learning.evaluate import evaluate
from forewarn.protocol import CAUSAL
from forewarn.scoring.scores import Scoring, scores
from forewarn.settings.compose import compose

FURTHER = {"cmod_sim": [], "d3d_sim": ["dataset.shots=4000"]}


def further_shots(dataset):
    config = compose([f"dataset={dataset}", "dataset.seed=399", *FURTHER[dataset]])
    return concatenate(list(problem_in_memory(config).parts.values()))


def scored(dataset, model, seed, shots):
    fitted = forewarn.fit(dataset=dataset, model=model, trials=0, settings={"dataset.seed": seed})
    scoring = Scoring(CAUSAL)
    return {"model": model, **scores(evaluate(fitted.chain, shots, scoring).records, scoring)}


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--datasets", default="cmod_sim,d3d_sim")
    parser.add_argument("--models", default="hazard,rf,km,cph,dcph,dsm")
    parser.add_argument("--seeds", default="301,302")
    arguments = parser.parse_args()
    with workspace(arguments.workspace):
        for dataset in arguments.datasets.split(","):
            shots = further_shots(dataset)
            table = pd.DataFrame(
                scored(dataset, model, int(seed), shots)
                for seed in arguments.seeds.split(",")
                for model in arguments.models.split(",")
            )
            means = table.groupby("model", sort=False).mean().reset_index()
            show(f"{dataset}: mean scores", means.to_dict("records"))
