"""Telling live workers from dead ones. The system frees a process's locks however it ends."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from forewarn.workspace import own_folder


@contextmanager
def presence() -> Iterator[str]:
    """Yields a name that `is_alive` answers for, on any node that shares the workspace."""
    worker = uuid.uuid4().hex
    with FileLock(own_folder("workers") / worker):
        (own_folder("workers") / f"{worker}.started").touch()
        yield worker


def is_alive(worker: str) -> bool:
    try:
        with FileLock(own_folder("workers") / worker, timeout=0):
            return False
    except Timeout:
        return True


def ended_workers() -> list[str]:
    """This workspace's workers that are gone and not yet forgotten."""
    started = (file.stem for file in own_folder("workers").glob("*.started"))
    return [worker for worker in started if not is_alive(worker)]


def forget(worker: str) -> None:
    for file in own_folder("workers").glob(f"{worker}*"):
        file.unlink(missing_ok=True)
