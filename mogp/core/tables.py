"""CSV files as people save them, and CSV text that is safe to open in a spreadsheet."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice, tee
from pathlib import Path
from typing import NamedTuple, TextIO

from mogp.core.errors import InputError

MAX_FILE_BYTES = 256 * 2**20
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # rows, not counting empty ones
_BETWEEN_WORDS = re.compile(r'[\s_\-=!,()"]+')
_FORMULA = re.compile(r"['\s]*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]?\d+)?")


class Row(NamedTuple):
    line: int  # where it starts in the file, from 1
    cells: dict[str, str]  # by column: trimmed, in their own letter case, "" where empty


class Table(NamedTuple):
    columns: tuple[str, ...]
    rows: list[Row]


class _RawRow(NamedTuple):
    line: int
    cells: list[str]


def fold(text: str) -> str:
    """Text without the differences that a reader would overlook: case, spacing, Unicode form."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.replace("\u200b", "").replace("\ufeff", ""))
    return " ".join(text.lower().replace("\0", "").split())


def column_name(heading: str) -> str:
    """A heading as one word: `Price (EUR)` gives `price_eur`."""
    return _BETWEEN_WORDS.sub("_", fold(heading)).strip("_")


def column_key(heading: str) -> str:
    """What all spellings of a heading share, however they space its words."""
    return column_name(heading).replace("_", "")


def require_file(path: Path) -> None:
    """Refuse what is no ordinary file, or is too large to read."""
    try:
        size = path.stat().st_size if path.is_file() else None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if size is None:
        raise InputError(f"there is no file at {path}")
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MiB")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a user's UTF-8 file. A failure to read or decode it is an `InputError`."""
    require_file(path)
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(
            f'{path} is not UTF-8 text: save it as UTF-8 (in a spreadsheet, as "CSV UTF-8")'
        ) from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def read_table(
    path: Path,
    required: Sequence[str] = (),
    *,
    max_rows: int | None = None,
    max_columns: int | None = None,
) -> Table:
    """Read a table separated by commas, semicolons, tabs or bars.

    The header is the first row that has the `required` columns, so titles above it are skipped, as
    are empty rows and repeats of the header. Columns are named by `column_name`, except that a
    required one is found however it is spaced (`DialogueId`) and is named as it was asked for.
    """
    wanted = {column_key(name): name for name in required}
    with open_text(path) as file:
        separator, header = _find_header(file, path, wanted)
        columns = _name_columns(header, path, wanted)
        if max_columns is not None and len(columns) > max_columns:
            raise InputError(f"{path} has {len(columns)} columns; the limit is {max_columns}")
        body = (
            row
            for row in _split(file, path, separator)
            if row.line > header.line and row.cells != header.cells
        )
        rows = list(islice(body, None if max_rows is None else max_rows + 1))
    if max_rows is not None and len(rows) > max_rows:
        raise InputError(f"{path} has more rows than the limit of {max_rows:,}")
    return Table(tuple(columns.values()), [_name_cells(row, columns, path) for row in rows])


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerows([_guard(cell) for cell in row] for row in (header, *rows))
    return buffer.getvalue()


def _guard(cell: object) -> object:
    if not isinstance(cell, str) or _NUMBER.fullmatch(cell):
        return cell
    cell = re.sub("\r\n?", "\n", cell)  # csv would not quote a lone carriage return
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _split(file: TextIO, path: Path, separator: str, strict: bool = True) -> Iterator[_RawRow]:
    """The rows that hold anything, from the top of the file."""
    file.seek(0)
    lines, same_lines = tee(file)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            text = "".join(islice(same_lines, reader.line_num + 1 - line))
            if strict and '"' in text:
                _check_quotes(text, separator)
            if "".join(cells).strip():
                yield _RawRow(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: check the quotation marks ({error})") from error


def _check_quotes(row: str, separator: str) -> None:
    """Raise for a stray quote, which would swallow other cells, but allow spaces after a quote."""
    tight = re.sub(f'" +(?=[{separator}]|$)', '"', row)
    next(csv.reader([tight], delimiter=separator, skipinitialspace=True, strict=True))


def _find_header(file: TextIO, path: Path, wanted: dict[str, str]) -> tuple[str, _RawRow]:
    def likeness(row: _RawRow) -> tuple[int, int, int, int]:
        found = len(wanted.keys() & map(column_key, row.cells))
        width = sum(1 for cell in row.cells if cell.strip())
        # A title may be a column's name, but stands alone. With no name to go by, width decides.
        return found, min(width, 2) if found else width, -row.line, width

    candidates = []
    for separator in _SEPARATORS:
        with suppress(InputError):  # under the wrong separator, a quotation may never end
            for row in islice(_split(file, path, separator, strict=False), _HEADER_WITHIN):
                candidates.append((separator, row))
    if not candidates:
        raise InputError(f"{path} holds no table")
    return max(candidates, key=lambda candidate: likeness(candidate[1]))


def _name_columns(header: _RawRow, path: Path, wanted: dict[str, str]) -> dict[int, str]:
    """The name of each column that has one, by position."""
    names = [wanted.get(column_key(cell), column_name(cell)) for cell in header.cells]
    positions: dict[str, int] = {}
    for position, name in enumerate(names):
        if name and positions.setdefault(name, position) != position:
            raise InputError(f"{path}, line {header.line}: two columns are called {name!r}")
    if not positions:
        raise InputError(f"{path} has no header row")
    if absent := [name for name in wanted.values() if name not in positions]:
        raise InputError(
            f"{path} has no column {' or '.join(map(repr, absent))}; "
            f"the header (line {header.line}) has {str(list(positions))[1:-1]:.400}"
        )
    return {position: name for name, position in positions.items()}


def _name_cells(row: _RawRow, columns: dict[int, str], path: Path) -> Row:
    if len(row.cells) == 1 and len(columns) > 2:
        raise InputError(
            f"{path}, line {row.line}: {row.cells[0]!r:.60} has no separator, but the header has "
            f"{len(columns)} columns. If it is a note, delete it"
        )
    first = next(iter(columns))  # unnamed columns before it hold a data frame's index
    cells = dict.fromkeys(columns.values(), "")
    for position, cell in enumerate(row.cells):
        if position in columns:
            cells[columns[position]] = _unguard(cell.strip())
        elif position > first and cell.strip():
            raise InputError(
                f"{path}, line {row.line}: {cell!r:.60} is under no heading. Name column "
                f"{position + 1}, or put quotation marks round a cell that holds the separator"
            )
    return Row(row.line, cells)
