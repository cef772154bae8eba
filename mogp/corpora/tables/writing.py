"""Write a table out again with columns added, leaving its own cells exactly as they were."""

import codecs
import csv
import io
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from mogp.core.errors import InputError
from mogp.core.tables import guard, split_rows
from mogp.corpora.tables.frames import MAX_BYTES, Frame, TextFile
from mogp.corpora.tables.log import Label


def with_columns(frame: Frame, columns: Mapping[str, Sequence[Label]]) -> bytes:
    """The table as text, with these columns last. Only their cells are guarded against formulas.

    A text file keeps every byte that it had. Any other table is written as CSV.
    """
    added = {_unused_name(frame, name): cells for name, cells in columns.items()}
    if frame.file is not None:
        with frame.file.path.open("rb") as file:
            mark = codecs.BOM_UTF8 if file.read(3) == codecs.BOM_UTF8 else b""
        return mark + "".join(_extended_lines(frame, frame.file, added)).encode()
    guarded = [pl.Series(guard(name), list(map(guard, cells))) for name, cells in added.items()]
    try:
        return frame.cells.hstack(guarded).write_csv().encode()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{frame.name} cannot be written as CSV ({error})") from error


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
    width = max(len(row.cells) for row in split_rows(file.path, header.separator, MAX_BYTES))
    for number, row in enumerate(split_rows(file.path, header.separator, MAX_BYTES), 1):
        cells = tuple(added) if header.is_repeated_by(row) else by_row.get(number)
        if cells is None:  # a title or an empty row
            yield row.text
            continue
        text, padding = row.text.rstrip("\r\n"), header.separator * (width - len(row.cells) + 1)
        yield text + padding + _joined(cells, header.separator, decimal) + row.text[len(text) :]


def _joined(cells: Sequence[Label], separator: str, decimal: str) -> str:
    texts = (str(c).replace(".", decimal) if isinstance(c, float) else guard(c) for c in cells)
    csv.writer(buffer := io.StringIO(), delimiter=separator).writerow(texts)
    return buffer.getvalue().removesuffix("\r\n")
