"""From a dataset's config to its files, its prepared slices and its split."""

import logging
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from filelock import FileLock

from forewarn.arrays import Ints
from forewarn.config import Config
from forewarn.data.prepare_logs import prepare_logs
from forewarn.data.prepare_shots import prepare_shots
from forewarn.data.prepared import Prepared
from forewarn.data.read.files import digest, require
from forewarn.data.settings import Dataset, View
from forewarn.data.shots import Shots
from forewarn.data.split import PARTS, TRAIN, assign_parts, require_classes, split_rows
from forewarn.errors import ForewarnError
from forewarn.workspace import fingerprint, own_folder, source_fingerprint, whole_or_nothing

CACHED_DATASETS = 8

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """A dataset whose files are there, with their hashes."""

    dataset: Dataset
    digest: str
    runs_digest: str = ""

    @property
    def simulated(self) -> bool:
        return bool(
            self.dataset.simulator or re.search(r"(cmod|d3d|aps)_sim", str(self.dataset.path))
        )

    @property
    def key(self) -> str:
        """The content and how it is read, wherever the files lie."""
        settings = asdict(self.dataset) | {"path": self.digest, "runs": self.runs_digest}
        return fingerprint(settings)


def locate(dataset: Dataset) -> Source:
    if dataset.simulator:
        dataset = simulate(dataset)
    try:
        for path in filter(None, (dataset.path, dataset.runs)):
            require(Path(path))
    except ForewarnError as error:
        if "dvc pull" in str(error):
            raise
        key = "path" if path == dataset.path else "runs"
        raise ForewarnError(f"{error} Put the data there, or set dataset.{key}.") from error
    runs_digest = digest(Path(dataset.runs)) if dataset.runs else ""
    return Source(dataset, digest(Path(str(dataset.path))), runs_digest)


def simulate(dataset: Dataset) -> Dataset:
    """Make a simulated dataset's files unless they are there, and say where they are."""
    sizes = {name: getattr(dataset, name) for name in ("shots", "sectors", "minutes")}
    options = {name: size for name, size in sizes.items() if size is not None}
    options |= {"seed": dataset.seed} if dataset.seed else {}
    stem = "-".join([f"{dataset.simulator}_sim", *(f"{k}{v:g}" for k, v in options.items())])
    path = Path("data", stem if dataset.kind == "logs" else f"{stem}.parquet")
    with FileLock(own_folder("locks") / stem):
        if not path.exists():
            log.info("Simulating %s", path)
            with whole_or_nothing(path) as partial:
                _write_simulated(dataset, partial, options)
    if dataset.kind == "logs":
        return replace(dataset, path=str(path / "logs"), runs=str(path / "runs.csv"))
    return replace(dataset, path=str(path))


def _write_simulated(dataset: Dataset, path: Path, options: dict[str, int]) -> None:
    import pyarrow.parquet

    from forewarn.simulate.ring import write_ring
    from forewarn.simulate.tokamak import simulate_tokamak

    if dataset.kind == "logs":
        write_ring(path, **options)
    else:
        table = simulate_tokamak(str(dataset.simulator), **options)
        pyarrow.parquet.write_table(table, path, use_dictionary=False)


def prepare(source: Source, view: View) -> Prepared:
    """Cached by content and settings."""
    key = fingerprint(source.key, asdict(view), source_fingerprint())
    path = own_folder("prepared") / f"{key}.npz"
    with FileLock(own_folder("locks") / key):
        try:
            prepared = Prepared.load(path)
        except FileNotFoundError:
            log.info("Preparing %s", source.dataset.path)
            make = prepare_logs if source.dataset.kind == "logs" else prepare_shots
            prepared = make(source.dataset, view)
            with whole_or_nothing(path) as partial:
                prepared.save(partial)
            _trim(path.parent)
    return prepared


def _trim(cache: Path) -> None:
    with FileLock(own_folder("locks") / "cache"):
        files = sorted(cache.glob("[!.]*.npz"), key=lambda file: file.stat().st_mtime)
        for file in files[:-CACHED_DATASETS]:
            file.unlink()


def parts_of(slices: Shots, config: Config) -> Ints:
    faults_train = not config.learns_from_references
    return assign_parts(slices, config.split, faults_train)


def split(slices: Shots, config: Config) -> dict[str, Shots]:
    """The training, validation and test slices, or an error if a part lacks what it needs."""
    parts = parts_of(slices, config)
    if not config.splits_rows:
        needed = ("stable",) if config.learns_from_references else ("disruptive", "stable")
        require_classes(slices.disruptive, parts, needed, config.dataset.unit)
        return {name: slices.take(parts == part) for part, name in enumerate(PARTS)}

    if slices.disruptive.all():
        raise ForewarnError(
            "The data has no reference run to learn from. Add runs without a fault."
        )
    reference = np.repeat(~slices.disruptive, slices.lengths)
    held_out = np.zeros(len(reference), dtype=bool)
    held_out[reference] = split_rows(int(reference.sum()), config.split.seed)
    part_of_row = np.repeat(parts, slices.lengths)
    rows = {
        name: np.where(reference, held_out == (part != TRAIN), part_of_row == part)
        for part, name in enumerate(PARTS)
    }
    kept = {name: slices.keep_rows(mask) for name, mask in rows.items()}
    return {name: part.take(part.lengths > 0) for name, part in kept.items()}
