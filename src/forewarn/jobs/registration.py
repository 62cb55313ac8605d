"""Describing a finished run, and registering it so that its version shows its scores at once."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from forewarn.predictor.predictor import Predictor
from forewarn.predictor.storage import save_predictor
from forewarn.scoring.operating import requirement_text
from forewarn.scoring.records import Records
from forewarn.tables import number
from forewarn.tracking import registry
from forewarn.tracking.runs import RunLog
from forewarn.workspace import own_folder

# A run's tags.
NOTES = "forewarn.notes"  # about the model
CAVEATS = "forewarn.caveats"  # about the data
DESCRIPTION = "mlflow.note.content"
VERSION = "version"
SHOWN_SCORES = ("auroc_", "auwtc_", "fpr", "tpr_")


@contextmanager
def new_artifacts(run: RunLog) -> Iterator[Path]:
    """An empty folder. What it holds at the end is logged."""
    with tempfile.TemporaryDirectory(dir=own_folder("scratch")) as folder:
        yield Path(folder)
        run.log_folder(Path(folder))


def write_version(
    artifacts: Path,
    predictor: Predictor,
    records: Mapping[str, Records],
    documents: Mapping[str, str],
) -> None:
    """The model and its evidence, where `promote` and `load` look for them."""

    def place(name: str) -> Path:
        (artifacts / name).parent.mkdir(parents=True, exist_ok=True)
        return artifacts / name

    for name, text in documents.items():
        place(name).write_text(text, encoding="utf-8")
    for name, own in records.items():
        own.save(place(f"records/{name}.npz"))
    with tempfile.TemporaryDirectory(dir=own_folder("scratch")) as scratch:
        save_predictor(predictor, saved := Path(scratch, "predictor"))
        registry.package_model(saved, artifacts)


def register_version(
    run: RunLog, about: dict[str, Any], title: str, notes: Sequence[str], tags: Mapping[str, str]
) -> int:
    """`about` is the predictor's."""
    point = about["operating_point"]
    verdict = [f"{requirement_text(point)}."] if "verdict" in point else []
    description = "\n\n".join([f"{title}.", f"Threshold: {point['rule']}.", *verdict, *notes])
    run.log(tags={DESCRIPTION: description})
    shown = {name: str(about[name]) for name in ("model", "metric", "protocol", "simulated")}
    for name, value in about["scores"].items():
        part, _, score = name.partition("/")
        if part in ("val", "test") and score.startswith(SHOWN_SCORES) and "/" not in score:
            shown[name] = number(value)
    version = registry.register(run, about["dataset"], shown | dict(tags), description)
    run.log(tags={VERSION: version})
    return version


def stored_caveats(tags: Mapping[str, str]) -> list[str]:
    """What a run noted of its model and its data. Release 0.1.0 has it only in the description."""
    if CAVEATS in tags:
        return [tags[name] for name in (NOTES, CAVEATS) if tags.get(name)]
    paragraphs = tags.get(DESCRIPTION, "").split("\n\n")[2:]
    return [it for it in paragraphs if not it.startswith("TPR ≥")]
