"""A text table whose header is found once, and whose rows come a few at a time."""

import io
import re
from typing import IO

from forewarn.sources.layout import plain
from forewarn.sources.log_merge import Channels
from forewarn.sources.log_rows import RowReader
from forewarn.sources.log_shapes import TIME_NAMES
from forewarn.sources.table import require_a_key, spellings
from forewarn.sources.text_format import text_table
from forewarn.sources.text_header import SPACES, find_header, header_cells, is_row

FEWEST_SAMPLED_ROWS = 5


class TextRows:
    def __init__(self, name: str, sample: bytes, reader: RowReader) -> None:
        """The sample is whole lines from the top, which show the header and the decimal mark."""
        self._reader, self._keys = reader, spellings(TIME_NAMES, reader.layout)
        self._encoding = reader.layout.encoding.replace("utf-8", "utf-8-sig")
        lines = sample.splitlines(keepends=True)
        texts = list(map(self._decoded, lines))
        # Where a logger started again, the table ends before the next header.
        word = re.compile(rf"\b({'|'.join(map(re.escape, self._keys))})\b", re.IGNORECASE)
        naming = [at for at, text in enumerate(texts) if word.search(text)][1:]
        end = next((at for at in naming if re.match(r"\W*\d", texts[at - 1])), len(lines))
        self._content = b"".join(lines[:end])
        self._table = text_table(name, self._open, reader.layout, self._keys)
        require_a_key(self._table, self._keys)
        self._header = find_header(name, texts[:end], self._keys)
        last = self._header.line
        if self._table.units:
            last = next(at for at in range(last + 1, end) if is_row(texts[at]))
        self.top = b"".join(lines[: last + 1])  # all before the first row
        self.is_young, self._content = len(lines) - last <= FEWEST_SAMPLED_ROWS, b""

    def read(self, lines: bytes) -> list[Channels]:
        self._content = self.top + lines
        try:
            return self._reader(self._table)
        finally:
            self._content = b""
            self._table.notes.clear()

    def is_header(self, line: bytes) -> bool:
        """As against a message such as "time out"."""
        names, ours = {*map(plain, self._cells(line))}, {*map(plain, self._header.names)}
        others = (names & ours if self._header.separator == SPACES else names) - self._keys
        return bool(others and names & self._keys)

    def is_row(self, line: bytes) -> bool:
        fits = len(self._cells(line)) == len(self._header.names) and is_row(self._decoded(line))
        return fits and not self.is_header(line)

    def _cells(self, line: bytes) -> list[str]:
        return header_cells(self._decoded(line), self._header.separator)

    def _decoded(self, line: bytes) -> str:
        return line.decode(self._encoding, "replace")

    def _open(self) -> IO[str]:
        return io.TextIOWrapper(io.BytesIO(self._content), self._encoding, errors="replace")
