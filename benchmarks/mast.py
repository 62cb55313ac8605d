"""`compare` on real MAST shots: six models untuned, then the best two tuned; and calibration."""

import numpy as np
import pandas as pd
from common import options, show, timed

import forewarn

NAMED = {"dataset.name": "mast"}
EDGES = [0, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 1]


def calibration(table, within=0.05, folds=5):
    """Each fifth of the shots, in blocks, is predicted by a model that never saw it."""
    kept = np.sort(np.concatenate(list(fitted(table).split.values())).astype(int))
    ends = (table.time + table.time_until_disrupt).groupby(table.shot).max()
    parts = []
    for fold in range(folds):
        test = np.concatenate(np.array_split(kept, 4 * folds)[fold::folds])
        result = fitted(table, **{"split": "listed", "split.test": test.tolist()})
        curves = result.survival(table[table.shot.isin(test)], [within])
        happened = curves.shot.map(ends) - curves.time <= within
        # A stable shot's last slices cannot show what happens in that time.
        seen = happened | (curves.groupby("shot").time.transform("max") - curves.time >= within)
        parts.append(pd.DataFrame({"stated": 1 - curves.iloc[:, -1], "observed": happened})[seen])
    return pd.concat(parts)


def fitted(table, **settings):
    return forewarn.fit(table, "hazard", trials=0, settings=NAMED | settings)


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("shots", help="the table of labelled MAST shots")
    parser.add_argument("--only", choices=("untuned", "tuned", "calibration"))
    arguments = parser.parse_args()
    shots = pd.read_parquet(arguments.shots)
    if arguments.only in (None, "untuned"):
        seconds, found = timed(lambda: forewarn.compare(shots, trials=0, settings=NAMED))
        print(f"{found}\nIt took {seconds:.0f} s.")
    if arguments.only in (None, "tuned"):
        print(forewarn.compare(shots, ["hazard", "rf"], settings=NAMED))
    if arguments.only in (None, "calibration"):
        slices = calibration(shots)
        bins = slices.groupby(pd.cut(slices.stated, EDGES), observed=True)
        show("A disruption within 50 ms", bins.mean().assign(slices=bins.size()).to_dict("records"))
        brier = ((slices.stated - slices.observed) ** 2).mean()
        print(f"Brier score {brier:.3f}, against {slices.observed.var():.3f} for the overall rate")
