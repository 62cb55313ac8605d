"""What `forewarn export --c` writes, refuses and leaves alone."""

import json
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from generated import precursor_shots
from predictor.compiled import STRICT, built, call
from sklearn.naive_bayes import GaussianNB
from support import FORMAT_1, SMALL, command, contents

import forewarn
from forewarn.api.fit import problem_in_memory
from forewarn.errors import ForewarnError
from forewarn.learning.learn import learn
from forewarn.models.export import Tree, graph, trees_node
from forewarn.predictor.runtime import OnnxNetwork
from forewarn.settings.compose import compose

PLAIN = {"network.onnx", "predictor.json", "replay.csv"}
ENDINGS = (".c", ".h", "_weights.h", "_selftest.c", "_sheet.txt")


def selftest(folder):
    program = built("gcc -O0", folder, *folder.glob("*.c"))
    return subprocess.run([program], capture_output=True, text=True)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    settings = [SMALL, "model=cph", "tune.trials=0", "actions.ramp_down_time=100ms"]
    result, folder = learn(problem_in_memory(compose(settings))), tmp_path_factory.mktemp("c")
    result.save(folder, c=True)
    return result, folder


def test_the_sheet_has_what_a_sign_off_needs(trained, tmp_path):
    result, folder = trained
    sheet, false = (
        (folder / "forewarn_sheet.txt").read_text(),
        result.about["operating_point"]["fpr"],
    )
    assert "WAS SIMULATED" in sheet
    assert "WAS SIMULATED" in (folder / "forewarn.h").read_text()
    assert re.search(r"\n0 +ip +A .*\n1 +ip_error +A ", sheet)
    assert repr(result.threshold) in sheet
    assert re.search(rf"False alarms +{false['count']} of {false['shots']} ", sheet)
    assert "best single threshold" in sheet
    assert "It is armed by ip_prog, which needs a size of 100000" in sheet
    assert f"{result.chain.clocking.longest_jump + 1} ticks in one step" in " ".join(sheet.split())

    old = forewarn.load(FORMAT_1 / "cph")
    replace(old, about=old.about | {"simulated": False}).save(tmp_path, c=True)
    sheet = (tmp_path / "forewarn_sheet.txt").read_text()
    assert old.about["data_md5"] in sheet
    assert "SIMULATED" not in sheet

    replace(result, policy=replace(result.policy, threshold=0.5)).save(tmp_path, c=True)
    assert "No rate has been measured" in (tmp_path / "forewarn_sheet.txt").read_text()


def test_the_replay_has_each_fault_and_the_selftest_notices_a_change(trained, tmp_path):
    result, folder = trained
    replay = pd.read_csv(folder / "replay.csv")
    faults = {name for names in replay.out_faults.dropna() for name in names.split()}
    assert faults >= {*result.signals[:2], *result.signals[-2:], "time"}
    assert set(replay.out_trusted) == {0, 1}
    assert replay.out_action.nunique() > 1
    assert (replay.out_armed.diff() == 1).sum() == 2

    shutil.copytree(folder, changed := tmp_path / "c")
    assert selftest(changed).returncode == 0
    source = (changed / "forewarn.c").read_text()
    (changed / "forewarn.c").write_text(source.replace("x *= 16.0f;", "x *= 16.1f;"))
    done = selftest(changed)
    assert (done.returncode, "FAILED" in done.stdout) == (1, True)


def test_the_c_needs_only_libm_has_no_variable_and_refuses_fast_math(trained, tmp_path):
    source, compiled = trained[1] / "forewarn.c", tmp_path / "forewarn.o"
    call("gcc", *STRICT, "-fno-stack-protector", "-c", source, "-o", compiled)
    symbols = [line.split()[-2:] for line in call("nm", compiled).stdout.decode().splitlines()]
    assert {name for kind, name in symbols if kind == "T"} == {"forewarn_reset", "forewarn_step"}
    assert {kind for kind, _ in symbols} == set("TtrU")  # code, constants, and what it calls
    allowed = r"mem(cpy|move|set)|asinh|ceil|exp|expm1|fmax"
    assert all(re.fullmatch(allowed, name) for kind, name in symbols if kind == "U")
    assert not re.search(r"\b(while|goto) *\(|for \(;", source.read_text())
    with pytest.raises(AssertionError, match="must not be compiled with -ffast-math"):
        call("gcc", "-Ofast", "-c", source, "-o", compiled)


def test_two_prefixes_share_a_program_and_names_stay_text(empty_folder):
    names = ['a*/ #error "\\', "n\nₑ ??/ {{ 1 }} %s /*", "=x\x1b[2J"]
    shutil.copytree(FORMAT_1 / "cph", "named")
    saved = json.loads(Path("named/predictor.json").read_text())
    saved["clocking"] |= {"inputs": names}
    saved["about"] |= {"dataset": names[0], "model": names[1]}
    Path("named/predictor.json").write_text(json.dumps(saved))
    command("export", "named", "one", "--c", "--prefix", "clock")
    command("export", FORMAT_1 / "dsm", "two", "--c")
    assert {it.name for it in contents("one")} == PLAIN | {f"clock{ending}" for ending in ENDINGS}
    assert selftest(Path("one").resolve()).returncode == 0
    Path("both.c").write_text(
        '#include <stdio.h>\n#include "one/clock.h"\n#include "two/forewarn.h"\n'
        "int main(void) { const char *names[CLOCK_SIGNALS] = CLOCK_SIGNAL_NAMES;\n"
        'return printf("%s|%s|%s", names[0], names[1], names[2]) < 0; }\n'
    )
    both = built("clang", empty_folder / "one", "both.c", "one/clock.c", "two/forewarn.c")
    assert call(both).stdout.decode() == "|".join(names)
    assert re.search(r"\n2 +=x\\x1b\[2J ", Path("one/clock_sheet.txt").read_text())


def test_a_forest_too_large_for_short_references(tmp_path):
    predictor, generator = forewarn.load(FORMAT_1 / "km"), np.random.default_rng(0)
    place = np.arange(2**15 - 1)
    left = np.where(2 * place + 1 < len(place), 2 * place + 1, -1)
    trees = [
        Tree(place % 30, generator.normal(size=len(place)), left, left + 1, place / 2**17)
        for _ in range(2)
    ]
    leaf = Tree(*np.array([[0], [0], [-1], [-1]]), np.array([0.1]))
    network = OnnxNetwork(graph([trees_node([*trees, leaf, leaf], 0.0)], {}, 30))
    predictor = replace(predictor, chain=replace(predictor.chain, network=network))
    predictor.save(tmp_path / "c", c=True)
    assert "uint32_t next" in (tmp_path / "c/forewarn_weights.h").read_text()
    assert selftest(tmp_path / "c").returncode == 0


def test_no_c_outlives_its_predictor(empty_folder):
    command("export", FORMAT_1 / "km", ".", "--c", "--prefix", "old")
    command("export", FORMAT_1 / "dsm", ".", "--c")
    before = contents()
    assert {it.name for it in before} == PLAIN | {f"forewarn{ending}" for ending in ENDINGS}
    command("export", ".", ".", "--c")
    assert contents() == before

    full = mock.patch.object(Path, "write_bytes", side_effect=OSError("full"))
    with full, pytest.raises(OSError, match="full"):
        forewarn.load(FORMAT_1 / "cph").save(".", c=True)
    assert contents() == before
    command("export", FORMAT_1 / "cph", ".")
    assert {it.name for it in contents()} == PLAIN


@pytest.mark.parametrize("name", ["forewarn.c", "forewarn_sheet.txt", "kept.c", "main.c"])
def test_signed_edited_and_copied_files_are_never_replaced(name, empty_folder):
    predictor = forewarn.load(FORMAT_1 / "cph")
    predictor.save(".", c=True)
    if name == "kept.c":
        shutil.copy("forewarn.c", name)
    else:
        with Path(name).open("a") as file:
            file.write("Mine")
    before = contents()
    for c in (False, True):
        with pytest.raises(ForewarnError, match="holds other files"):
            predictor.save(".", c=c)
    assert contents() == before


def test_what_has_no_c_form_is_refused_before_anything_is_written(empty_folder):
    for arguments, message in {
        ("supply", "--c"): "supply is a detector",
        ("autoencoder", "--c"): "autoencoder is a detector",
        ("cph", "--prefix", "mine"): "needs --c",
        **{("cph", "--c", "--prefix", it): "cannot begin" for it in ("", "1a", "../a", "math")},
    }.items():
        with pytest.raises(SystemExit, match=message):
            command("export", FORMAT_1 / arguments[0], "c", *arguments[1:])
    shots = precursor_shots(shots=30)
    with pytest.raises(ForewarnError, match="reads ahead"):
        forewarn.fit(shots, "cph", trials=0, settings={"protocol": "paper"}).save("c", c=True)
    with pytest.raises(ForewarnError, match=r"its network has .*Without --c"):
        forewarn.fit(shots, GaussianNB(), trials=0).save("c", c=True)
    assert not contents()
