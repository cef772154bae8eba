"""Users' text, made harmless to show."""

import re

# Control codes drive terminals and are illegal in SVG; direction overrides reorder what follows.
_UNPRINTABLE = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: object) -> str:
    r"""The text with its control characters spelled out, as in `\x1b`. Line breaks stay."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
