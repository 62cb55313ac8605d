"""The study as one page."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from tqdm import tqdm

from forewarn.errors import ForewarnError
from forewarn.jobs.outputs import refuse_foreign
from forewarn.ranking.account import contest_text
from forewarn.ranking.contest import Contest, assemble
from forewarn.ranking.goals import usual_goals
from forewarn.ranking.versions import Versions, read_versions
from forewarn.report import rankings, registry, tables
from forewarn.report.figures import figures, galleries
from forewarn.report.page import Picture, Section, write_page
from forewarn.report.study import (
    MACHINES,
    Comparison,
    comparisons,
    is_simulated,
)
from forewarn.report.wording import reworded
from forewarn.tracking.registry import Job, dataset_names, jobs_of
from forewarn.tracking.store import open_store

TITLE = b"<title>Forewarn report</title>"


def write_report(dataset: str | None, out: Path) -> Path:
    """Of one dataset, or of all. Returns the folder that holds the PDFs and CSVs."""
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise ForewarnError(f"{out} is not an HTML file. Name one, as in --out report.html.")
    refuse_foreign(out, "a report", lambda file: TITLE in file.read_bytes())
    client = open_store()
    names = [dataset] if dataset else dataset_names(client)
    if not names:
        raise ForewarnError("The tracking store holds no jobs. Train first.")
    parts = [
        list(_sections(name, read_versions(jobs_of(client, name))))
        for name in tqdm(names, "Reporting on datasets", delay=2, leave=False)
    ]
    parts.sort(key=lambda sections: bool(sections[0].about["simulated"]))  # measured data first
    note = (
        f"Written on {datetime.now(UTC):%Y-%m-%d at %H:%M} UTC from the tracking store. Validation "
        "scores choose whatever is chosen here. Test scores only report."
    )
    last_notes = []
    if not dataset and len(absent := set(MACHINES) - set(names)) == 1:
        last_notes.append(f"The paper study also sweeps {absent.pop()}, which has no jobs.")
    return write_page([it for part in parts for it in part], [note], out, last_notes)


def _sections(dataset: str, versions: Versions) -> Iterator[Section]:
    found = comparisons(versions.usable)
    is_logs = any(comparison.config.dataset.is_logs for comparison in found)
    for protocol, group in groupby(found, lambda comparison: comparison.config.protocol):
        # Detectors and supervised models compete for the same aliases, so they share a ranking.
        first, *others = group
        yield _finished(_ranked(first, assemble(versions, protocol), versions), is_logs)
        yield from (_finished(_comparison_section(it, []), is_logs) for it in others)
    simulated = any(map(is_simulated, versions.jobs))
    aliases = registry.aliases(versions)
    notes = [] if aliases.rows else [f"No alias is set. To set them: forewarn promote {dataset}"]
    shown = [job for comparison in found for job in comparison.jobs]
    section = Section(
        dataset,
        f"{dataset}{' (simulated data)' * simulated}: aliases and data",
        {"dataset": dataset, "simulated": simulated},
        notes if found else ["No job has finished, or none can still be read."],
        [aliases, registry.data_versions(versions.usable, shown)],
        appendix=[registry.removed(versions), registry.unfinished(versions.jobs)],
    )
    yield _finished(section, is_logs)


def _ranked(comparison: Comparison, contest: Contest, versions: Versions) -> Section:
    leaders = rankings.leaders(contest, usual_goals(contest.data.config, versions.jobs))
    leading = rankings.leading_jobs(contest, leaders)
    section = _comparison_section(comparison, leading)
    caveats = rankings.caveats(leading, comparison.config.dataset.unit)
    notes = [f"Ranking: {'. '.join(line.rstrip('.') for line in contest_text(contest))}."]
    items = [leaders, rankings.board(contest), *section.items]
    return replace(section, notes=[*notes, *section.notes, *caveats], items=items)


def _comparison_section(comparison: Comparison, leaders: Sequence[Job]) -> Section:
    dataset, protocol = comparison.config.dataset.name, comparison.config.protocol.name
    return Section(
        "-".join(filter(None, [dataset, protocol, comparison.family])),
        comparison.caption,
        {"dataset": dataset, "simulated": comparison.simulated, "protocol": protocol},
        list(_notes(comparison)),
        [*tables.ring_tables(comparison), *figures(comparison), tables.all_scores(comparison)],
        galleries(comparison, leaders),
        [tables.not_shown(comparison), tables.missing(comparison)],
    )


def _finished(section: Section, is_logs: bool) -> Section:
    """Without its empty tables, and in the words of its kind of data."""
    items = [item for item in section.items if isinstance(item, Picture) or item.rows]
    appendix = [table for table in section.appendix if table.rows]
    return replace(
        section, items=list(map(reworded, items)) if is_logs else items, appendix=appendix
    )


def _notes(comparison: Comparison) -> Iterator[str]:
    setter, dataset = comparison.setter, comparison.config.dataset
    test, tags = setter.test, setter.job.tags
    events, others = test.disruptive.sum(), (~test.disruptive & ~test.before_onset).sum()
    yield (
        f"Jobs in the figures: {len(comparison.jobs)}, not shown: {len(comparison.not_shown)}. "
        f"Data: {tags['data.path']}, md5 {tags['data.md5']}. Test {dataset.unit}s: {events:,} with "
        f"an event and {others:,} without."
    )
    if test.before_onset.any():
        yield "In curves and rates, the time before a fault's onset counts as a reference run."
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
