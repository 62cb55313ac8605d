"""Both ring detectors, trained on `aps_sim`, then frozen and run on 66 further simulated runs."""

from pathlib import Path

from common import FOREWARN, measured, options, show, workspace

import forewarn
from forewarn.jobs.simulated import simulate
from forewarn.predictor.slices import read_slices
from forewarn.preparation.prepare import open_dataset
from forewarn.scoring.detection import detection_counts, detections, naming
from forewarn.scoring.records import record_highs
from forewarn.settings.compose import compose
from forewarn.tracking.registry import jobs_of
from forewarn.tracking.store import open_store


def on_further_runs(job, dataset):
    predictor = forewarn.load(f"models:/aps_sim/{job.version}")
    chain = predictor.chain
    slices = read_slices(open_dataset(dataset, None), chain.clocking)
    state = chain.state(slices)
    risk = chain.risk(slices, state)
    found = detections(slices, risk, record_highs(slices, risk), predictor.threshold)
    named = naming(found, state, chain.readout.channels, slices.culprit)
    return detection_counts(found, chain.clocking.tick) | named


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--seed", default="101", help="of the further runs")
    arguments = parser.parse_args()
    with workspace(arguments.workspace):
        first_use = not Path("data/aps_sim").exists()
        seconds, peak = measured(
            FOREWARN, "train", "-m", "dataset=aps_sim", "model=autoencoder,supply"
        )
        print(f"The sweep took {seconds:.0f} s and {peak:.1f} GB; with simulating: {first_use}")
        further = simulate(compose(["dataset=aps_sim", f"dataset.seed={arguments.seed}"]).dataset)
        results = {
            job.params["model"]: on_further_runs(job, further)
            for job in jobs_of(open_store(), "aps_sim")[:2]
        }
        rows = [
            {"": name} | {model: found.get(name) for model, found in results.items()}
            for name in results["supply"]
        ]
        show("On the further runs", rows)
