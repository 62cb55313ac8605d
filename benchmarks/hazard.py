"""`hazard` against the papers' five models: equal trials, default protocol, simulated data.

Each seed is a new simulated campaign. The models were developed on seeds below 200.
"""

import subprocess

import pandas as pd
from common import FOREWARN, options, show, workspace

from forewarn.protocol import CAUSAL
from forewarn.scoring.objective import rmst_objective
from forewarn.tracking.registry import jobs_of
from forewarn.tracking.store import open_store

DATASETS = ("cmod_sim", "d3d_sim")
SCORES = ["auwtc_ms", "auroc_10ms", "auroc_50ms", "auroc_100ms", "rmst_error"]


def test_scores(job):
    found = {name[5:]: value for name, value in job.metrics.items() if name.startswith("test/")}
    found["rmst_error"] = rmst_objective(found, CAUSAL)
    return {"model": job.params["model"], "data": job.tags["data.path"], **found}


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--seeds", default="201,202,203")
    parser.add_argument("--trials", default="6")
    arguments = parser.parse_args()
    with workspace(arguments.workspace):
        sweep = [f"dataset.seed={arguments.seeds}", f"dataset={','.join(DATASETS)}"]
        sweep += ["model=hazard,rf,km,cph,dcph,dsm", "metric=auwtc", "hydra/launcher=joblib"]
        subprocess.run(
            [FOREWARN, "train", "-m", *sweep, f"tune.trials={arguments.trials}"], check=True
        )
        for dataset in DATASETS:
            jobs = [job for job in jobs_of(open_store(), dataset) if job.status == "FINISHED"]
            table = pd.DataFrame(map(test_scores, jobs))
            more = ["rmst_error_disruptive", "rmst_error_stable", "brier_50ms", "rmst_jitter_ms"]
            means = table.groupby("model")[SCORES + more].mean()
            show(f"{dataset}: mean test scores", means.reset_index().to_dict("records"))
            # The rival is the best on the test shots, which can only count against hazard.
            rival = means.drop("hazard").auwtc_ms.idxmax()
            by_seed = table.pivot(index="data", columns="model", values="auwtc_ms")
            ratio = means.auwtc_ms["hazard"] / means.auwtc_ms[rival]
            each = (by_seed["hazard"] / by_seed[rival]).round(2).tolist()
            print(f"AUWTC is {ratio:.2f} times {rival}'s; by seed {each}")
