"""Unpacks files within bounds, so that a small one cannot exhaust the machine."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from forewarn.errors import ForewarnError
from forewarn.sources.files import MAX_BYTES

MOST_RATIO = 200  # measurements seldom pack tighter than 30 to 1
ALWAYS_ALLOWED = 32_000_000  # bytes
PACKED = r"(\.(gz|zst|bz2|xz|zip))?$"


class Budget:
    """The bytes that one file may unpack to. Spend them before they are made."""

    def __init__(self, path: Path) -> None:
        self.path, self.packed, self.spent = path, path.stat().st_size, 0
        self.limit = min(max(MOST_RATIO * self.packed, ALWAYS_ALLOWED), MAX_BYTES)

    def spend(self, size: int) -> None:
        self.spent += size
        if self.spent > self.limit:
            raise ForewarnError(
                f"{self.path} takes {self.packed / 1e3:,.0f} kB but unpacks to over "
                f"{self.limit / 1e6:,.0f} MB, the limit for a file of its size. Check it for "
                "repeated rows and stray cells. If it is right, save it as plain CSV, or give it "
                "to the Python API as a data frame."
            )

    def spend_cells(self, rows: int, columns: int) -> None:
        """As little as they could take in a CSV file: a time, and a separator for each."""
        self.spend(rows * (8 + columns))


def open_unpacked(path: Path) -> IO[bytes]:
    """The file's bytes, decompressed as its name says."""
    openers: dict[str, Callable[[Path], Any]] = {
        ".gz": gzip.open,
        ".bz2": bz2.open,
        ".xz": lzma.open,
        ".zst": lambda path: pa.input_stream(path, "zstd"),
        ".zip": _only_member,
    }
    if opener := openers.get(path.suffix.lower()):
        return io.BufferedReader(_Counted(Budget(path), opener(path)), 2**20)
    return path.open("rb")


class _Counted(io.RawIOBase):
    def __init__(self, budget: Budget, stream: Any) -> None:
        self.budget, self.stream = budget, stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.budget.spend(size := self.stream.readinto(buffer))
        return size

    def close(self) -> None:
        self.stream.close()
        super().close()


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        if len(members) != 1:
            raise ForewarnError(
                f"{path} holds {len(members)} files. Unpack it and give the folder."
            )
        return archive.open(members[0])
