"""Users' text, fitted to one line."""

from mogp.core.text import printable


def one_line(text: object, limit: int | None = None) -> str:
    """Printable text on a single line. Past `limit` it loses its middle, not its ends."""
    line = printable(text).replace("\n", r"\n")
    if limit is None or len(line) <= limit:
        return line
    tail = limit // 3
    return f"{line[: limit - tail - 1]}…{line[-tail:]}"
