"""Logging a comparison. It is a run of its own, with no registered version."""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from forewarn.plots.style import Figures
from forewarn.preparation.prepared import Origin
from forewarn.settings.config import Config, as_plain
from forewarn.tracking.runs import job_run
from forewarn.tracking.store import open_store


def log_comparison(
    config: Config,
    origin: Origin,
    found: Mapping[str, Any],
    tables: Mapping[str, str],
    figures: Figures,
    text: str,
) -> None:
    metrics = {
        re.sub(r"[^\w./ -]", "_", f"{row['model']}/{row['score']}{ending}"): row[key]
        for row in found["scores"]
        for key, ending in (("value", ""), ("low", "/low"), ("high", "/high"))
        if row[key] is not None
    }
    params = {key: found[key] for key in ("dataset", "protocol", "folds", "trials", "objective")}
    tags = {"simulated": str(origin.simulated), "data.md5": origin.digest or ""}
    tags |= {"mlflow.note.content": f"{figures.caption}.\n\n{text}"[:5000]}
    name = f"compare {config.model.name}"
    with job_run(open_store(create=True), config.dataset.name, name, tags) as run:
        run.log(params | {"models": config.model.name}, metrics)
        run.log_document(as_plain(config), "config.yaml")
        with tempfile.TemporaryDirectory() as folder:
            for file, content in tables.items():
                Path(folder, file).write_text(content, encoding="utf-8")
            for title, figure in figures.items():
                figure.savefig(Path(folder, f"{title}.png"))
            run.log_folder(Path(folder))
