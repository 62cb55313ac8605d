"""An Optuna study in a file that several workers share and that a kill cannot break."""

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
