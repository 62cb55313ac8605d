"""Durations as people type them, and as they appear in the names of scores and aliases."""

import math
import re

from forewarn.errors import ForewarnError

SECONDS_IN = {"min": 60.0, "s": 1.0, "ms": 1e-3, "us": 1e-6}


def parse_duration(text: str | float) -> float:
    """Seconds, from `20ms`, `10min` or a bare number of seconds."""
    found = re.fullmatch(
        r"((?:\d{1,9}\.?\d*|\.\d+)(?:e-?\d{1,2})?)\s*(min|s|ms|us|)", str(text).strip()
    )
    if not found:
        raise ForewarnError(f"'{text}' is not a duration. Write it like 20ms, 0.02 or 10min.")
    return round(float(found[1]) * SECONDS_IN[found[2] or "s"], 9)


def duration_name(seconds: float) -> str:
    """A whole number and its unit, since an MLflow alias cannot hold a point."""
    if seconds == 0:
        return "0ms"
    for unit, size in SECONDS_IN.items():
        if math.isclose(seconds / size, round(seconds / size)):
            return f"{round(seconds / size)}{unit}"
    return f"{round(seconds * 1e6)}us"


def duration_text(seconds: float) -> str:
    """The same with a space, for sentences and legends."""
    return re.sub(r"(\d+)", r"\1 ", duration_name(seconds))
