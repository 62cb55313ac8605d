"""The workspace is the current folder. What Forewarn keeps for itself is under `.forewarn/`."""

import glob
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

DATABASE = "mlflow.db"
OWN = ".forewarn"
DRAFT = ".forewarn-draft-"  # begins the name of whatever is still being written


def own_folder(*names: str) -> Path:
    folder = Path(OWN, *names).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Yields a free name beside `path`. Whatever has that name at the end is removed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{DRAFT}{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield draft
    finally:
        _remove(draft)


def remove_drafts(path: Path) -> None:
    """Those that killed writers of `path` left. The caller must be its only writer."""
    for draft in path.parent.glob(f"{DRAFT}????????-{glob.escape(path.name)}*"):
        _remove(draft)


def _remove(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


@contextmanager
def whole_or_nothing(path: Path) -> Iterator[Path]:
    """Yields a name to write a file or folder under, which replaces `path` only when complete."""
    with draft_of(path) as partial:
        yield partial
        if partial.is_dir() and path.is_dir():
            shutil.rmtree(path)
        partial.replace(path)


def read_arrays(path: Path) -> dict[str, Any]:
    """An .npz file's. Any damage raises ValueError."""
    import zipfile

    import numpy as np

    with path.open("rb") as file:
        try:
            if damaged := zipfile.ZipFile(file).testzip():
                raise ValueError(f"{damaged} fails its checksum")
            file.seek(0)
            return dict(np.load(file))
        except MemoryError:
            raise
        except Exception as error:  # zipfile has a different one for each place that is hit
            raise ValueError(str(error)) from error


def fingerprint(*things: object) -> str:
    return hashlib.sha256(json.dumps(things, sort_keys=True).encode()).hexdigest()[:20]


@cache
def source_fingerprint(package: Path = Path(__file__).parent) -> str:
    """Changes with the source of a package or a module, by default ours.

    It is read once in a process, as the code itself is.
    """
    files = sorted(package.rglob("*.py")) if package.is_dir() else [package]
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()[:20]


def chosen_uri() -> str:
    """The tracking store that the user chose; empty for the workspace's own."""
    return os.environ.get("MLFLOW_TRACKING_URI", "")


def uses_sqlite() -> bool:
    return (chosen_uri() or "sqlite").startswith("sqlite")
