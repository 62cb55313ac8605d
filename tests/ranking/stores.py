"""Small studies whose truth the tests know, and ways to read and damage their store."""

import json
from pathlib import Path

from generated import precursor_shots
from support import command

from forewarn.tracking.registry import aliases_of
from forewarn.tracking.store import open_store

DATA = ("dataset=custom", "dataset.path=shots.parquet", "model=cph")
BLIND = "dataset.signals=[a,b]"
WEAK = "dataset.signals=[a,weak]"
STRONG = "dataset.signals=[a,c]"


def graded_shots(shots=300, seed=0):
    """`c` warns of every disruption, `weak` of two in three, and the others of none."""
    table = precursor_shots(shots, seed)
    table["c"] += 5 * (table.shot % 2)  # from the start, so that it times them too
    return table.assign(weak=table.c.where(table.shot % 3 > 0, table.d))


def holder(alias="best-50ms", dataset="custom"):
    return aliases_of(open_store(), dataset).get(alias)


def board(*arguments):
    return json.loads(command("leaderboard", "--json", *arguments))


def report_text():
    command("report", "--out", "report.html")
    return Path("report.html").read_text(encoding="utf-8")
