"""Live EPICS channels, read in rows as a logger would. Nothing here can write to one."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from threading import Event
from typing import Any

import numpy as np

from forewarn.errors import ForewarnError
from forewarn.sources.cells import as_float32, without_codes
from forewarn.sources.layout import Layout
from forewarn.sources.timestamps import as_text
from forewarn.watching.feed import Delivery, Limits, Rows, Trouble

try:
    import caproto as caproto  # the server takes it from here
    from caproto.threading.client import Batch, Context, SharedBroadcaster
except ImportError as error:
    raise ForewarnError("EPICS needs caproto. Install it: pip install 'caproto<2'") from error

CONNECTING = 5.0  # s for which the first row waits, after the last channel that connected
ANSWERING = 0.8  # of the time between rows, for which a row waits. A later answer serves the next.
MOST_UNANSWERED = 3  # requests to one channel
# Waking for each answer costs more than reading it, so after so many the next are left to gather.
BURST = 200
LONGEST_GATHERING = 0.02  # s
GATHERING = 0.3  # of the time between rows, which all those pauses may take together


class _Broadcaster(SharedBroadcaster):  # type: ignore[misc]
    def send(self, *commands: Any) -> None:
        """While the network is down a search fails, which would end caproto's searching."""
        with suppress(caproto.CaprotoNetworkError):
            super().send(*commands)


class _AtOnce:
    """For caproto's pool of threads: handing an answer over takes longer than noting it."""

    def submit(self, callback: Callable[..., None], *arguments: Any) -> None:
        callback(*arguments)

    def shutdown(self) -> None:
        pass


class Client(Context):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        super().__init__(_Broadcaster(), **options)

    def get_circuit_manager(self, *arguments: Any) -> Any:
        server = super().get_circuit_manager(*arguments)
        server.user_callback_executor = _AtOnce()
        return server

    def _process_search_results_loop(self) -> None:
        """So would a server that answers a search and is gone before it can be reached."""
        while True:
            try:
                return super()._process_search_results_loop()
            except (OSError, caproto.CaprotoError):
                time.sleep(0.5)
                self.reconnect([key for key, pv in list(self.pvs.items()) if not pv.connected])

    def __exit__(self, *error: object) -> None:
        self.broadcaster.search_now()  # or closing waits for its next search
        super().__exit__(*error)


class EpicsFeed:
    def __init__(self, pvs: Sequence[Any], layout: Layout, limits: Limits, last: float) -> None:
        self._pvs, self._layout, self._limits = pvs, layout, limits
        self._last = last  # the latest row's time, which is this computer's
        self._heard = time.monotonic()
        self._answers: list[tuple[int, float]] = []  # appended to by caproto's thread
        self._expected, self._complete = 0, Event()
        self._pause = min(GATHERING * limits.row_step * BURST / len(pvs), LONGEST_GATHERING)
        self._callbacks = [partial(self._answer, place) for place in range(len(pvs))]

    def poll(self, now: float) -> Iterator[Delivery]:
        step, troubles = self._limits.row_step, []
        due = time.time() // step * step
        if set_back := due < self._last - self._limits.silence:
            detail = f"This computer's clock went from {as_text(self._last)} to {as_text(due)}."
            troubles.append(Trouble(due, "time", None, detail))
        elif due <= self._last:
            return
        self._last, row = due, np.full((1, len(self._pvs)), np.nan)
        for place, value in self._read():
            row[0, place] = value
        row = without_codes(as_float32(row), self._layout.missing_values)
        rows = [Rows(np.arange(row.size), np.array([due]), row)] if np.isfinite(row).any() else []
        if rows:
            self._heard = now
        yield Delivery(rows, troubles, restart=set_back)

    def is_silent(self, now: float) -> bool:
        return now - self._heard > self._limits.silence

    def rest(self, spent: float) -> float:
        return min(max(self._last + self._limits.row_step - time.time(), 0.001), 1.0)

    def saved(self) -> dict[str, Any]:
        return {"last": self._last}

    def _read(self) -> list[tuple[int, float]]:
        servers: dict[Any, list[int]] = {}
        for place, pv in enumerate(self._pvs):
            if pv.connected:
                servers.setdefault(pv.circuit_manager, []).append(place)
        # A server that hangs must not be sent more and more.
        asked = [
            it for server, it in servers.items() if len(server.ioids) < MOST_UNANSWERED * len(it)
        ]
        self._expected = len(self._answers) + sum(map(len, asked))
        self._complete.clear()
        for places in asked:
            # It may have gone since it was last seen connected; caproto then looks for it again.
            with suppress(caproto.CaprotoError, OSError, AttributeError), Batch(None) as batch:
                for at in places:
                    batch.read(
                        self._pvs[at], self._callbacks[at], caproto.ChannelType.STS_DOUBLE, 1
                    )
        if asked:
            self._complete.wait(min(ANSWERING * self._limits.row_step, self._limits.wait))
        answers = self._answers[:]
        del self._answers[: len(answers)]
        return answers

    def _answer(self, place: int, response: Any) -> None:
        if len(self._answers) % BURST == BURST - 1:
            time.sleep(self._pause)
        invalid = response.metadata.severity >= caproto.AlarmSeverity.INVALID_ALARM
        is_reading = response.status.success and len(response.data) and not invalid
        self._answers.append((place, response.data[0] if is_reading else math.nan))
        if len(self._answers) >= self._expected:
            self._complete.set()


@contextmanager
def open_channels(
    signals: Sequence[str], layout: Layout, limits: Limits, saved: dict[str, Any]
) -> Iterator[EpicsFeed]:
    automatic = os.environ.get("EPICS_CA_AUTO_ADDR_LIST", "YES").upper() == "YES"
    if not (automatic or os.environ.get("EPICS_CA_ADDR_LIST", "").strip()):
        # caproto would broadcast all the same.
        raise ForewarnError(
            "EPICS_CA_AUTO_ADDR_LIST forbids a broadcast, and EPICS_CA_ADDR_LIST is empty, so "
            "there is nowhere to look for the channels. List their servers in EPICS_CA_ADDR_LIST."
        )
    with Client() as context:
        pvs = context.get_pvs(*(layout.columns.get(name, name) for name in signals))
        connected, deadline = 0, time.monotonic() + min(CONNECTING, limits.wait)
        while connected < len(pvs) and time.monotonic() < deadline:
            time.sleep(0.05)
            if (count := sum(pv.connected for pv in pvs)) > connected:
                connected, deadline = count, time.monotonic() + min(CONNECTING, limits.wait)
        yield EpicsFeed(pvs, layout, limits, saved.get("last", -math.inf))
