"""Kinds of setting, and pydantic's complaints as messages that name the key."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError

from forewarn.durations import parse_duration
from forewarn.errors import ForewarnError

UNKNOWN = ("extra_forbidden", "unexpected_keyword_argument")


def _duration(value: str | float) -> str:
    parse_duration(value)
    return str(value)


def _names(value: Any) -> Any:
    """A list, or the name of a text file that has one name on each line."""
    if not isinstance(value, str):
        return value
    try:
        lines = Path(value).expanduser().read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise ValueError(f"cannot read the file {value}. Write a list as [a,b]") from error
    return [line.strip() for line in lines if line.strip()]


Names = Annotated[list[str], BeforeValidator(_names)]
Duration = Annotated[str, BeforeValidator(_duration)]  # such as 20ms
Seconds = Annotated[float, Field(ge=1e-6)]
Share = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


def wrong_value(error: ValidationError, prefix: str = "") -> ForewarnError:
    first = error.errors()[0]
    key = prefix + ".".join(str(part) for part in first["loc"])
    if first["type"] == "missing":
        return ForewarnError(f"{key} is not set. Add it to the YAML file, or add +{key}=VALUE.")
    reason = first["msg"].removeprefix("Value error, ")
    if reason.startswith(("Input should", "String should", "List should")):
        return ForewarnError(f"{key} is {first['input']!r}, and {reason.partition(' ')[2]}.")
    return ForewarnError(f"{key.removesuffix('.')}: {reason.removesuffix('.')}.")


def unknown_key(key: str, part: str, known: Iterable[str]) -> ForewarnError:
    remedy = "`forewarn train --help` lists them."
    if close := get_close_matches(part, list(known), n=1):
        remedy = f"Did you mean {key.replace(part, close[0])}?"
    return ForewarnError(f"There is no setting '{key}'. {remedy}")
