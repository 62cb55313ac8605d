"""The keywords that say how to read a table."""

from typing import Any

from forewarn.errors import ForewarnError, listed
from forewarn.sources.layout import Layout


def layout_from(options: dict[str, Any], function: str, *own: str) -> Layout:
    """`own` are the function's other options, to name them all if one is mistyped."""
    if unknown := sorted(options.keys() - vars(Layout()).keys()):
        known = listed([*own, *vars(Layout())], 30)
        raise ForewarnError(f"{function} has no option {unknown[0]}. It has: {known}.")
    return Layout(**options)
