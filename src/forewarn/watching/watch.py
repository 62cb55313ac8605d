"""`forewarn watch`: poll, judge, save, tell."""

import logging
import math
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from forewarn import predictor as predictor_package
from forewarn.errors import ForewarnError, listed
from forewarn.jobs.outputs import refuse_foreign, refuse_inputs
from forewarn.predictor.predictor import Predictor
from forewarn.predictor.storage import save_predictor
from forewarn.sources.files import require
from forewarn.sources.layout import Layout
from forewarn.sources.timestamps import as_text
from forewarn.watching.events import Board
from forewarn.watching.feed import WAIT, Feed, limits_of
from forewarn.watching.folder import Folder
from forewarn.watching.judge import Judge
from forewarn.watching.snapshot import packed, unpacked
from forewarn.watching.store import open_state
from forewarn.workspace import fingerprint, source_fingerprint

if TYPE_CHECKING:
    from forewarn.watching.server import Server

SAVE_EVERY = 30.0  # s, and before every event
RISKS_HEADER = b"shot,time,risk,rmst,alarm\n"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    source: Path | None  # None for EPICS
    state: Path
    layout: Layout = field(default_factory=Layout)
    wait: float = WAIT
    once: bool = False
    since: float = -math.inf
    risks: Path | None = None
    serve: str | None = None  # the prefix of our own EPICS variables


class Watch:
    """It holds its files and connections until `closing` ends."""

    def __init__(self, predictor: Predictor, options: Options, closing: ExitStack, now: float):
        _check(predictor, options)
        if not options.source:  # every channel is read at every tick, so none need be held
            clocking = replace(predictor.chain.clocking, on_change=())
            predictor = replace(predictor, chain=replace(predictor.chain, clocking=clocking))
        limits = limits_of(predictor.chain.clocking, options.wait)
        self._store = closing.enter_context(open_state(options.state))
        saved, arrays = self._store.load()
        source = str(options.source.resolve()) if options.source else "epics"
        if saved.get("source", source) != source:
            raise ForewarnError(f"{options.state} follows {saved['source']}. Give another --state.")
        self._board = Board(saved.get("count", self._store.told), saved.get("on", ()))
        self._judge = Judge(predictor, limits, self._board)
        self._fresh = self._judge.fresh_memory()
        self._about = {"source": source, "model": _identity(predictor)}
        if saved.get("model") == self._about["model"]:
            self._judge.memory = unpacked(saved["memory"], self._judge.memory, arrays)
        elif saved:
            self._judge.hold(saved["held"])
            log.warning("The model or Forewarn has changed, so a new run begins here.")
        self._risks = options.risks and closing.enter_context(_open_risks(options.risks, saved))
        self._risks_saved = saved.get("risks", {})

        self.feed: Feed
        if options.source:
            place = saved.get("feed", {"cursor": math.nextafter(options.since, -math.inf)})
            folder, layout = options.source.absolute(), options.layout
            self.feed = Folder(folder, predictor.signals, layout, limits, place, now, options.once)
        else:
            from forewarn.watching.epics import open_channels

            channels = open_channels(
                predictor.signals, options.layout, limits, saved.get("feed", {})
            )
            self.feed = closing.enter_context(channels)
        self._server: Server | None = None
        if options.serve is not None:
            from forewarn.watching.server import serving

            self._server = closing.enter_context(serving(options.serve, predictor))
        self._saved_at, self._unsaved = now, False
        self._store.tell(saved.get("news", ()))
        if self._risks:  # so that a restart knows where this watch's rows begin
            self.save()
        if on := self._board.on:
            names = (f"{it.get('reason', 'alarm')} {it['channel'] or ''}".strip() for it in on)
            log.warning("Still on from before: %s.", listed(names))

    @property
    def has_read(self) -> bool:
        return math.isfinite(self._judge.memory.last_row)

    def poll(self, now: float, stopped: Callable[[], bool] = lambda: False) -> None:
        started = time.monotonic()
        for delivery in self.feed.poll(now):
            self._judge.take(delivery)
            self._unsaved = True
            self._report(now + time.monotonic() - started)
            if stopped():
                return
        if self.feed.is_silent(now):
            self._judge.silent()
        self._report(now)

    def save(self, last: bool = False) -> None:
        """After the `last`, any further risks in the file are another watch's, and must stay."""
        board, arrays = self._board, dict[str, Any]()
        if self._risks:
            os.fsync(self._risks.fileno())
            self._risks_saved = {} if last else {self._risks.name: self._risks.tell()}
        state = {"count": board.count, "on": board.on, "news": board.news}
        state |= {"feed": self.feed.saved(), "risks": self._risks_saved, "held": self._judge.held}
        state["memory"] = packed(self._judge.memory, self._fresh, arrays)
        self._store.save(self._about | state, arrays)
        self._store.tell(board.news)
        board.news, self._unsaved = [], False

    def _report(self, now: float) -> None:
        risks, self._judge.risks = self._judge.risks, []
        if self._risks and risks:
            runs = {start: as_text(start) for start in {risk[0] for risk in risks}}
            lines = (
                f"{runs[start]},{time},{risk},{'' if math.isnan(rmst) else rmst},{alarm}\n"
                for start, time, risk, rmst, alarm in risks
            )
            self._risks.write("".join(lines).encode())
            self._risks.flush()
        if self._board.news or (self._unsaved and now - self._saved_at >= SAVE_EVERY):
            self._saved_at = now
            self.save()
        if self._server:
            self._server.show(self._board.on, self._judge.risk)


def watch(predictor: Predictor, options: Options, stopped: Callable[[], bool]) -> None:
    """Until `stopped` says so, or with `once` until all that is there has been read."""
    with ExitStack() as closing:
        watching = Watch(predictor, options, closing, time.monotonic())
        log.info(
            "Watching %s signals in %s. The events are also kept in %s.",
            *(f"{len(predictor.signals):,}", options.source or "EPICS"),
            options.state / "events.jsonl",
        )
        while not stopped():
            started = time.process_time()
            watching.poll(time.monotonic(), stopped)
            if options.once:
                break
            until = time.monotonic() + watching.feed.rest(time.process_time() - started)
            while not stopped() and (left := until - time.monotonic()) > 0:
                time.sleep(min(left, 0.25))
        watching.save(last=True)
        if options.once and not (watching.has_read or stopped()):
            raise ForewarnError(
                f"{options.source} holds no readings of {listed(predictor.signals)}."
            )


def _check(predictor: Predictor, options: Options) -> None:
    if not predictor.chain.clocking.reads_logs:
        raise ForewarnError(
            "This model was trained on shots, and `watch` follows logs. For a shot in real time, "
            "use the model's stream() from Python."
        )
    predictor.stream()  # a protocol=paper model says here that it cannot
    if options.wait <= 0:
        raise ForewarnError("--wait must be above 0.")
    if options.source:
        require(options.source)
    elif options.once or options.since > -math.inf:
        raise ForewarnError("--once and --since need a folder of logs: EPICS has no past to read.")
    if options.risks:
        if options.risks.suffix.lower() != ".csv":
            raise ForewarnError(f"Cannot append to {options.risks}. End its name in .csv.")
        refuse_inputs(options.risks, "--risks", options.source)
        refuse_foreign(options.risks, "a table of `watch`'s risks", _holds_risks)


def _holds_risks(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(RISKS_HEADER)) == RISKS_HEADER


def _open_risks(path: Path, saved: dict[str, Any]) -> IO[bytes]:
    """After a kill, cut back to where the state was saved, since the later ticks come again."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.resolve().open("ab")
    file.truncate(min(saved.get("risks", {}).get(file.name, file.tell()), file.tell()))
    if not file.seek(0, os.SEEK_END):
        file.write(RISKS_HEADER)
        file.flush()
    return file


def _identity(predictor: Predictor) -> str:
    """A memory fits only the model and the code that made it."""
    code = [source_fingerprint(Path(it).parent) for it in (__file__, predictor_package.__file__)]
    with tempfile.TemporaryDirectory() as folder:
        save_predictor(replace(predictor, about={}), Path(folder))
        return fingerprint(Path(folder, "predictor.json").read_text(), code)
