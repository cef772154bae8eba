"""Tables as people save them, and CSV text that is safe to open in a spreadsheet."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from mogp.core.errors import InputError
from mogp.core.rows import RawRow, TableFile
from mogp.core.text import printable

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # rows, not counting empty ones
_BETWEEN_WORDS = re.compile(r'[\s_\-=!,()"]+')
_SCALE_OR_PUNCTUATION = re.compile(r"[(\[][^()[\]]*([\d%/]|yes|true|bool)[^()[\]]*[)\]]|[\W_]")
_BLANKS = frozenset(("", "na", "n/a", "#n/a", "<na>", "null", "(null)", "\\n"))
_CASED_BLANKS = frozenset(("nan", "NaN", "None"))  # in another case these may be a name or a value
_FORMULA = re.compile(r"['\s]*[=+\-@]")
GUARDED = f"^'({_FORMULA.pattern})"  # the start of a cell that `guard` has changed
_PLAIN_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?(e[+-]?\d+)?")
_NUMBERS = {  # by their decimal mark: 1,234.5 and 1.234,5
    ".": re.compile(r"[+-]?(?=\.?\d)([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?(e[+-]?\d+)?"),
    ",": re.compile(r"[+-]?(?=,?\d)([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?(e[+-]?\d+)?"),
}
_SPACES_AND_CURRENCY = re.compile(r"[\s'\u2019$€£¥]")
_BOOLEANS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


class Row(NamedTuple):
    line: int  # where it starts in the file, from 1
    cells: dict[str, str]  # by column: trimmed, in their own letter case, "" where empty


class CsvTable(NamedTuple):
    columns: tuple[str, ...]
    rows: list[Row]
    headings: tuple[str, ...] = ()  # of each column, as the file spells it


class Header(NamedTuple):
    separator: str
    line: int
    cells: list[str]  # as the file spells them

    def is_repeated_by(self, row: RawRow) -> bool:
        """Whether the row is the header again, as where files were joined."""
        return all(
            unguard(cell.strip()) == name
            for cell, name in zip_longest(row.cells, self.cells, fillvalue="")
        )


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


def match_headings(headings: Sequence[str], spellings: Mapping[str, str]) -> dict[str, int]:
    """The position of each name's heading, for the names that have one.

    A heading that is the name wins, and then one that starts with it. `spellings` gives each name
    a pattern for its other headings, which are taken in lower case and without spaces, punctuation
    or a scale in brackets: `User ID` as `userid`, and `Ease (1-5)?` as `ease`.
    """
    loose = [_SCALE_OR_PUNCTUATION.sub("", fold(heading)) for heading in headings]
    exact, positions = [column_key(heading) for heading in headings], {}
    for name, pattern in spellings.items():
        key = column_key(name)
        ranked = [
            (exact[at] != key, not word.startswith(key), at)
            for at, word in enumerate(loose)
            if exact[at] == key or word == key or (pattern and re.fullmatch(pattern, word))
        ]
        if ranked:
            positions[name] = min(ranked)[-1]
    return positions


def is_blank(cell: str) -> bool:
    """Whether a cell is empty, in the spelling of a spreadsheet, a database, R or pandas."""
    return cell in _CASED_BLANKS or cell.lower() in _BLANKS


def parse_number(cell: str, decimal: str = ".", *, booleans: bool = True) -> float | None:
    """The number that a cell shows under this decimal mark, or None if it shows none.

    It reads what spreadsheets show: `1,234.5`, `$3`, `15%` (0.15), `(2)` (-2), and with
    `booleans`, yes and true as 1, and no and false as 0.
    """
    text = fold(cell)
    if text in _BOOLEANS:
        return _BOOLEANS[text] if booleans else None
    text = _SPACES_AND_CURRENCY.sub("", text).replace("\N{MINUS SIGN}", "-")
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    if not _NUMBERS[decimal].fullmatch(digits := text.removesuffix("%")):
        return None
    value = float(digits.replace("." if decimal == "," else ",", "").replace(",", "."))
    return value / 100 if text.endswith("%") else value


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark under which more of the cells are numbers, or None if they leave it open."""
    distinct = set(cells)
    point, comma = (sum(parse_number(c, mark) is not None for c in distinct) for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def read_table(
    path: Path,
    required: Sequence[str] = (),
    *,
    spellings: Mapping[str, str] | None = None,
    max_rows: int | None = None,
    max_columns: int | None = None,
    encoding: str | None = None,
) -> CsvTable:
    """Read a small table: text separated by commas, semicolons, tabs or bars, or any `TableFile`.

    The header is the first row that has the `required` columns, so titles above it are skipped, as
    are empty rows and repeats of the header. Columns are named by `column_name`, except that a
    required one, or one of `spellings`, is found by `match_headings` and named as it was asked for.
    """
    file = TableFile(path, encoding)
    header = find_header(file, required, spellings)
    columns = name_columns(header.cells, required, f"{path}, line {header.line}", spellings)
    if max_columns is not None and len(columns) > max_columns:
        raise InputError(f"{path} has {len(columns)} columns; the limit is {max_columns}")
    body = (
        row
        for row in file.rows(header.separator)
        if row.line > header.line and not row.is_empty and not header.is_repeated_by(row)
    )
    rows = list(islice(body, None if max_rows is None else max_rows + 1))
    if max_rows is not None and len(rows) > max_rows:
        raise InputError(f"{path} has more rows than the limit of {max_rows:,}")
    named = [_name_cells(row, columns, path) for row in rows]
    return CsvTable(tuple(columns.values()), named, tuple(header.cells[at] for at in columns))


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table as CSV. A formula gets a leading apostrophe, and control codes are spelled out."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerows([guard(cell) for cell in row] for row in (header, *rows))
    return buffer.getvalue()


def guard(cell: object) -> object:
    """The cell, made safe to open in a spreadsheet or to print."""
    if not isinstance(cell, str) or _PLAIN_NUMBER.fullmatch(cell):
        return cell
    cell = printable(re.sub("\r\n?", "\n", cell))
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    """The cell without the apostrophe that `guard` puts before a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def find_header(
    file: TableFile,
    required: Sequence[str] = (),
    spellings: Mapping[str, str] | None = None,
) -> Header:
    """The row near the top that has most of the `required` columns, which may be none of them."""
    wanted = {name: (spellings or {}).get(name, "") for name in required}

    def likeness(row: Header) -> tuple[int, int, int, int]:
        found = len(match_headings(row.cells, wanted))
        width = sum(1 for cell in row.cells if cell.strip())
        width += width > 1 and not row.cells[0].strip()  # the unnamed index of a data frame
        # A title may be a column's name, but stands alone. With no name to go by, width decides.
        return found, min(width, 2) if found else width, -row.line, width

    candidates = []
    if file.is_text:
        with file.open() as text:
            text.read(2**16)  # refuse an unreadable file here, since errors are suppressed below
    for separator in _SEPARATORS if file.is_text else ",":
        rows = file.rows(separator, strict=False)
        # Under the wrong separator, a quotation may never end.
        with suppress(InputError) if file.is_text else nullcontext():
            for row in islice((row for row in rows if not row.is_empty), _HEADER_WITHIN):
                names = [unguard(cell.strip()) for cell in row.cells]
                candidates.append(Header(separator, row.line, names))
    if not candidates:
        raise InputError(f"{file.path} holds no table")
    return max(candidates, key=likeness)


def name_columns(
    headings: Sequence[str],
    required: Sequence[str],
    where: str,
    spellings: Mapping[str, str] | None = None,
) -> dict[int, str]:
    """The name of each column that has one, by position, as `read_table` describes."""
    wanted = dict.fromkeys(required, "") | dict(spellings or {})
    asked = {column_key(name): name for name in wanted}
    names = [asked.get(column_key(heading), column_name(heading)) for heading in headings]
    for name, position in match_headings(headings, wanted).items():
        if names[position] not in wanted:
            names[position] = name
    positions: dict[str, int] = {}
    for position, name in enumerate(names):
        if name and positions.setdefault(name, position) != position:
            raise InputError(f"{where}: two columns are called {name!r}")
    if absent := [name for name in required if name not in positions]:
        raise InputError(
            f"{where} has no column {' or '.join(map(repr, absent))}; "
            f"it has {str(list(positions))[1:-1] or 'none':.400}"
        )
    if not positions:
        raise InputError(f"{where} names no column")
    return {position: name for name, position in positions.items()}


def _name_cells(row: RawRow, columns: dict[int, str], path: Path) -> Row:
    if len(row.cells) == 1 and len(columns) > 2:
        raise InputError(
            f"{path}, line {row.line}: {row.cells[0]!r:.60} has no separator, but the header has "
            f"{len(columns)} columns. If it is a note, delete it"
        )
    first = next(iter(columns))  # unnamed columns before it hold a data frame's index
    cells = dict.fromkeys(columns.values(), "")
    for position, cell in enumerate(row.cells):
        if position in columns:
            cells[columns[position]] = unguard(cell.strip())
        elif position > first and cell.strip():
            raise InputError(
                f"{path}, line {row.line}: {cell!r:.60} is under no heading. Name column "
                f"{position + 1}, or put quotation marks round a cell that holds the separator"
            )
    return Row(row.line, cells)
