"""What a tick of a log makes of all the rows since the tick before."""

import numpy as np

from forewarn.arrays import Floats, Ints


def latest_readings(values: Floats, last_rows: Ints) -> Floats:
    """For each of the rising `last_rows`, each column's latest reading since the one before.

    Most readings are in those rows themselves, so it steps back only for the cells that lack one.
    """
    first_rows = np.append(0, last_rows[:-1] + 1)
    readings = values.take(last_rows, axis=0)
    readings[last_rows < first_rows] = np.nan
    wider = np.flatnonzero(last_rows > first_rows)
    ticks, columns = np.nonzero(~np.isfinite(readings[wider]))
    ticks = wider[ticks]
    rows = last_rows[ticks] - 1
    while len(ticks):
        found = readings[ticks, columns] = values[rows, columns]
        further = ~np.isfinite(found) & (rows > first_rows[ticks])
        ticks, columns, rows = ticks[further], columns[further], rows[further] - 1
    return readings


def totals_of(values: Floats, last_rows: Ints) -> Floats:
    """For the same groups of rows, the sums and the counts of their readings: 2 × groups × columns.

    Unlike means, they add up to the same however the rows arrive.
    """
    rows = np.append(0, last_rows[:-1] + 1)
    totals = np.zeros((2, len(rows), values.shape[1]))
    while len(groups := np.flatnonzero(rows <= last_rows)):
        readings = values[rows[groups]]
        seen = np.isfinite(readings)
        readings[~seen] = 0
        own = groups if len(groups) < len(rows) else slice(None)
        totals[0, own] += readings
        totals[1, own] += seen
        rows += 1
    return totals


def put_means(readings: Floats, totals: Floats, fewest: Ints) -> None:
    """In place, in the columns that need a `fewest` above 0. With fewer readings, NaN."""
    sums, counts = totals
    means = sums / np.where(counts < np.maximum(fewest, 1), np.nan, counts)
    np.copyto(readings, means, "same_kind", where=fewest > 0)
