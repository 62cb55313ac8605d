"""The data on which versions are compared, and scoring a version there if it is not its own."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from forewarn.episodes import Episodes
from forewarn.errors import FitError, ForewarnError, listed
from forewarn.jobs.datasets import cached_preparation, located, require_unchanged
from forewarn.jobs.provenance import VALIDATION, validation_key
from forewarn.learning.evaluate import evaluate, scoring_of
from forewarn.predictor.clocking import Clocking
from forewarn.predictor.slices import read_slices
from forewarn.preparation.prepare import open_dataset
from forewarn.preparation.prepared import Origin
from forewarn.ranking.trivial import Trivial
from forewarn.ranking.versions import Unusable, Version, logged_predictor, logged_records, reading
from forewarn.scoring.outline import outline_text, read_outline
from forewarn.scoring.records import Records
from forewarn.scoring.scores import Scoring
from forewarn.settings.compose import stored_config
from forewarn.settings.config import Config, as_plain
from forewarn.settings.dataset import Dataset
from forewarn.tracking.registry import PREDICTOR
from forewarn.workspace import fingerprint, own_folder, whole_or_nothing

# A run is a small trial if it has less than this share of the most shots, or of the most
# validation shots, that any run has.
LEAST_SHOTS, LEAST_VALIDATION = 3 / 4, 1 / 3
DATA_TAGS = (VALIDATION, "data.path", "data.md5", "data.runs_md5", "simulated")
HELD_OUT = ("val", "test")


@dataclass(frozen=True)
class SharedData:
    """The validation and test shots that every version is scored on."""

    config: Config
    split: dict[str, list[str]]
    tags: dict[str, str]  # as a run on them has
    _slices: dict[str, Episodes] = field(default_factory=dict)  # on the latest clock
    _trivial: dict[tuple[str, str], Trivial] = field(default_factory=dict)

    def is_own(self, version: Version) -> bool:
        """Whether the version's run was scored on these very shots."""
        return version.job.tags[VALIDATION] == self.tags[VALIDATION] and (
            version.is_copy or version.split["test"] == self.split["test"]
        )

    def records(self, version: Version, part: str, baseline: bool = False) -> Records:
        """Of the version, or of its run's baseline. What had to be computed is kept."""
        if self.is_own(version):
            if baseline:
                return logged_records(version.job, f"baseline_{part}")
            return version.validation if part == "val" else version.test
        name = "baseline" if baseline else PREDICTOR
        # A detector earns nothing in a run's opening, whichever kind of model set the data.
        scoring = replace(scoring_of(self.config), opening=scoring_of(version.config).opening)
        key = fingerprint(self.tags[VALIDATION], self.split[part], name, scoring.opening)
        kept = own_folder("records") / f"{version.job.run_id}-{key}.npz"
        with suppress(ForewarnError, OSError):  # a damaged one is made again
            return Records.load(kept)
        records = self._rescored(version, name, part, scoring)
        with whole_or_nothing(kept) as partial:
            records.save(partial)
        return records

    def trivial(self, version: Version, part: str) -> Trivial:
        """On the version's clock."""
        if (key := (version.clock, part)) not in self._trivial:
            self._trivial[key] = Trivial(self._outline(version, part), scoring_of(self.config))
        return self._trivial[key]

    def _outline(self, version: Version, part: str) -> Episodes:
        """Release 0.1.0 logged none, so its versions need the data too."""
        if self.is_own(version):
            with suppress(Unusable), reading(version.job, f"records/{part}_outline.json") as path:
                return read_outline(path.read_text("utf-8"))
        key = fingerprint(self.tags[VALIDATION], self.split[part], version.clock)
        kept = own_folder("records") / f"outline-{key}.json"
        with suppress(OSError, ValueError):
            return read_outline(kept.read_text("utf-8"))
        text = outline_text(self._clocked(logged_predictor(version.job).chain.clocking, part))
        with whole_or_nothing(kept) as partial:
            partial.write_text(text, "utf-8")
        return read_outline(text)

    def _rescored(self, version: Version, name: str, part: str, scoring: Scoring) -> Records:
        predictor = logged_predictor(version.job, name)
        slices = self._clocked(predictor.chain.clocking, part)
        if not len(slices.time):
            raise Unusable("it finds no flattop in these shots")
        if len(empty := np.array(slices.signals)[np.isnan(slices.values).all(axis=0)]):
            raise Unusable(f"the data lacks its signals {listed(empty)}")
        try:
            records = evaluate(predictor.chain, slices, scoring).records
        except FitError as error:
            raise Unusable("its outputs on these shots are not finite") from error
        if predictor.about["rmst_limit"] != scoring.rmst_limit:
            return replace(records, rmst_error=np.full(len(records.ids), np.nan))
        return records

    def _clocked(self, clocking: Clocking, part: str) -> Episodes:
        if isinstance(self._dataset, str):
            raise Unusable(self._dataset)
        if repr(clocking) not in self._slices:
            self._slices.clear()
            wanted = {name for held_out in HELD_OUT for name in self.split[held_out]}
            try:
                source = open_dataset(self._dataset, clocking.columns)
                if missing := sorted(set(clocking.columns) - set(source.columns)):
                    raise Unusable(f"the data lacks its signals {listed(missing)}")
                slices = read_slices(source, clocking, wanted)
                require_unchanged(self._dataset, self._origin)
                self._slices[repr(clocking)] = slices
            except ForewarnError as error:
                raise Unusable(f"it cannot read this data ({error})") from error
        slices = self._slices[repr(clocking)]
        return slices.take(np.isin(slices.ids, self.split[part]))

    @property
    def _origin(self) -> Origin:
        tags = self.tags
        return Origin(tags["data.path"], tags["data.md5"], tags.get("data.runs_md5", ""), False)

    @cached_property
    def _dataset(self) -> Dataset | str:
        """With the paths of its files, or else why they cannot be used."""
        needs = f"it must be run over {self.tags['data.path']}, which"
        remedy = "(restore it, or name today's data by adding dataset.path=FILE)"
        try:
            config, origin = located(self.config)
        except ForewarnError:
            return f"{needs} cannot be read {remedy}"
        before = self._origin
        if (origin.digest, origin.runs_digest) != (before.digest, before.runs_digest):
            return f"{needs} has changed from md5 {before.digest} {remedy}"
        return config.dataset


def setting_the_data(versions: Sequence[Version]) -> Version:
    """Of versions given newest first, the first that is not a small trial."""
    trained = [it for it in versions if not (it.is_copy or it.job.deleted)] or versions
    shots = [len(set().union(*it.split.values())) for it in trained]
    least = LEAST_SHOTS * max(shots)
    large = [it for it, count in zip(trained, shots, strict=True) if count >= least]
    most = max(len(it.split["val"]) for it in large)
    return next(it for it in large if len(it.split["val"]) >= LEAST_VALIDATION * most)


def shared_data(version: Version, overrides: Sequence[str]) -> SharedData:
    """That of the version's run, or of its settings with `overrides`."""
    if not overrides:
        tags = {name: it for name, it in version.job.tags.items() if name in DATA_TAGS}
        return SharedData(version.config, version.split, tags)
    config, origin = located(stored_config(as_plain(version.config), overrides))
    parts = cached_preparation(config, origin).split(config)
    split = {name: part.ids.tolist() for name, part in parts.items()}
    key = validation_key(config, origin, split["val"])
    facts = (key, origin.path, origin.digest, origin.runs_digest, origin.simulated)
    tags = {name: str(it) for name, it in zip(DATA_TAGS, facts, strict=True) if it != ""}
    return SharedData(config, split, tags)
