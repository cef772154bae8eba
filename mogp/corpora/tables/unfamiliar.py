"""Find the cells of new rows that are unlike any in the logs, where no policy was tested."""

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mogp.core.arrays import Bools, Floats
from mogp.core.text import format_count
from mogp.corpora.tables.cells import category_key, read_categories
from mogp.corpora.tables.frames import Frame
from mogp.corpora.tables.log import StateColumn

# Distances beyond the logged numbers, in widths of their range. A long tail reaches the first now
# and then. The second is more likely another unit, or a code for a missing value.
_OUTSIDE, _FAR_OUTSIDE = 1, 10
_SIMILAR = 0.8  # difflib's ratio: one slip in five letters
_COMPARED = 100  # unseen categories of a column, the commonest first


class Unfamiliar(NamedTuple):
    description: str  # names the first such cell
    is_mistake: bool  # whether it is more likely a mistake than something new


def unfamiliar_cells(
    frame: Frame, columns: Sequence[StateColumn], states: Floats
) -> Iterator[Unfamiliar]:
    """`states` is the frame as `read_state` codes it, with NaN for an unseen category."""
    for column, values in zip(columns, states.T, strict=True):
        if column.categories is not None and np.isnan(values).any():
            yield from _unseen_categories(frame, column.name, column.categories, values)
        elif column.range is not None:
            low, high = column.range
            beyond = np.maximum(low - values, values - high)
            far = (beyond > _FAR_OUTSIDE * (high - low)) & (low < high)
            if (rows := far if far.any() else beyond > _OUTSIDE * (high - low)).any():
                remark = f"but the logs have only {low:g} to {high:g}"
                yield Unfamiliar(_describe(frame, rows, column.name, remark), bool(far.any()))


def _unseen_categories(
    frame: Frame, name: str, categories: Sequence[str], values: Floats
) -> Iterator[Unfamiliar]:
    known = {category_key(category): category for category in categories}
    keys, _, codes = read_categories(frame, name)
    unseen = [code for code in np.unique(codes[np.isnan(values)]) if keys[code]]
    for code in unseen[:_COMPARED]:
        close = difflib.get_close_matches(keys[code], known, 1, _SIMILAR)
        # "store 12" beside "store 13" is a new store, and no misspelling.
        if close and re.sub(r"\d", "", close[0]) != re.sub(r"\d", "", keys[code]):
            remark = f"but the logs spell it {known[close[0]]!r:.60}"
            yield Unfamiliar(_describe(frame, codes == code, name, remark), True)
            return
    if unseen:
        rows = np.isin(codes, unseen)
        yield Unfamiliar(_describe(frame, rows, name, "which the logs never have"), False)


def _describe(frame: Frame, rows: Bools, name: str, remark: str) -> str:
    others = f" (and {format_count(rows.sum() - 1, 'more row')})" if rows.sum() > 1 else ""
    return frame.describe(int(rows.argmax()), name, remark) + others
