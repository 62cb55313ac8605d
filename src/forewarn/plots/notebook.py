"""Figures inside a notebook's output."""

import base64
from collections.abc import Iterable
from typing import Any

from forewarn.plots.style import Figures


def figures_html(figures: Figures, names: Iterable[str]) -> str:
    drawn: list[Any] = [figures[name] for name in names]
    images = (base64.b64encode(figure._repr_png_()).decode() for figure in drawn)
    return "".join(
        f'<img style="max-width:100%" src="data:image/png;base64,{it}">' for it in images
    )
