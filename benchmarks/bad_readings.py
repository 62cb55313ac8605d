"""What placeholders or spikes in 0.2% of the cells cost each model, on simulated C-Mod shots."""

import logging

import numpy as np
from common import options, show

import forewarn
from forewarn.simulate.tokamak import simulate_tokamak

SHARE = 0.002
MODELS = "hazard,threshold,rf,km,cph,dcph,dsm,autoencoder"


def spoilt_tables(table, signals):
    generator = np.random.default_rng(0)
    values = table[signals].astype(float)
    hit = generator.random(values.shape) < SHARE
    sizes = generator.choice([-1, 1], hit.shape) * 10 ** generator.uniform(1, 4, hit.shape)
    spikes = values + sizes * values.std().to_numpy()
    wild = {"clean": values, "-9999": -9999, "spikes": spikes}
    return {name: table.assign(**values.mask(hit, it)) for name, it in wild.items()}


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--models", default=MODELS)
    parser.add_argument("--seed", type=int, default=311)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    table = simulate_tokamak("cmod", 5682, seed=arguments.seed).to_pandas()
    tables = spoilt_tables(table, forewarn.inspect(table, dataset="cmod")["signals"])
    rows = [
        {"model": model}
        | {
            name: forewarn.fit(own, model, dataset="cmod", trials=0).scores["test/auroc_50ms"]
            for name, own in tables.items()
        }
        for model in arguments.models.split(",")
    ]
    show("Test AUROC at 50 ms (simulated data)", rows)
