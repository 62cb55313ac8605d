"""The two ways to prepare, split and score: Forewarn's own, and the papers'."""

from dataclasses import dataclass

from forewarn.errors import ForewarnError, listed


@dataclass(frozen=True)
class Protocol:
    name: str
    interpolates: bool  # shots, onto a fixed clock; that reads ahead
    splits_rows: bool  # a detector's reference runs, instead of keeping runs whole
    pools_thresholds: bool  # of one false-positive rate, instead of taking the best
    safeguards: bool  # against leaks and bad readings
    rmst_classes: tuple[str, ...]  # whose errors metric=rmst averages
    alias_prefix: str


CAUSAL = Protocol(
    "causal",
    interpolates=False,
    splits_rows=False,
    pools_thresholds=False,
    safeguards=True,
    rmst_classes=("disruptive", "stable"),
    alias_prefix="",
)
PAPER = Protocol(
    "paper",
    interpolates=True,
    splits_rows=True,
    pools_thresholds=True,
    safeguards=False,
    rmst_classes=("disruptive",),
    alias_prefix="paper-",
)
PROTOCOLS = {protocol.name: protocol for protocol in (CAUSAL, PAPER)}


def protocol_named(name: str) -> Protocol:
    if str(name) not in PROTOCOLS:
        raise ForewarnError(f"protocol is '{name}'. Choose one of: {listed(PROTOCOLS)}.")
    return PROTOCOLS[name]
