import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from forewarn.errors import ForewarnError
from forewarn.sources import unpacking
from forewarn.sources.layout import Layout
from forewarn.sources.shot_table import read_shots

# The layout of Zhu et al.'s files: unsorted (N, 1) columns, and a cell array of names.
COLUMNS = {
    "shot": np.array([[1150612032.0], [9], [1150612032], [9]]),
    "time": np.array([[0.08], [0.06], [0.06], [0.08]]),
    "time_until_disrupt": np.array([[0.025], [np.nan], [0.045], [np.nan]]),
    "Greenwald_fraction": np.array([[4.0], [1], [3], [np.nan]]),
    "signal_names": np.array([["Greenwald_fraction", "li"]], object),
}


def save_7_3(path, variables):
    """As MATLAB does: HDF5 behind a header, transposed, with cells as references."""

    def put(group, name, value):
        if isinstance(value, dict):
            member, kind = group.create_group(name), "struct"
            for field in value.items():
                put(member, *field)
        elif isinstance(value, str):
            member, kind = (
                group.create_dataset(name, data=np.uint16([[*map(ord, value)]]).T),
                "char",
            )
        elif value.dtype == object:
            hidden = group.file.require_group("#refs#")
            cells = [[put(hidden, str(len(hidden)), it).ref] for it in value.flat]
            member, kind = group.create_dataset(name, data=cells, dtype=h5py.ref_dtype), "cell"
        else:
            member, kind = group.create_dataset(name, data=value.T, compression="gzip"), "double"
        member.attrs["MATLAB_class"] = np.bytes_(kind)
        return member

    with h5py.File(path, "w", userblock_size=512) as file:
        for variable in variables.items():
            put(file, *variable)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def save_7(path, variables):
    savemat(path, variables, do_compression=True)


@pytest.mark.parametrize("save", [savemat, save_7, save_7_3])
@pytest.mark.parametrize("in_struct", [False, True])
def test_columns(tmp_path, save, in_struct):
    save(tmp_path / "a.mat", {"data": COLUMNS} if in_struct else COLUMNS)
    table = read_shots(tmp_path, Layout())
    assert table.shots.ids.tolist() == ["9", "1150612032"]
    assert table.shots.signals == ("greenwald_fraction",)
    assert_array_equal(table.shots.values[:, 0], [1, np.nan, 3, 4])
    assert_allclose(table.shots.event_time, [np.nan, 0.105])
    assert table.notes[0].endswith("left out: signal_names.")


@pytest.mark.parametrize("save", [save_7, save_7_3])
@pytest.mark.parametrize("ids", ["A7", np.array([["A7"], ["A7"]], object)])
def test_text_ids_and_row_vectors(tmp_path, save, ids):
    save(tmp_path / "a.mat", {"shot": ids, "time": np.array([[0, 0.1]]), "x": np.array([[1.0, 2]])})
    shots = read_shots(tmp_path, Layout(), labelled=False).shots
    assert (shots.ids.tolist(), shots.values.tolist()) == (["A7"], [[1], [2]])


@pytest.mark.parametrize("save", [save_7, save_7_3])
def test_refusals(tmp_path, save, monkeypatch):
    monkeypatch.setattr(unpacking, "ALWAYS_ALLOWED", 0)
    path = tmp_path / "a.mat"
    for variables, message in [
        ({"data": dict.fromkeys(COLUMNS, np.zeros((1_000_000, 1)))}, "unpacks to over"),
        ({"note": "no data"}, "holds no columns"),
        ({"a": COLUMNS, "b": COLUMNS}, "two columns of one name"),
    ]:
        save(path, variables)
        with pytest.raises(ForewarnError, match=message):
            read_shots(path, Layout())
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(ForewarnError, match="Cannot read"):
        read_shots(path, Layout())


def test_a_file_for_each_shot_with_its_disruption_time(tmp_path):
    for shot, moment in {1: [], 2: 0.2}.items():
        savemat(tmp_path / f"{shot}.mat", {"time": [0, 0.1], "x": [1, 2], "t_disrupt": moment})
    assert_allclose(read_shots(tmp_path, Layout()).shots.event_time, [np.nan, 0.2])
