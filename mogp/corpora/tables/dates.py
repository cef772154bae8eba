"""Read a column of dates or times as days since 1970, in UTC where it gives a time zone."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from mogp.core.arrays import Floats
from mogp.corpora.tables.frames import Frame

ISO = "iso"
_FORMATS = (
    *(ISO, "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y"),
    *("%m-%d-%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_ISO_START = re.compile(r"\d{4}-\d\d-\d\d")
_GAPS = ("", "na", "n/a", "nan", "nat", "null", "none", "#n/a", "-")
_PREVIEW = 200  # distinct cells that a format must read before it is tried on all
_SECONDS_A_DAY = 86_400


class Dates(NamedTuple):
    days: Floats  # NaN where a cell is empty
    format: str  # ISO, or as `strptime` takes it


def read_dates(
    frame: Frame, name: str, known_format: str | None = None, *, strict: bool = True
) -> Dates | None:
    """Return None unless every cell is a date or empty.

    With `known_format`, only that and ISO 8601 are tried. Dates that can be read in two ways are
    refused if `strict`, and otherwise count as no dates.
    """
    column = frame.column(name)
    if column.dtype in (pl.Date, pl.Datetime):
        return Dates(column.dt.epoch("us").to_numpy() / (1e6 * _SECONDS_A_DAY), ISO)
    if column.dtype not in (pl.String, pl.Categorical, pl.Null):
        return None
    text = column.cast(pl.String).str.strip_chars()
    if not len(
        present := text.drop_nulls().filter(~text.drop_nulls().str.to_lowercase().is_in(_GAPS))
    ):
        return Dates(np.full(len(text), np.nan), known_format) if known_format else None
    readings: list[Dates] = []
    preview = present.head(_PREVIEW).unique()
    for form in dict.fromkeys((ISO, known_format)) if known_format else _FORMATS:
        with suppress(ValueError):
            for cell in preview:
                _days(cell, form)
            days = {cell: _days(cell, form) for cell in present.unique()}
            parsed = text.replace_strict(days, default=None, return_dtype=pl.Float64)
            readings.append(Dates(parsed.to_numpy(), form))
    if len(readings) > 1 and (differ := np.abs(readings[0].days - readings[1].days) > 0).any():
        if not strict:
            return None
        advice = "where the day or the month may come first. Write dates as 2025-03-31"
        frame.require(~differ, name, advice)
    return readings[0] if readings else None


def require_dates(frame: Frame, name: str, known_format: str) -> Floats:
    """Read dates in this format or in ISO 8601, and refuse the first cell that is in neither."""
    if dates := read_dates(frame, name, known_format):
        return dates.days
    rows = range(len(frame))
    wrong = (at for at in rows if not read_dates(frame.take(np.array([at])), name, known_format))
    frame.refuse(next(wrong, 0), name, "but every cell needs one form of date, such as 2025-03-31")


def _days(cell: str, form: str) -> float:
    """Raise a ValueError unless the cell is a date in this format, with or without a time."""
    if form != ISO:
        time = _TIMES[
            cell.count(":") + 2 * cell.upper().endswith("M") if cell.count(":") < 3 else 0
        ]
        moment = datetime.strptime(cell, form + time)
    elif _ISO_START.match(cell):
        moment = datetime.fromisoformat(cell.replace(" UTC", "Z"))
    else:
        raise ValueError(f"{cell} is no ISO date")
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / _SECONDS_A_DAY


def date_text(days: float) -> str:
    """The ISO date, with the time of day unless that is midnight."""
    moment = np.datetime64(round(days * _SECONDS_A_DAY), "s")
    return str(moment).replace("T", " ").removesuffix(" 00:00:00")
