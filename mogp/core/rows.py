"""Open a user's file, and split a table of any format into rows of text."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TextIO

from mogp.core.errors import InputError, import_extra

if TYPE_CHECKING:
    import polars as pl

MAX_FILE_BYTES = 256 * 2**20
WORKBOOKS, PARQUET = (".xlsx", ".xlsm", ".xls", ".ods"), (".parquet", ".pq")
_NOT_UTF_8 = 'is not UTF-8 text: save it as UTF-8 (in a spreadsheet, as "CSV UTF-8")'
_OR_NAME_IT = "With offline, act or tune, you can give --encoding instead"


class RawRow(NamedTuple):
    line: int  # where it starts in the file, from 1
    cells: list[str]
    text: str = ""  # exactly as a text file has it, with its line ending

    @property
    def is_empty(self) -> bool:
        return not "".join(self.cells).strip()


def require_file(path: Path, max_bytes: int | None = None) -> None:
    """Refuse what is no ordinary file, or is too large to read."""
    try:
        size = path.stat().st_size if path.is_file() else None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if size is None:
        raise InputError(f"there is no file at {path}")
    if size > (limit := max_bytes or MAX_FILE_BYTES):
        raise InputError(f"{path} is over the limit of {limit // 2**20:,} MiB")


@contextmanager
def open_text(path: Path, max_bytes: int | None = None) -> Iterator[TextIO]:
    """Open a user's UTF-8 file. A failure to read or decode it is an `InputError`."""
    require_file(path, max_bytes)
    with _reading(path, _NOT_UTF_8), path.open(encoding="utf-8-sig") as file:
        yield file


@contextmanager
def _reading(path: Path, if_undecodable: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{path} {if_undecodable}") from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"cannot read {path}: {getattr(error, 'strerror', '') or error}"
        ) from error


@dataclass(frozen=True)
class TableFile:
    """Text, gzipped text, a workbook's first sheet, or Parquet. The file's ending says which."""

    path: Path
    encoding: str | None = None  # of text, if it is not UTF-8
    max_bytes: int | None = None

    @property
    def is_parquet(self) -> bool:
        return self.path.suffix.lower() in PARQUET or bool(self._parquet_parts)

    @property
    def is_text(self) -> bool:
        return not self.is_parquet and self.path.suffix.lower() not in WORKBOOKS

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """Open a text file, leaving its line endings and any byte order mark as they are."""
        require_file(self.path, self.max_bytes)
        encoding, fault = self.encoding or "utf-8", f"is not {self.encoding} text"
        try:
            "".encode(encoding)
        except LookupError as error:
            raise InputError(f"there is no encoding {encoding!r}; try cp1252 or utf-16") from error
        with _reading(self.path, fault if self.encoding else f"{_NOT_UTF_8}. {_OR_NAME_IT}"):
            zipped = self.path.suffix.lower() == ".gz"
            if zipped and self._unzipped_size > (limit := self.max_bytes or MAX_FILE_BYTES):
                raise InputError(f"{self.path} unzips to over the limit of {limit // 2**20:,} MiB")
            opener = gzip.open if zipped else open
            with opener(self.path, "rt", encoding=encoding, newline="") as file:
                yield file

    def rows(self, separator: str, *, strict: bool = True) -> Iterator[RawRow]:
        """Every row, empty ones included. `strict` refuses a stray quotation mark."""
        if not self.is_text:
            yield from self._typed_rows()
            return
        with self.open() as file:
            line = 1
            for first in file:
                bare = first.removeprefix("\ufeff").rstrip("\r\n")
                if '"' not in bare:  # most lines, and several times quicker than `csv`
                    cells, lines = bare.split(separator), [first]
                else:
                    try:
                        cells, lines = _quoted_row(chain([first], file), separator, strict)
                    except csv.Error as error:
                        where = f"{self.path}, line {line}"
                        raise InputError(f"{where}: check the quotation marks ({error})") from error
                yield RawRow(line, cells, "".join(lines))
                line += len(lines)

    def scan_parquet(self) -> "pl.LazyFrame":
        """One file, or all those in a folder. A subfolder such as `year=2025` adds a column."""
        import polars as pl

        parts = self._parquet_parts or [self.path]
        for part in parts:
            require_file(part, self.max_bytes)
        paths = [part.absolute() for part in parts]
        return pl.scan_parquet(paths, glob=False, hive_partitioning=self.path.is_dir())

    @contextmanager
    def polars_errors(self) -> Iterator[None]:
        """Turn what Polars raises for a damaged file into an `InputError`."""
        import polars as pl

        try:
            yield
        except pl.exceptions.PolarsError as error:
            reason = str(error).splitlines()[0]
            raise InputError(f"cannot read {self.path} ({reason:.200})") from error

    def _typed_rows(self) -> Iterator[RawRow]:
        if not self.is_parquet:
            rows: Iterable[Iterable[str | None]] = self._sheet.iter_rows()
        else:
            with self.polars_errors():
                table = self.scan_parquet().collect().cast(str)  # type: ignore[arg-type]
            rows = chain([table.columns], table.iter_rows())
        for line, cells in enumerate(rows, 1):
            yield RawRow(line, [cell or "" for cell in cells])

    @cached_property
    def _sheet(self) -> "pl.DataFrame":
        require_file(self.path, self.max_bytes)
        fastexcel = import_extra("fastexcel", "excel")
        try:
            workbook = fastexcel.read_excel(self.path)
            return workbook.load_sheet(0, header_row=None, skip_rows=0, dtypes="string").to_polars()
        except fastexcel.FastExcelError as error:
            raise InputError(f"cannot read {self.path} ({error!s:.200})") from error

    @cached_property
    def _parquet_parts(self) -> list[Path]:
        return sorted(self.path.rglob("[!._]*.parquet")) if self.path.is_dir() else []

    @cached_property
    def _unzipped_size(self) -> int:
        with gzip.open(self.path) as file:
            return file.seek((self.max_bytes or MAX_FILE_BYTES) + 1)


def _quoted_row(source: Iterable[str], separator: str, strict: bool) -> tuple[list[str], list[str]]:
    """Read one row that has quotation marks. Returns its cells, and the lines that it takes up."""
    lines: list[str] = []
    plain: list[str] = []

    def recorded() -> Iterator[str]:
        for line in source:
            lines.append(line)
            plain.append(line.removeprefix("\ufeff").rstrip("\r\n") + "\n")
            yield plain[-1]

    cells = next(csv.reader(recorded(), delimiter=separator, skipinitialspace=True))
    if strict:
        tight = re.sub(f'" +(?=[{separator}]|$)', '"', "".join(plain))  # allow spaces after a quote
        next(csv.reader([tight], delimiter=separator, skipinitialspace=True, strict=True))
        if len(lines) > 1 and _are_whole_rows(plain, separator, len(cells)):
            raise csv.Error(f"they join {len(lines):,} whole rows into one; replace any ditto mark")
    return cells, lines


def _are_whole_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether the lines of one quoted row look like rows of their own, between two stray marks."""
    rows = [line.rstrip("\n").split(separator) for line in lines]
    is_ditto = '"' in rows[0] and '"' in rows[-1]
    return width > 1 and all(len(row) == width for row in rows) and (is_ditto or len(rows) > 2)
