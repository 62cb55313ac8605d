"""How many threads a job may use, and one way to use them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")
R = TypeVar("R")


def thread_budget() -> int:
    """OMP_NUM_THREADS, by which the launchers share out the cores, or else every usable core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("OMP_NUM_THREADS", "").split(",")[0] or cores or 1)


def in_threads(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `map`, for a function that frees Python's lock. The caller makes later items meanwhile."""
    items, threads = iter(items), thread_budget()
    first = list(islice(items, 2))
    if threads == 1 or len(first) < 2:
        yield from map(function, chain(first, items))
        return
    # BLAS's own threads would spin on the same cores.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        running = deque(pool.submit(function, it) for it in first)
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        yield from (it.result() for it in running)
