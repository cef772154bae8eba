"""Reading lists from users' text, and making that text harmless to show."""

import re
from collections.abc import Iterable

# Control codes drive terminals and are illegal in SVG; direction overrides reorder what follows.
_UNPRINTABLE = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: object) -> str:
    r"""The text with its control characters spelled out, as in `\x1b`. Line breaks stay."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def comma_list(given: str | Iterable[object] | None, *, split_items: bool = False) -> list[str]:
    """The stripped, non-empty entries of "a, b" or of a list.

    A list's items may hold commas, unless `split_items` is set, as it is for a repeated flag.
    """
    items = [] if given is None else given.split(",") if isinstance(given, str) else map(str, given)
    entries = ",".join(items).split(",") if split_items else items
    return [entry.strip() for entry in entries if entry.strip()]
