"""The two failures that are not bugs."""

from collections.abc import Iterable


class ForewarnError(Exception):
    """A problem that the user can mend. The message names the cause and the remedy."""


class FitError(ForewarnError):
    """One fit went wrong, for instance by diverging. Other hyperparameters may work."""


def listed(names: Iterable[object], most: int = 8, between: str = ", ") -> str:
    """Names for a message, cut short where there are many."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return between.join(texts[:most]) + rest
