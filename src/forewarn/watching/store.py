"""What a watch keeps, so that a restart neither loses nor repeats an event.

The state is saved with its new events before they are told. The journal then records each as it is
told, so a restart tells just those of the saved ones that the journal lacks.
"""

import io
import json
import os
import select
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from filelock import FileLock, Timeout

from forewarn.errors import ForewarnError
from forewarn.watching.events import Event
from forewarn.workspace import read_arrays, remove_drafts, whole_or_nothing

FORMAT = 1
_LAST_BYTES = 2**16  # of the journal, which hold its last line


class Store:
    def __init__(self, folder: Path, journal: IO[bytes]) -> None:
        self._state, self._journal = folder / "state.npz", journal
        start = journal.seek(max(journal.seek(0, os.SEEK_END) - _LAST_BYTES, 0))
        whole, end, _ = journal.read().rpartition(b"\n")
        journal.truncate(start + len(whole + end))
        with self._damage():
            # The id of the last event.
            self.told: int = json.loads(whole.splitlines()[-1])["id"] if whole else 0
        remove_drafts(self._state)

    def load(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The state and its arrays, both empty at the first start."""
        if not self._state.exists():
            return {}, {}
        with self._damage():
            arrays = read_arrays(self._state)
            state = json.loads(arrays.pop("state").tobytes())
            if state["format"] != FORMAT:
                raise ValueError(f"it has format {state['format']}, from a later Forewarn")
        return state, arrays

    def save(self, state: dict[str, Any], arrays: dict[str, Any]) -> None:
        text = np.frombuffer(json.dumps(state | {"format": FORMAT}).encode(), np.uint8)
        with whole_or_nothing(self._state) as partial, partial.open("wb") as file:
            np.savez(file, state=text, **arrays)
            file.flush()
            os.fsync(file.fileno())

    def tell(self, events: Sequence[Event]) -> None:
        if not (events := [it for it in events if it["id"] > self.told]):
            return
        for event in events:
            line, size = json.dumps(event) + "\n", self._journal.seek(0, os.SEEK_END)
            # A kill must not find us waiting between the two writes, as for a full pipe.
            with suppress(io.UnsupportedOperation):
                select.select([], [sys.stdout.fileno()], [])
            try:
                self._journal.write(line.encode())
                sys.stdout.write(line)
                sys.stdout.flush()
            except OSError:
                self._journal.truncate(size)
                raise
            self.told = event["id"]
        os.fsync(self._journal.fileno())

    @contextmanager
    def _damage(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, KeyError, TypeError) as error:
            raise ForewarnError(
                f"Cannot go on from {self._state.parent}: {error}. Move that folder away to start "
                "afresh, and give --since so that old events are not told again."
            ) from error


@contextmanager
def open_state(folder: Path) -> Iterator[Store]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / "lock", timeout=0).acquire()
    except Timeout:
        raise ForewarnError(
            f"Another `forewarn watch` is using {folder}. Stop it, or give another --state."
        ) from None
    with held, (folder / "events.jsonl").open("a+b", buffering=0) as journal:
        yield Store(folder, journal)
