"""Finding data files, and naming their content as DVC does."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from forewarn.errors import ForewarnError

T = TypeVar("T")

MAX_BYTES = 64 * 10**9
_NEVER_VERSIONED = {".git", ".hg", ".dvc"}


def require(path: Path) -> None:
    """Raise unless `path` exists. Where DVC tracks it, the message says how to fetch it."""
    if path.exists():
        return
    if pointer := dvc_pointer(path):
        raise ForewarnError(
            f"{path} is tracked by DVC but is not here. "
            f"Fetch it with: dvc pull {shlex.quote(str(pointer))}"
        )
    raise ForewarnError(f"{path} does not exist (looked in {path.absolute().parent}).")


def dvc_pointer(path: Path) -> Path | None:
    """The file by which DVC tracks `path`, or a folder above it."""
    pointers = (Path(f"{tracked}.dvc") for tracked in (path, *path.parents))
    return next((it for it in pointers if it.is_file()), None)


def digest(path: Path) -> str:
    """The md5 that DVC 3 records for a file, or for a folder (ending in ".dir").

    Unlike DVC's, it covers the folders that are linked into it, since they are read.
    """
    require(path)
    try:
        if not path.is_dir():
            check_size([path], path)
            return _md5(path)
        files = {file.relative_to(path).as_posix(): file for file in _walk(path, _refuse)}
        check_size(list(files.values()), path)
        listing = [
            {"md5": _md5(files[name]), "relpath": name}
            for name in progress(sorted(files), "Hashing")
        ]
    except OSError as error:
        raise ForewarnError(f"Cannot read {path}: {error}") from error
    return hashlib.md5(json.dumps(listing).encode(), usedforsecurity=False).hexdigest() + ".dir"


def data_files(path: Path, skip: Collection[Path] = ()) -> list[Path]:
    """`path` itself, or the visible files below it. Each must be there."""
    require(path)
    files = [path]
    if path.is_dir():
        skipped = {file.resolve() for file in skip}
        files = [file for file in visible_files(path, _refuse) if file.resolve() not in skipped]
    for file in files:
        require(file.with_suffix("") if file.suffix == ".dvc" else file)
    return [file for file in files if file.suffix != ".dvc" or file == path]


def visible_files(folder: Path, unreadable: Callable[[OSError], None]) -> list[Path]:
    """In order of name, but for hidden files and Excel's own. Links may be broken."""
    return sorted(
        file
        for file in _walk(folder, unreadable)
        if not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
    )


def check_size(files: Sequence[Path], source: Path) -> None:
    if endless := [file for file in files if not file.is_file()]:
        raise ForewarnError(f"{endless[0]} is not an ordinary file. Save its content to one.")
    size = sum(file.stat().st_size for file in files)
    if size > MAX_BYTES:
        raise ForewarnError(
            f"{source} takes {size / 1e9:,.0f} GB, and the limit is {MAX_BYTES / 1e9:,.0f} GB. "
            "Export fewer rows or columns."
        )


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts shot 9 before shot 10."""
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name


def progress(parts: Iterable[T], doing: str) -> Iterable[T]:
    return tqdm(parts, desc=doing, delay=2, leave=False, disable=None)


def _refuse(error: OSError) -> None:
    raise ForewarnError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _walk(folder: Path, unreadable: Callable[[OSError], None]) -> Iterator[Path]:
    """Follows links to folders, but enters no folder twice and none that holds `folder`."""
    seen = {folder.resolve(), *folder.resolve().parents}
    for parent, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        inside, folders[:] = sorted(set(folders) - _NEVER_VERSIONED), []
        for name in inside:
            if (place := Path(parent, name).resolve()) not in seen:
                seen.add(place)
                folders.append(name)
        yield from (Path(parent, name) for name in names if name != ".git")


def _md5(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
