"""From the API's arguments to a job's settings and data."""

import hashlib
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from forewarn.jobs.datasets import origin_of, require_unchanged
from forewarn.jobs.open_data import tidy_in_memory
from forewarn.jobs.simulated import at_path, write_simulated
from forewarn.preparation.prepare import open_for
from forewarn.preparation.prepared import Origin
from forewarn.settings.compose import compose
from forewarn.settings.config import Config
from forewarn.sources.formats import frame_table
from forewarn.sources.source import Data, Source, frame_or_path
from forewarn.workspace import whole_or_nothing

Folder = str | os.PathLike[str]


def config_of(
    data: "Data | None",
    runs: "Data | None",
    settings: Mapping[str, Any] | None,
    config_dir: Folder | None,
    *,
    dataset: str | None = None,
    model: Any = None,
    **others: Any,
) -> Config:
    """`others` are settings that an argument gave, and None where it did not."""
    values = {"dataset": "custom" if runs is None else "custom_logs", **(settings or {})}
    values |= {
        key: it
        for key, it in {"dataset": dataset, "model": model, **others}.items()
        if it is not None
    }
    for key, given in {"dataset.path": data, "dataset.runs": runs}.items():
        if isinstance(given, str | os.PathLike):
            values[key] = Path(given)
    folder = None if config_dir is None else Path(config_dir).expanduser()
    if isinstance(target := values.get("model", ""), str):
        return compose([], values, folder)

    from forewarn.models import Model

    kind = target if isinstance(target, type) else type(target)
    base = "base/model" if issubclass(kind, Model) else "base/classifier"
    config = compose([], {"model.name": kind.__name__, **values, "model": base}, folder)
    return replace(config, model=replace(config.model, target=target))


@contextmanager
def opened(
    config: Config, data: "Data | None", runs: "Data | None"
) -> Iterator[tuple[Source, Origin]]:
    """The data as a source. A simulator's files last only as long as the block."""
    dataset = config.dataset
    if data is None and dataset.simulator:
        with tempfile.TemporaryDirectory() as folder:
            write_simulated(dataset, path := Path(folder, "simulated.parquet"))
            made = replace(config, dataset=at_path(dataset, path))
            yield open_for(made), Origin("made for this call", simulated=True)
        return
    if dataset.archive:
        frame, origin = tidy_in_memory(dataset, dataset.archive, data)
        yield open_for(config, frame), origin
        return
    files = replace(
        dataset,
        path=None if _is_frame(data) else dataset.path,
        runs=None if _is_frame(runs) else dataset.runs,
    )
    origin = origin_of(files)
    yield open_for(config, data, runs), origin
    require_unchanged(files, origin)


def with_files(config: Config, data: "Data | None", runs: "Data | None") -> Config:
    """Frames are saved under data/, since a tracked job must be able to find its data again."""
    paths: dict[str, Any] = {
        key: str(_saved(frame))
        for key, frame in {"path": data, "runs": runs}.items()
        if _is_frame(frame)
    }
    return replace(config, dataset=replace(config.dataset, **paths))


def _is_frame(data: "Data | None") -> bool:
    return data is not None and not isinstance(frame_or_path(data), Path)


def _saved(frame: Any) -> Path:
    import pyarrow as pa
    import pyarrow.parquet as pq

    table, content = frame_table(frame), pa.BufferOutputStream()
    batches = table.batches(range(len(table.header)))
    columns = [pa.chunked_array(chunks) for chunks in zip(*batches, strict=True)]
    pq.write_table(pa.table(columns, names=table.header[: len(columns)]), content)
    saved = content.getvalue()
    path = Path("data", f"frame-{hashlib.md5(saved, usedforsecurity=False).hexdigest()}.parquet")
    if not path.exists():
        with whole_or_nothing(path) as partial:
            partial.write_bytes(saved)
    return path
