"""Simulated magnet logs of a storage ring, laid out as a facility keeps them."""

import csv
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm

from forewarn.errors import ForewarnError, listed
from forewarn.simulate.faults import draw_fault
from forewarn.simulate.magnets import FULL_RING, build_magnets
from forewarn.simulate.operation import YEAR
from forewarn.simulate.supplies import log_run, logged_seconds

FULL_MINUTES = 30
FAULT_RUN_SECONDS = (20 * 60, 120 * 60)
FIRST_DAY = datetime(2016, 1, 1, tzinfo=UTC).timestamp()
YEARS = 200  # each seed has a year of its own, as far as nanosecond timestamps reach
RUN_COLUMNS = ("run", "start", "end", "fault_time", "magnet", "onset")


def write_ring(
    folder: Path,
    reference_runs: int = 40,
    fault_runs: int = 26,
    seed: int = 0,
    sectors: int = FULL_RING,
    minutes: float = FULL_MINUTES,
) -> None:
    """Write `logs/<run>.parquet` for each run and, once they are all there, `runs.csv`.

    Another `seed` gives further runs of the same ring. `minutes` is a reference run's length,
    and scales every other duration with it.
    """
    for name, value, least in [
        ("reference_runs", reference_runs, 0),
        ("fault_runs", fault_runs, 0),
        ("the number of runs", reference_runs + fault_runs, 1),
        ("seed", seed, 0),
        ("sectors", sectors, 1),
        ("minutes", minutes, 0.5),
    ]:
        if not value >= least:
            raise ForewarnError(f"Cannot simulate a ring: {name} is {value}. Give {least} or more.")
    count = reference_runs + fault_runs
    logs = [folder / "logs" / f"sim{seed}-{number:03d}.parquet" for number in range(1, count + 1)]
    _make_room(folder, logs)

    magnets = build_magnets(sectors)
    pace = minutes / FULL_MINUTES
    rng = np.random.default_rng(seed)
    # Spread evenly over the year, so that the season says nothing about a run's kind.
    faulty = np.diff(np.floor(np.linspace(0, fault_runs, count + 1) + rng.random())) > 0
    lengths = np.where(faulty, pace * rng.uniform(*FAULT_RUN_SECONDS, count), 60 * minutes)
    slot = max(YEAR / count, 3 * lengths.max())
    starts = FIRST_DAY + seed % YEARS * YEAR + slot * (np.arange(count) + rng.random(count) / 2)

    runs = []
    for run, log in enumerate(tqdm(logs, "Simulating the ring", unit="run", disable=None)):
        start, seconds = round(starts[run]), round(lengths[run])
        fault = draw_fault(magnets, seconds, rng) if faulty[run] else None
        channels = log_run(magnets, start, seconds, pace, fault, rng)
        logged = logged_seconds(seconds, pace, rng)
        table = pa.table(channels).take(logged.astype(int)).add_column(0, "time", [start + logged])
        pq.write_table(
            table, log, row_group_size=seconds, use_dictionary=False, write_statistics=False
        )
        end = _iso(start + seconds - 1)
        cause = (end, magnets.names[fault.magnet], _iso(start + fault.onset)) if fault else [""] * 3
        runs.append((log.stem, _iso(start), end, *cause))
    with (folder / "runs.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([RUN_COLUMNS, *runs])


def _make_room(folder: Path, logs: list[Path]) -> None:
    """Logs are read by the folder, so any others there would be mixed with these."""
    if others := sorted(set(folder.glob("logs/*")) - set(logs)):
        raise ForewarnError(
            f"{folder / 'logs'} holds other logs: {listed(path.name for path in others)}. "
            "Move them away or choose another folder."
        )
    (folder / "logs").mkdir(parents=True, exist_ok=True)
    (folder / "runs.csv").unlink(missing_ok=True)


def _iso(epoch: float) -> str:
    return datetime.fromtimestamp(epoch, UTC).isoformat()
