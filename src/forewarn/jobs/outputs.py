"""Files at places that the user names. Each may replace only an earlier one of its own kind."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from forewarn.errors import ForewarnError, listed
from forewarn.workspace import whole_or_nothing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SCORES = ("val/", "test/")
LARGEST_METRICS = 10**7  # bytes
# Written into a plot's file, by which we know it again.
SIGNATURE = "Drawn by Forewarn"
SIGNED: dict[str, dict[str, Any]] = {
    **{end: {"metadata": {"Creator": SIGNATURE}} for end in (".png", ".pdf", ".svg", ".eps")},
    **{end: {"pil_kwargs": {"comment": SIGNATURE}} for end in (".jpg", ".jpeg")},
    **{end: {"pil_kwargs": {"description": SIGNATURE}} for end in (".tif", ".tiff")},
}


def refuse_foreign(path: Path, kind: str, is_ours: Callable[[Path], bool]) -> None:
    """Raise if writing `path` would lose anything but an earlier output of this kind."""
    try:
        if not path.exists() or (path.is_file() and (not path.stat().st_size or is_ours(path))):
            return
    except ValueError:  # it cannot even be read as one
        pass
    raise ForewarnError(
        f"{path} exists and is not {kind} that Forewarn wrote, so it is left as it is. "
        "Choose another name, or move it away."
    )


def refuse_inputs(path: Path, option: str, *inputs: Path | str | None) -> None:
    """Raise if `path` is one of the inputs, or lies in a folder that is."""
    place = path.resolve()
    if any(given and place.is_relative_to(Path(given).resolve()) for given in inputs):
        raise ForewarnError(f"Writing {path} would change the input. Give {option} another place.")


def check_metrics_file(path: Path) -> None:
    refuse_foreign(path, "a metrics file", _holds_scores)


def write_metrics(metrics: Mapping[str, float], path: Path) -> None:
    check_metrics_file(path)
    scores = {name: metrics[name] for name in sorted(metrics) if name.startswith(SCORES)}
    with whole_or_nothing(path) as partial:
        partial.write_text(json.dumps(scores, indent=1))


def _holds_scores(path: Path) -> bool:
    found = path.stat().st_size < LARGEST_METRICS and json.loads(path.read_bytes())
    return isinstance(found, dict) and all(
        name.startswith(SCORES) and isinstance(value, int | float) for name, value in found.items()
    )


def check_plot_file(path: Path) -> None:
    if path.suffix.lower() not in SIGNED:
        raise ForewarnError(f"Cannot draw {path}. End its name in one of: {listed(SIGNED)}.")
    refuse_foreign(path, "a plot", lambda file: SIGNATURE.encode() in file.read_bytes())


def write_plot(figure: "Figure", path: Path) -> None:
    check_plot_file(path)
    with whole_or_nothing(path) as partial:
        figure.savefig(partial, **SIGNED[path.suffix.lower()])
