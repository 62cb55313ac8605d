"""The workspace is the current folder. What Forewarn keeps for itself is under `.forewarn/`."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

DATABASE = "mlflow.db"


def own_folder(*names: str) -> Path:
    folder = Path(".forewarn", *names).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def whole_or_nothing(path: Path) -> Iterator[Path]:
    """Yields a name to write a file or folder under, which replaces `path` only when complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield partial
        if partial.is_dir() and path.is_dir():
            shutil.rmtree(path)
        partial.replace(path)
    finally:
        shutil.rmtree(partial) if partial.is_dir() else partial.unlink(missing_ok=True)


def fingerprint(*things: object) -> str:
    return hashlib.sha256(json.dumps(things, sort_keys=True).encode()).hexdigest()[:20]


@cache
def source_fingerprint(package: Path = Path(__file__).parent) -> str:
    """Changes with the source of a package or a module, by default ours.

    It is read once in a process, as the code itself is.
    """
    files = sorted(package.rglob("*.py")) if package.is_dir() else [package]
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()[:20]


def server_uri() -> str | None:
    """The tracking store that the user chose, if not the workspace's own."""
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    own = Path(uri.removeprefix("sqlite:///")).absolute() == Path(DATABASE).absolute()
    return uri if uri and not own else None
