import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from forewarn.errors import ForewarnError
from forewarn.simulate.ring import write_ring

SMALL = {"reference_runs": 8, "fault_runs": 6, "sectors": 2, "minutes": 3}


def read(folder):
    runs = pd.read_csv(folder / "runs.csv", index_col="run")
    for column in ("start", "end", "fault_time", "onset"):
        since = pd.to_datetime(runs[column], utc=True) - pd.Timestamp(0, tz="UTC")
        runs[column] = since.dt.total_seconds()
    return runs, {run: pd.read_parquet(folder / "logs" / f"{run}.parquet") for run in runs.index}


@pytest.fixture(scope="module")
def rings(tmp_path_factory):
    folders = [tmp_path_factory.mktemp("ring") for _ in range(3)]
    for folder, seed in zip(folders, (0, 0, 1), strict=True):
        write_ring(folder, seed=seed, **SMALL)
    return [read(folder) for folder in folders]


def test_the_channels_are_the_real_ones(tmp_path, real_data):
    write_ring(tmp_path, reference_runs=1, fault_runs=0, minutes=0.5)
    log = pq.ParquetFile(next(tmp_path.glob("logs/*")))
    real = (real_data / "aps-sdds" / "magnet_channels.txt").read_text().split()
    assert sorted(log.schema.names) == sorted(["time", *real])
    assert log.num_row_groups == 1


def test_the_runs_table_describes_the_logs(rings):
    runs, logs = rings[0]
    faulty = runs.fault_time.notna()
    assert (len(runs), faulty.sum()) == (14, 6)
    assert faulty.astype(int).diff().abs().sum() > 2
    assert (runs.start.to_numpy()[1:] > runs.end.to_numpy()[:-1]).all()
    assert (runs.end - runs.start)[~faulty].eq(179).all()
    for name, log in logs.items():
        assert (log.time.iloc[0], log.time.iloc[-1]) == (runs.start[name], runs.end[name])
        assert log.time.diff().median() == 1
        assert log.time.dtype == np.float64
        assert (log.dtypes.drop("time") == np.float32).all()
    assert any(log.time.diff().max() > 1 for log in logs.values())


def test_the_named_magnet_trips_at_the_fault_time(rings):
    runs, logs = rings[0]
    for name, run in runs.dropna().iterrows():
        assert run.start < run.onset < run.fault_time == run.end
        last_step = logs[name].filter(like="CurrentAI").diff().iloc[-1].abs()
        assert last_step.idxmax() == f"{run.magnet}:CurrentAI"


def test_a_seed_repeats_itself(rings):
    (runs, logs), (again, logs_again), _ = rings
    assert runs.equals(again)
    assert all(logs[name].equals(logs_again[name]) for name in logs)


def test_another_seed_gives_later_runs_of_the_same_hardware(rings):
    (runs, logs), _, (further, further_logs) = rings
    assert set(runs.index).isdisjoint(further.index)
    assert runs.end.max() < further.start.min()

    def resistances(logs):
        rows = pd.concat(logs.values())
        volts = rows.filter(regex="Q.:OutVoltageAI")
        return np.nanmedian(volts / rows.filter(regex="Q.:CurrentAI").to_numpy(), axis=0)

    ours = resistances(logs)
    assert ours.std() / ours.mean() > 0.03
    np.testing.assert_allclose(resistances(further_logs), ours, rtol=0.01)


@pytest.mark.parametrize(
    "mistake",
    [
        {"sectors": 0},
        {"minutes": 0},
        {"fault_runs": -1},
        {"seed": -1},
        {"reference_runs": 0, "fault_runs": 0},
    ],
)
def test_impossible_sizes_are_refused(tmp_path, mistake):
    with pytest.raises(ForewarnError, match="or more"):
        write_ring(tmp_path, **SMALL | mistake)


def test_other_logs_are_neither_mixed_in_nor_removed(tmp_path):
    for _ in range(2):
        write_ring(tmp_path, 1, 0, sectors=1, minutes=1)
    with pytest.raises(ForewarnError, match="sim0-001"):
        write_ring(tmp_path, 1, 0, seed=1, sectors=1, minutes=1)
    assert list(read(tmp_path)[1]) == ["sim0-001"]
