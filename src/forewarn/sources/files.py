"""Finding data files, and naming their content as DVC does."""

import bz2
import gzip
import hashlib
import json
import lzma
import os
import re
import shlex
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, TypeVar

from tqdm import tqdm

from forewarn.errors import ForewarnError

T = TypeVar("T")

MAX_BYTES = 64 * 10**9
_NEVER_VERSIONED = {".git", ".hg", ".dvc"}


def require(path: Path) -> None:
    """Raise unless `path` exists. Where DVC tracks it, the message says how to fetch it."""
    if path.exists():
        return
    for tracked in (path, *path.parents):
        pointer = Path(f"{tracked}.dvc")
        if pointer.is_file():
            raise ForewarnError(
                f"{path} is tracked by DVC but is not here. "
                f"Fetch it with: dvc pull {shlex.quote(str(pointer))}"
            )
    raise ForewarnError(f"{path} does not exist (looked in {path.absolute().parent}).")


def digest(path: Path) -> str:
    """The md5 that DVC 3 records for a file, or for a folder (ending in ".dir")."""
    require(path)
    try:
        if not path.is_dir():
            return _md5(path)
        files = {file.relative_to(path).as_posix(): file for file in _walk(path)}
        listing = [
            {"md5": _md5(files[name]), "relpath": name}
            for name in progress(sorted(files), "Hashing")
        ]
    except OSError as error:
        raise ForewarnError(f"Cannot read {path}: {error}") from error
    return hashlib.md5(json.dumps(listing).encode(), usedforsecurity=False).hexdigest() + ".dir"


def data_files(path: Path, skip: Collection[Path] = ()) -> list[Path]:
    """`path` itself, or the visible files below it in order of name."""
    require(path)
    files = [path]
    if path.is_dir():
        skipped = {file.resolve() for file in skip}
        files = sorted(
            file
            for file in _walk(path)
            if not any(part.startswith(".") for part in file.relative_to(path).parts)
            and file.resolve() not in skipped
        )
    for file in files:
        require(file.with_suffix("") if file.suffix == ".dvc" else file)
    return [file for file in files if file.suffix != ".dvc" or file == path]


def check_size(files: Sequence[Path], source: Path) -> None:
    size = sum(file.stat().st_size for file in files)
    if size > MAX_BYTES:
        raise ForewarnError(
            f"{source} takes {size / 1e9:,.0f} GB, and the limit is {MAX_BYTES / 1e9:,.0f} GB. "
            "Export fewer rows or columns."
        )


def open_unpacked(path: Path) -> IO[bytes]:
    """The file's bytes, decompressed as its name says."""
    if path.suffix.lower() == ".zip":
        return _only_member(path)
    openers: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
    return openers.get(path.suffix.lower(), open)(path, "rb")


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts shot 9 before shot 10."""
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name


def progress(parts: Iterable[T], doing: str) -> Iterable[T]:
    return tqdm(parts, desc=doing, delay=2, leave=False, disable=None)


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        if len(members) != 1:
            raise ForewarnError(
                f"{path} holds {len(members)} files. Unpack it and give the folder."
            )
        return archive.open(members[0])


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = set(folders) - _NEVER_VERSIONED
        yield from (Path(parent, name) for name in names if name != ".git")


def _md5(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
