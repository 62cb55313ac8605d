"""A folder's files: how far each has been read, and which of its times can be believed."""

import logging
import math
import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISREG
from typing import Any, NamedTuple

import numpy as np

from forewarn.arrays import Floats
from forewarn.errors import ForewarnError
from forewarn.sources.files import visible_files
from forewarn.sources.formats import LOG_FORMATS, format_of, name_before_rotation
from forewarn.sources.log_merge import Channels
from forewarn.sources.log_rows import RowReader
from forewarn.sources.table import NoTable
from forewarn.sources.timestamps import as_text
from forewarn.watching.feed import Trouble
from forewarn.watching.parts import LogFile, Parsed, Part

MARK_BYTES = 4096

log = logging.getLogger(__name__)


class Stamp(NamedTuple):
    inode: int
    size: int
    modified: int


@dataclass(frozen=True)
class Place:
    head: int = 0
    offset: int = 0
    mark: int = 0  # a checksum of the bytes before the offset, by which the file is known again


class Tail:
    def __init__(self, file: LogFile, now: float) -> None:
        self.file = file
        self.inode = 0
        self.stamp: Stamp | None = None  # when it was last read
        self.place = Place()
        self.reported = 0  # bytes, whose troubles have been told
        self.refusal: Exception | None = None  # why it cannot be read at present
        self.refused_since = math.inf
        self._changed = self._grew = now
        self._latest: dict[str, float] = {}  # the time last written for each channel

    def continues_in(self, path: Path) -> bool:
        try:
            return self.place.mark == _mark(path, self.place.offset)
        except OSError:
            return False

    def follow(self, stamp: Stamp, now: float) -> Iterator[tuple[Place, Part, Parsed, bool]]:
        """Each new part, after the place where it begins, and whether it is news if it is bad."""
        if stamp == self.stamp:
            return
        self.stamp, self._changed = stamp, now
        try:
            while part := self.file.next_part(self.place.head, self.place.offset):
                parsed, before = self.file.read(part), self.place
                self.place = Place(parsed.head, part.stop, _mark(self.file.path, part.stop))
                is_news = part.start >= self.reported
                yield before, part, parsed, is_news
                self.reported, self._grew = max(self.reported, part.stop or 1), now
                if not part.stop:
                    break
        except (ForewarnError, OSError, ValueError) as error:
            self.refusal, self.refused_since = error, min(self.refused_since, now)
            if isinstance(error, OSError):
                self.stamp = None  # it may pass with no change to the file
        else:
            self.refusal, self.refused_since = None, math.inf

    def given_up(self, now: float, wait: float) -> str | None:
        """Why it cannot be read, once. Until it stops changing, it may be only half written."""
        since = self._changed if self.stamp else self.refused_since
        if not self.refusal or now - since < wait:
            return None
        refusal, self.refusal = self.refusal, None
        if self.stamp is None:
            self.refused_since = now
        if isinstance(refusal, NoTable):
            log.warning("Passed over: %s", refusal)
            return None
        return str(refusal)

    def judge_times(
        self, table: Channels, before: float, step: float, now: float
    ) -> tuple[float, list[Trouble]]:
        """The time up to which these rows show that their channels are logged, and what is amiss.

        A time far ahead of the one before may be a mistake, and would hide all rows until then. So
        it counts only once a later one follows it. `before` is the time last written in any file.
        """
        name, troubles = str(self.file.path), []
        time: Floats = table.time[~np.isnan(table.time)]
        if not len(time):
            return -math.inf, [Trouble(before, "time", name, "A row has readings but no time.")]
        if len(time) < len(table.time):
            troubles.append(Trouble(time[-1], "time", name, "A row has readings but no time."))
        steps = np.diff(time)
        if np.count_nonzero(steps < 0) > max(len(steps) / 3, 2):  # the file is not in order at all
            time = np.sort(time)
        known = self._latest.get(table.signals[0])
        self._latest |= dict.fromkeys(table.signals, time[-1])
        time = np.append(before if known is None else known, time)
        backwards = np.flatnonzero(np.diff(time) < -step)
        for at in backwards[backwards >= (known is None)][:1]:
            detail = f"Time goes back from {as_text(time[at])} to {as_text(time[at + 1])}."
            troubles.append(Trouble(float(np.median(time[at:][:4])), "time", name, detail))
        last = time[np.diff(time, append=np.nan) != 0][-5:]
        steps = np.diff(last)
        is_near = np.append(False, (steps > 0) & (steps <= step + now - self._grew))
        believed = is_near | np.append(steps > 0, False)
        return float(last[believed].max(initial=-math.inf)), troubles

    def saved(self, unfinished: Place | None) -> dict[str, Any]:
        """A restart reads on from the first part that has not been delivered in full."""
        stamp = None if unfinished or self.refusal else self.stamp
        place = vars(unfinished or self.place)
        return {"inode": self.inode, "stamp": stamp, "reported": self.reported, "place": place}

    def restore(self, saved: dict[str, Any]) -> "Tail":
        self.inode, self.reported = saved["inode"], saved["reported"]
        self.stamp, self.place = saved["stamp"] and Stamp(*saved["stamp"]), Place(**saved["place"])
        return self


class Tails:
    """A tail for each log in a folder. It stays with its file when that is renamed or replaced."""

    def __init__(self, folder: Path, reader: RowReader, saved: dict[str, Any], now: float) -> None:
        self._folder, self._reader = folder, reader
        self._passed_over: set[str] = set()
        self._tops = {
            name: top.encode("latin-1")
            for top, names in saved.get("headers", {}).items()
            for name in names
        }
        self._tails = {
            Path(name): Tail(LogFile(Path(name), reader, self._tops), now).restore(it)
            for name, it in saved.get("tails", {}).items()
        }

    def present(self, now: float) -> list[tuple[Tail, Stamp]]:
        """The oldest first."""
        try:
            stamps = self._stamps()
        except OSError:  # it is being rotated, or its server is away
            return []
        before, self._tails = self._tails, {}
        by_inode = {tail.inode: tail for tail in before.values()}
        inodes = {stamp.inode for stamp in stamps.values()}
        for path, stamp in stamps.items():
            tail = before.get(path)
            if not tail or (tail.inode != stamp.inode and tail.inode in inodes):
                tail = by_inode.pop(stamp.inode, None)
                # An inode is given out again, and a hard link has the same one.
                if tail and not (tail.place.offset and stamps.get(tail.file.path) != stamp):
                    tail = None
            if not tail or (tail.stamp != stamp and not tail.continues_in(path)):
                tail = Tail(LogFile(path, self._reader, self._tops), now)
            tail.file.path, tail.inode, self._tails[path] = path, stamp.inode, tail
        oldest_first = sorted(stamps, key=lambda path: stamps[path].modified)
        return [(self._tails[path], stamps[path]) for path in oldest_first]

    def _stamps(self) -> dict[Path, Stamp]:
        """Of each log. A broken link, or a folder such as lost+found, must not hide the others."""
        folder, stamps = self._folder, {}
        for path in [folder] if folder.is_file() else visible_files(folder, self._pass_over):
            if path in self._tails or format_of(name_before_rotation(path)) in LOG_FORMATS:
                try:
                    found = path.stat()
                except OSError as error:
                    if not os.path.islink(path):  # noqa: PTH114  (Path.is_symlink may raise)
                        self._pass_over(error)
                else:
                    if S_ISREG(found.st_mode):
                        stamps[path] = Stamp(found.st_ino, found.st_size, found.st_mtime_ns)
        return stamps

    def _pass_over(self, error: OSError) -> None:
        """What we are not allowed to read. Any other failure may be gone at the next poll."""
        if not isinstance(error, PermissionError):
            raise error
        if error.filename not in self._passed_over:
            self._passed_over.add(error.filename)
            log.warning("Passed over %s: %s.", error.filename, error.strerror)

    def being_written(self, now: float, wait: float) -> bool:
        """Whether a file has just appeared that cannot be read yet, and may hold the next rows."""
        refused = (it for it in self._tails.values() if it.refusal)
        return any(
            now - it.refused_since < wait and type(it.refusal) is not NoTable for it in refused
        )

    def read_again(self, tail: Tail, part: Part, now: float) -> list[Channels]:
        if not tail.continues_in(tail.file.path):  # it was rotated since the folder was listed
            self.present(now)
        if not tail.continues_in(tail.file.path):
            raise ForewarnError(f"{tail.file.path} is gone, or holds something else.")
        return tail.file.read(part).tables

    def saved(self, unfinished: dict[Tail, Place]) -> dict[str, Any]:
        headers: dict[str, list[str]] = {}  # most files share theirs
        for name in self._tops.keys() & {tail.file.first_name for tail in self._tails.values()}:
            headers.setdefault(self._tops[name].decode("latin-1"), []).append(name)
        tails = {str(path): tail.saved(unfinished.get(tail)) for path, tail in self._tails.items()}
        return {"tails": tails, "headers": headers}


def _mark(path: Path, offset: int) -> int:
    with path.open("rb") as stream:
        start = stream.seek(max(offset - MARK_BYTES, 0))
        return zlib.crc32(stream.read(offset - start))
