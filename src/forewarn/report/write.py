"""The study as one page, from the tracking store alone."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from tqdm import tqdm

from forewarn.errors import ForewarnError
from forewarn.report import registry, tables
from forewarn.report.figures import figures, ring_galleries
from forewarn.report.page import Picture, Section, Table, write_page
from forewarn.report.study import (
    MACHINES,
    STUDIES,
    Comparison,
    cell_of,
    comparisons,
    is_simulated,
)
from forewarn.tracking.registry import Job, dataset_names, jobs_of
from forewarn.tracking.store import open_store


def write_report(dataset: str | None, out: Path) -> Path:
    """Of one dataset, or of all. Returns the folder that holds the PDFs and CSVs."""
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise ForewarnError(f"{out} is not an HTML file. Name one, as in --out report.html.")
    client = open_store()
    names = [dataset] if dataset else dataset_names(client)
    if not names:
        raise ForewarnError("The tracking store holds no jobs. Train first.")
    sections = [
        section
        for name in tqdm(names, "Reporting on datasets", delay=2, leave=False)
        for section in _sections(name, jobs_of(client, name))
    ]
    notes = [
        f"Written on {datetime.now(UTC):%Y-%m-%d at %H:%M} UTC from the tracking store. Validation "
        "scores choose whatever is chosen here. Test scores only report."
    ]
    if not dataset and len(absent := set(MACHINES) - set(names)) == 1:
        notes.append(f"The paper study also sweeps {absent.pop()}, which has no jobs.")
    return write_page(sections, notes, out)


def _sections(dataset: str, jobs: Sequence[Job]) -> Iterator[Section]:
    found = comparisons(jobs)
    yield from map(_comparison_section, found)
    simulated = any(map(is_simulated, jobs))
    aliases = registry.aliases(jobs)
    notes = [] if aliases.rows else [f"No alias is set. To set them: forewarn promote {dataset}"]
    shown = [job for comparison in found for job in comparison.jobs]
    tables = [aliases, registry.data_versions(jobs, shown), registry.unfinished(jobs)]
    yield Section(
        dataset,
        f"{dataset}{' (simulated data)' * simulated}: aliases, data and unfinished jobs",
        {"dataset": dataset, "simulated": simulated},
        notes if found else ["No job has finished."],
        _not_empty(tables),
    )


def _comparison_section(comparison: Comparison) -> Section:
    dataset, protocol = comparison.config.dataset.name, comparison.config.protocol.name
    items: list[Picture | Table] = [
        tables.leaders(comparison),
        *tables.ring_tables(comparison),
        *figures(comparison),
        tables.all_scores(comparison),
        tables.missing(comparison),
        tables.not_shown(comparison),
    ]
    return Section(
        "-".join(filter(None, [dataset, protocol, comparison.family])),
        comparison.caption,
        {"dataset": dataset, "simulated": comparison.simulated, "protocol": protocol},
        list(_notes(comparison)),
        _not_empty(items),
        ring_galleries(comparison),
    )


def _notes(comparison: Comparison) -> Iterator[str]:
    newest, dataset = comparison.jobs[0], comparison.config.dataset
    test = newest.read_json("data/report.json")["split"]["test"]
    yield (
        f"Jobs shown: {len(comparison.jobs)}, not shown: {len(comparison.not_shown)}. Data: "
        f"{newest.tags['data.path']}, md5 {newest.tags['data.md5']}. Test {dataset.unit}s: "
        f"{test['disruptive']:,} with an event and {test['stable']:,} without."
    )
    if not dataset.is_logs:
        done = set(map(cell_of, comparison.jobs))
        yield " ".join(
            f"The {name} study has {len(done.intersection(cells))} of its {len(cells)} jobs here."
            for name, cells in STUDIES.items()
        )
    else:
        yield "In curves and rates, the time before a fault's known onset counts as a stable run."
    if comparison.config.splits_rows:
        yield (
            "The paper protocol tests on the reference rows that set the thresholds, so its "
            "false-alarm rates are no forecast."
        )
    elif comparison.config.protocol.interpolates:
        yield (
            "The paper protocol reads ahead and lets a model see changes of the sampling rate. Its "
            "scores are for comparison with published work, and may flatter."
        )


def _not_empty(items: Sequence[Picture | Table]) -> list[Picture | Table]:
    return [item for item in items if isinstance(item, Picture) or item.rows]
