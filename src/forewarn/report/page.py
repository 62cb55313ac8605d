"""What a report is made of, and writing it out."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from forewarn.tables import Row, csv_table, number
from forewarn.workspace import whole_or_nothing

OWN_FILES = ".forewarn-report.json"


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    text: str
    png: bytes
    # A figure that a job logged has neither.
    pdf: bytes | None = None
    narrow: bytes | None = None  # a PNG for phones

    @property
    def file(self) -> tuple[str, bytes]:
        return (f"{self.name}.pdf", self.pdf) if self.pdf else (f"{self.name}.png", self.png)


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    text: str
    rows: Sequence[Row]
    csv_only: Sequence[str] = ()  # columns that the page has no room for
    folded: bool = False

    @property
    def columns(self) -> list[str]:
        """Those that the page shows: an empty one would only push others out of sight."""
        names = dict.fromkeys(name for row in self.rows for name in row)
        filled = (it for it in names if any(_cell(row.get(it)) != "" for row in self.rows))
        return [name for name in filled if name not in self.csv_only]


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    about: Mapping[str, object]  # the first columns of each CSV; it holds `simulated`
    notes: Sequence[str] = ()
    items: Sequence[Picture | Table] = ()
    galleries: Mapping[str, Sequence[Picture]] = field(default_factory=dict)
    appendix: Sequence[Table] = ()  # what is missing, which follows every section's scores

    def file_name(self, item: Picture | Table) -> str:
        own = item.file[0] if isinstance(item, Picture) else f"{item.name}.csv"
        return quote(f"{self.name}-{own}", safe="")  # a name of the user's may hold a slash

    def files(self) -> dict[str, bytes]:
        logged = [picture for gallery in self.galleries.values() for picture in gallery]
        items = [*self.items, *logged, *self.appendix]
        return {self.file_name(item): self.content(item) for item in items}

    def content(self, item: Picture | Table) -> bytes:
        if isinstance(item, Picture):
            return item.file[1]
        return csv_table([{**self.about, **row} for row in item.rows]).encode()


def write_page(
    sections: Sequence[Section], notes: Sequence[str], out: Path, last_notes: Sequence[str] = ()
) -> Path:
    """The page holds everything. Returns the folder beside it, with copies of its downloads."""
    folder = out.with_name(f"{out.stem}_files")
    environment = Environment(
        loader=PackageLoader("forewarn.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"base64": lambda it: base64.b64encode(it).decode(), "cell": _cell}
    template = environment.get_template("page.html.jinja")
    page = template.render(sections=sections, notes=notes, last_notes=last_notes)
    _replace_files(folder, {name: it for part in sections for name, it in part.files().items()})
    with whole_or_nothing(out) as partial:
        partial.write_text(page, encoding="utf-8")
    return folder


def _replace_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """An earlier report's files go, lest they pass for this one's. No other file is touched."""
    folder.mkdir(parents=True, exist_ok=True)
    listing = folder / OWN_FILES
    earlier = json.loads(listing.read_bytes()) if listing.exists() else []
    for path in list(folder.iterdir()):
        if path.name in earlier:
            path.unlink()
    with whole_or_nothing(listing) as partial:
        partial.write_text(json.dumps(list(files)))
    for name, content in files.items():
        (folder / name).write_bytes(content)


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return number(value) if isinstance(value, float) else "" if value is None else value
