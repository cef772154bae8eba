"""The JSON Lines files that hold mogp's own logs, of either kind."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mogp.core.errors import InputError
from mogp.core.rows import require_file
from mogp.corpora.archives import MAX_ARCHIVE_BYTES
from mogp.corpora.corpus import parse_json

LOG_FORMAT = 1
MAX_LINE_BYTES = 2**26


class Line(NamedTuple):
    where: str
    data: object

    @property
    def header(self) -> dict | None:
        """Its fields, if this is the line that gives the format."""
        data = self.data
        return data if isinstance(data, dict) and "format" in data and "turns" not in data else None


def read_lines(path: Path) -> Iterator[Line]:
    require_file(path, MAX_ARCHIVE_BYTES)
    started = False
    with path.open("rb") as file:
        for number, text in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
            where = f"{path}, line {number}"
            if len(text) == MAX_LINE_BYTES:
                raise InputError(f"{where}: over the limit of {MAX_LINE_BYTES // 2**20} MiB a line")
            if text.strip():
                line = Line(where, parse_json(text.strip(), where))
                if started and line.header and "steps" not in line.header:
                    raise InputError(
                        f"{where}: a second log starts here. If it repeats the first, delete it; "
                        "if not, delete this line"
                    )
                started = True
                yield line
