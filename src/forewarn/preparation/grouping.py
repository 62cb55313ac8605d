"""Which shots belong together, and which shots the user's own lists name."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from forewarn.arrays import Bools, Ints, Texts
from forewarn.episodes import Episodes
from forewarn.errors import ForewarnError, listed
from forewarn.settings.config import Config, Split
from forewarn.settings.dataset import Dataset
from forewarn.sources.layout import plain
from forewarn.sources.source import Source

DAY_COLUMNS = ("run_day", "runday", "run_date", "day", "date")
SHOTS_A_DAY = 25  # where nothing tells the day
_DATED_ID = re.compile(r"1?\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])\d{3}")  # as C-Mod's
_DATES = 1e8  # s: later times count from 1970


def with_group_column(config: Config, open_with: Callable[[Dataset], Source]) -> Source:
    """The source, with the split's column as its groups, or else with a column of run days."""
    dataset, split = config.dataset, config.split
    source = open_with(replace(dataset, group=split.column) if split.column else dataset)
    if split.method == "grouped" and not (split.column or dataset.group or dataset.is_logs):
        for name in map(plain, (*source.columns, *source.ignored)):
            if name in DAY_COLUMNS:
                return open_with(replace(dataset, group=name))
    return source


def groups_of(shots: Episodes, split: Split) -> Texts:
    """Each shot's group or, where the data has none but its machines, its run day."""
    machines, _, numbers = np.char.rpartition(shots.ids, ":").T
    if split.column or (len(set(shots.group)) > 1 and (shots.group != machines).any()):
        return np.where(shots.group == "", np.char.add("alone ", shots.ids), shots.group)
    days = []
    for place, number in enumerate(numbers.tolist()):
        if (start := shots.time[shots.offsets[place]]) > _DATES:
            day = start // 86400
            if machines[place] != shots.group[place]:  # the colon is in a time of day
                machines[place] = ""
        elif _DATED_ID.fullmatch(number):
            day = number[:-3]
        else:
            day = (int(number) if number.isdecimal() else place) // SHOTS_A_DAY
        days.append(f"{machines[place]}:{day}")
    return np.array(days)


def listed_parts(shots: Episodes, split: Split) -> Ints:
    """The place of the list that names each shot, or else its group; -1 where none does."""
    parts = np.full(len(shots), -1)
    for names in (shots.group, shots.ids):
        for part, members in enumerate((split.train, split.val, split.test)):
            parts[np.isin(names, members)] = part
    return parts


def unlisted(shots: Episodes, split: Split, unit: str) -> Bools:
    """The shots that a listed split leaves out. It checks the lists against all of the data."""
    names = [name for members in (split.train, split.val, split.test) for name in set(members)]
    distinct, counts = np.unique(np.array(names, dtype=str), return_counts=True)
    if len(twice := distinct[counts > 1]):
        raise ForewarnError(f"The split names {listed(twice)} in two lists. Keep each in one.")
    if unknown := sorted(set(names) - {*shots.ids.tolist(), *shots.group.tolist()}):
        groups = listed(sorted(set(shots.group.tolist()) - {""})) or "none"
        raise ForewarnError(
            f"The split names {listed(unknown)}, which the data has as no {unit} and no group. It "
            f"has {unit}s such as {listed(shots.ids[:3])}, and these groups: {groups}."
        )
    return (listed_parts(shots, split) < 0) & bool(split.train)
