"""Write a table out again with columns added, leaving its own cells exactly as they were."""

import csv
import gzip
import io
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from mogp.core.errors import InputError
from mogp.core.rows import PARQUET, WORKBOOKS
from mogp.core.tables import guard
from mogp.corpora.tables.frames import Frame, TextFile
from mogp.corpora.tables.log import Label


def with_columns(frame: Frame, columns: Mapping[str, Sequence[Label]], ending: str = "") -> bytes:
    """The table with these columns last, for a file with this `ending`.

    A text file keeps every byte that it had. Any other table becomes CSV, unless the ending asks
    for Parquet. In text, only the added cells are guarded against formulas.
    """
    added = {_unused_name(frame, name): cells for name, cells in columns.items()}
    if ending in WORKBOOKS:
        raise InputError(f"{ending} files cannot be written: name a .csv or .parquet file")
    if ending in PARQUET:
        frame.cells.hstack(pl.DataFrame(added)).write_parquet(buffer := io.BytesIO())
        return buffer.getvalue()
    text = _as_text(frame, added)
    return gzip.compress(text, mtime=0) if ending == ".gz" else text


def _as_text(frame: Frame, added: Mapping[str, Sequence[Label]]) -> bytes:
    try:
        if frame.file is not None:
            text = "".join(_extended_lines(frame, frame.file, added))
            return text.encode(frame.file.source.encoding or "utf-8")
        guarded = {str(guard(name)): list(map(guard, cells)) for name, cells in added.items()}
        return frame.cells.hstack(pl.DataFrame(guarded)).write_csv().encode()
    except (UnicodeError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{frame.name} cannot be written with its actions ({error})") from error


def _unused_name(frame: Frame, name: str) -> str:
    while frame.find(name):
        name = f"new_{name}"
    return name


def _extended_lines(
    frame: Frame, file: TextFile, added: Mapping[str, Sequence[Label]]
) -> Iterator[str]:
    header, marks = file.header, frame.decimal_marks
    decimal = "," if marks == {","} or (frame.semicolons and not marks) else "."
    by_row = dict(zip(frame.numbers.tolist(), zip(*added.values(), strict=True), strict=True))
    width = max(len(row.cells) for row in file.source.rows(header.separator))
    for number, row in enumerate(file.source.rows(header.separator), 1):
        cells = tuple(added) if header.is_repeated_by(row) else by_row.get(number)
        if cells is None:  # a title or an empty row
            yield row.text
            continue
        text = row.text.rstrip("\r\n")
        padding = header.separator * (width - len(row.cells) + 1)
        yield text + padding + _joined(cells, header.separator, decimal) + row.text[len(text) :]


def _joined(cells: Sequence[Label], separator: str, decimal: str) -> str:
    texts = (str(c).replace(".", decimal) if isinstance(c, float) else guard(c) for c in cells)
    csv.writer(buffer := io.StringIO(), delimiter=separator).writerow(texts)
    return buffer.getvalue().removesuffix("\r\n")
