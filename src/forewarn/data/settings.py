"""What says which data to use, and how."""

from dataclasses import dataclass, field

from forewarn.data.read.layout import Layout


@dataclass
class Signal:
    diagnostic: str = ""
    unit: str = ""


@dataclass
class Dataset(Layout):
    """The `dataset` group of the config, whose files explain each key."""

    name: str = ""
    kind: str = "shots"
    path: str | None = None
    catalogue: dict[str, Signal] = field(default_factory=dict)
    signals: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    tick: float | None = None

    warning_times: list[str] = field(default_factory=list)
    horizon: float = 0.1
    longest_horizon: float = 0.4
    longest_fit_window: float = 0.3
    rmst_limit: float = 1.0
    rmst_window: float = 1.5

    runs: str | None = None
    half_sectors: bool = False
    fault_margin: float = 60.0
    longest_fill: float = 10.0

    simulator: str | None = None
    shots: int | None = None
    sectors: int | None = None
    minutes: float | None = None
    seed: int = 0

    @property
    def unit(self) -> str:
        return "shot" if self.kind == "shots" else "run"


@dataclass(frozen=True)
class View:
    """What a job asks of a dataset."""

    protocol: str = "causal"
    diagnostics: tuple[str, ...] = ()  # none: all
    by_magnet: bool = False  # each magnet's own channels, instead of sums
    slowdown: int = 1  # of the clock
