"""How often `compare` calls a difference real on white noise, where none is."""

import logging

import numpy as np
import pandas as pd
from common import options, show
from tqdm import trange

import forewarn

SHOTS, TICKS, TICK = 200, 30, 0.01
SCORES = ["auroc_10ms", "auroc_50ms", "auroc_100ms", "caught_30ms_at_10pct"]


def noise(seed):
    generator = np.random.default_rng(seed)
    shot, tick = np.divmod(np.arange(SHOTS * TICKS), TICKS)
    disrupts = generator.permutation(SHOTS)[shot] % 2
    table = pd.DataFrame(generator.normal(size=(len(shot), 4)), columns=list("abcd"))
    left = np.where(disrupts, (TICKS - 0.5 - tick) * TICK, np.nan)
    return table.assign(shot=shot, time=tick * TICK, time_until_disrupt=left)


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--datasets", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--models", default="cph,dcph")
    parser.add_argument("--out", help="also write every difference to this CSV file")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    models, first = arguments.models.split(","), arguments.first_seed
    found = pd.concat(
        forewarn.compare(noise(seed), models, trials=0).differences
        for seed in trange(first, first + arguments.datasets)
    ).query("score in @SCORES and model != reference")
    if arguments.out:
        found.to_csv(arguments.out, index=False)
    shares = found.groupby(["against", "score"]).real.agg(intervals="size", exclude_zero="mean")
    show("On noise", shares.reset_index().to_dict("records"))
