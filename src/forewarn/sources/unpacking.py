"""Bounds what a file may unpack to, so that a small one cannot exhaust the machine."""

from pathlib import Path
from typing import Any

from forewarn.errors import ForewarnError
from forewarn.sources.files import MAX_BYTES

# Measurements seldom pack tighter than 30 to 1.
MOST_RATIO = 200
ALWAYS_ALLOWED = 32_000_000  # bytes


def check_unpacked(path: Path, size: int) -> None:
    packed = path.stat().st_size
    if size > (limit := min(max(MOST_RATIO * packed, ALWAYS_ALLOWED), MAX_BYTES)):
        raise ForewarnError(
            f"{path} takes {packed / 1e3:,.0f} kB but unpacks to over {limit / 1e6:,.0f} MB, the "
            "limit for a file of its size. Check that it does not repeat the same rows. If it is "
            "right, save it as plain CSV, or give it to the Python API as a data frame."
        )


def check_hdf5(path: Path, file: Any) -> None:
    sizes: list[int] = []
    file.visititems(lambda _, member: sizes.append(getattr(member, "nbytes", 0)))
    check_unpacked(path, sum(sizes))
