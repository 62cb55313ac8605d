"""An Optuna study in a file that several workers share and that a kill cannot break."""

import json
from pathlib import Path

from filelock import FileLock
from optuna.storages.journal import JournalFileBackend, JournalStorage


class _RepairingLock:
    """Optuna's own lock outlives a killed holder, and its half-written line breaks the next."""

    def __init__(self, journal: Path) -> None:
        self.journal = journal
        self.lock = FileLock(f"{journal}.lock")

    def acquire(self) -> bool:
        self.lock.acquire()
        with self.journal.open("r+b") as file:
            file.seek(max(self.journal.stat().st_size - 1, 0))
            if file.read() not in (b"", b"\n"):
                file.seek(0)
                file.truncate(file.read().rfind(b"\n") + 1)
        return True

    def release(self) -> None:
        self.lock.release()


def open_journal(path: Path) -> JournalStorage:
    return JournalStorage(JournalFileBackend(str(path), _RepairingLock(path)))  # type: ignore[arg-type]


def cut_at_damage(path: Path) -> bool:
    """Drop the first line that is no entry, and all after it. Returns whether there was one."""
    path.touch()
    with _RepairingLock(path).lock, path.open("r+b") as file:
        sound = 0
        for line in file:
            if line.endswith(b"\n") and not _is_entry(line):
                file.truncate(sound)
                return True
            sound += len(line)
    return False


def _is_entry(line: bytes) -> bool:
    try:
        return "op_code" in json.loads(line)
    except (ValueError, TypeError):
        return False
