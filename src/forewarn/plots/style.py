"""One look for every figure."""

import io
import textwrap
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
NARROW = 4.2  # in: text of our size is legible where a phone shows a figure this wide
CHARACTERS_AN_INCH = 16  # of a caption
STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "font.size": 9,
    "legend.fontsize": 8,
    "legend.edgecolor": "none",
    "pdf.fonttype": 42,
    "savefig.dpi": 150,
    "text.parse_math": False,  # users' names may hold a dollar sign
}


class StyledFigure(Figure):
    """It keeps our look whenever it is saved, and shows itself in a notebook."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(STYLE):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=100)
        return image.getvalue()


class Figures(Mapping[str, Figure]):
    """Figures by name. Each is drawn only when it is asked for."""

    def __init__(self, caption: str) -> None:
        self.caption = caption
        self._drawers: dict[str, Callable[[], Figure]] = {}

    def add(self, name: str, draw: Callable[..., Figure], *arguments: Any) -> None:
        self._drawers[name] = partial(captioned, self.caption, draw, *arguments)

    def __getitem__(self, name: str) -> Figure:
        return self._drawers[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._drawers

    def __iter__(self) -> Iterator[str]:
        return iter(self._drawers)

    def __len__(self) -> int:
        return len(self._drawers)

    def __repr__(self) -> str:
        return f"Figures: {', '.join(self)}"


class TimeUnit(NamedTuple):
    name: str
    seconds: float


def time_unit(typical_seconds: float) -> TimeUnit:
    if typical_seconds >= 60:
        return TimeUnit("min", 60.0)
    return TimeUnit("s", 1.0) if typical_seconds >= 1 else TimeUnit("ms", 1e-3)


def panels(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (5.2, 3.8), **options: Any
) -> tuple[Figure, list[Axes]]:
    figure = StyledFigure(size, layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def logarithmic(axes: Axes, which: str) -> None:
    """With plain numbers, since mathematical text is off."""
    axes.set(**{f"{which}scale": "log"})
    axis: Axis = getattr(axes, f"{which}axis")
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())  # each tick takes a millisecond to draw


def captioned(caption: str, draw: Callable[..., Figure], *arguments: Any) -> Figure:
    """The caption names the data, so that no figure travels without it."""
    with matplotlib.rc_context(STYLE):
        figure = draw(*arguments)
    return with_caption(figure, caption)


def save_fixed(figure: Figure, path: Path) -> None:
    """As PNG, fixing its layout for good. A figure whose layout is free is drawn twice."""
    if engine := figure.get_layout_engine():
        with matplotlib.rc_context(STYLE):
            FigureCanvasAgg(figure).figure.set_dpi(STYLE["savefig.dpi"])
            engine.execute(figure)
        figure.set_layout_engine(None)
    figure.savefig(path, pil_kwargs={"compress_level": 3})


def with_caption(figure: Figure, caption: str) -> Figure:
    lines = textwrap.fill(caption, int(CHARACTERS_AN_INCH * figure.get_figwidth()))
    top = 1 - 0.05 / figure.get_figheight()
    place: dict[str, Any] = {"x": 0.99, "ha": "right"} | (
        {} if figure.get_layout_engine() else {"y": top}
    )
    figure.suptitle(lines, fontsize=8, color="#555555", parse_math=False, **place)
    return figure
