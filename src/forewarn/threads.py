"""How many threads a job may use."""

import os


def thread_budget() -> int:
    """OMP_NUM_THREADS, by which the launchers share out the cores, or else every usable core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("OMP_NUM_THREADS", "").split(",")[0] or cores or 1)
