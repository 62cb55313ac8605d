"""Which shot a row belongs to: ids from files' names, and the same number on two machines."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from forewarn.arrays import Floats
from forewarn.errors import ForewarnError, listed
from forewarn.sources.layout import Layout, plain
from forewarn.sources.shot_rows import MACHINE_NAMES, Rows
from forewarn.sources.shot_times import seconds
from forewarn.sources.table import Table, spellings

NAME_THE_MACHINES = (
    "If they come from two machines, add a column machine, or keep the files in folders named "
    "machine=NAME."
)
_ANOTHER_ID = re.compile(r"(shot|pulse|discharge)s?[ _.]?(id|no|nr|num|number|#)?|id")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def with_named_columns(
    table: Table, file: Path, source: Path, layout: Layout, taken: dict[str, str]
) -> Table:
    """With the columns that its path gives: folders such as shot=7, or else a number in its name.

    `taken` holds the ids that names have given so far.
    """
    parts = [*file.relative_to(source.parent).parent.parts, re.sub(r"(\.\D\w*)+$", "", file.name)]
    pairs = (unquote(part).partition("=") for part in parts if "=" in part)
    header = set(map(plain, table.header))
    added = {plain(key): it.replace(_NO_PARTITION, "") for key, _, it in pairs}
    known = header | added.keys()
    # Any other partition, such as year=2024 or disrupted=1, would become a signal.
    facts = spellings(["shot", *MACHINE_NAMES, plain(layout.group)], layout) - header
    added = {key: value for key, value in added.items() if key in facts}
    unnamed = spellings(["shot"], layout) == {"shot"} and not any(map(_ANOTHER_ID.fullmatch, known))
    if unnamed and (shot := _number_in([*parts, *table.title.split("/")])):
        added["shot"] = shot
        if (other := taken.setdefault(str(added), table.name)) != table.name:
            raise ForewarnError(
                f"{other} and {table.name} have no column shot, and both are named for shot "
                f"{shot}. Keep each shot in one file. {NAME_THE_MACHINES}"
            )
    if not added:
        return table
    width, values = len(table.header), list(added.values())

    def batches(places: Sequence[int]) -> Iterator[list[pa.Array]]:
        for batch in table.batches([place for place in places if place < width]):
            own, rows = iter(batch), len(batch[0])
            yield [
                next(own) if at < width else pa.repeat(values[at - width], rows) for at in places
            ]

    return replace(table, header=[*table.header, *added], batches=batches)


def _number_in(names: Sequence[str]) -> str:
    """From the last name that has one: 1234 in d3d_1234, or the whole name if it has several."""
    for name in reversed(names):
        numbers = re.findall(r"(?i)shot\D?(\d+)", name) or re.findall(r"\d{3,}", name)
        if numbers := numbers or re.findall(r"\d+(?![^\W_])", name):
            return numbers[0] if len(numbers) == 1 else name
    return ""


def full_ids(rows: Rows) -> list[str]:
    """One for each of `rows.ids`. Where the data names several machines, it is MACHINE:SHOT."""
    machines = sorted({machine for machine, _ in rows.ids} - {""})
    if len(machines) < 2:
        return [shot for _, shot in rows.ids]
    check_spelling(machines)
    if unplaced := [shot for machine, shot in rows.ids if not machine]:
        raise ForewarnError(
            f"The data comes from {listed(machines)}, but rows of shot {listed(unplaced)} name no "
            "machine. Fill it in."
        )
    return [full_id(machine, shot) for machine, shot in rows.ids]


def check_spelling(machines: Iterable[str]) -> None:
    names = sorted(set(machines) - {""})
    if len({re.sub(r"[\W_]", "", name.casefold()) for name in names}) < len(names):
        raise ForewarnError(f"One machine is spelled in two ways: {listed(names)}. Use one.")


def full_id(machine: str, shot: str) -> str:
    """An id that Forewarn wrote out stays as it is."""
    return f"{machine}:{shot.removeprefix(f'{machine}:')}"


def check_pieces(rows: Rows, ids: Sequence[str]) -> list[str]:
    """A shot that is in several files must be one shot, unless its machine says that it is."""
    if rows.tables < 2 or all(machine for machine, _ in rows.ids):
        return []
    blocks = defaultdict(list)
    for block in rows.blocks:
        for code in np.unique(block.shot):
            blocks[ids[code]].append((block, code))
    shared = [shot for shot, its in blocks.items() if len({block.table for block, _ in its}) > 1]
    for shot in shared:
        times: dict[str, Floats] = {}
        disrupts: dict[str, bool] = defaultdict(bool)
        for block, code in blocks[shot]:
            own = block.shot == code
            earlier = times.get(block.table, np.empty(0))
            times[block.table] = np.union1d(earlier, seconds(block.time[own], rows.layout))
            disrupts[block.table] |= not np.isnan(block.label[own]).all()
        for one, other in combinations(times, 2):
            if disrupts[one] != disrupts[other] or _interleave(times[one], times[other]):
                raise ForewarnError(
                    f"{one} and {other} both hold a shot {shot}, with rows that do not fit "
                    f"together. {NAME_THE_MACHINES} If it is one shot, keep it in one file."
                )
    return [f"Shots joined from several files: {listed(shared)}."] if shared else []


def _interleave(one: Floats, other: Floats) -> bool:
    unshared = np.setxor1d(one, other)
    return bool(((max(one[0], other[0]) < unshared) & (unshared < min(one[-1], other[-1]))).any())
