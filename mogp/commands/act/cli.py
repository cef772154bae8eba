"""`mogp act`"""

import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mogp.core.errors import InputError


def act(
    policy: Annotated[Path, Argument(metavar="POLICY", help="A policy.npz from `mogp offline`.")],
    rows: Annotated[
        list[str], Argument(metavar="TABLE | COL=VALUE...", help="A table, or one row's cells.")
    ],
    weights: Annotated[
        str | None, Option(help="One weight vector, as 0.9 or 0.2:0.3:0.5. [default: the choice]")
    ] = None,
    gain: Annotated[
        bool, Option("--gain", help="Add each row's expected change against today's practice.")
    ] = False,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of a text file, such as cp1252. [default: UTF-8]")
    ] = None,
    extrapolate: Annotated[
        bool, Option("--extrapolate", help="Act on categories and numbers unlike the logs' too.")
    ] = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the table here, rather than print it.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace the file at --out.")] = False,
) -> None:
    """Apply a policy from `mogp offline` to one row, or to each row of a table."""
    from mogp.core.files import check_output, write_atomically
    from mogp.corpora.tables.frames import read_frame
    from mogp.corpora.tables.writing import with_columns
    from mogp.policies.table import load_table_policy
    from mogp.report.terminal import print_text

    out = out and check_output(out, force=force, inputs=[policy, *rows])
    loaded = load_table_policy(policy)
    row = _single_row(rows)
    table = read_frame(rows[0], (), state=loaded.columns, encoding=encoding) if row is None else row
    with warnings.catch_warnings(record=True, action="always") as cautions:
        added = {loaded.action_column: loaded.action(table, weights, extrapolate=extrapolate)}
        gains = loaded.gains(table, weights, extrapolate=extrapolate) if gain else {}
    for name, values in gains.items():
        added[f"gain_{name}"] = _rounded(values)
    if isinstance(table, dict):
        content = ("\t".join(map(str, added.values())) + "\n").encode()
    else:
        content = with_columns(table, added, "" if out is None else out.suffix.lower())
    for message in dict.fromkeys(str(caution.message) for caution in cautions):
        print_text(f"Warning: {message}", stderr=True)
    if out is None:
        _print(content)
    else:
        write_atomically(out, content)


def _single_row(words: list[str]) -> dict[str, str] | None:
    """The cells that were given as COL=VALUE, or None if the one word names a table."""
    if len(words) == 1 and ("=" not in words[0] or Path(words[0]).exists()):
        return None
    if not all("=" in word for word in words):
        raise InputError("give one table, or each cell of a row as COL=VALUE")
    row = dict(word.split("=", 1) for word in words)
    if len(row) < len(words):
        raise InputError("a column is given twice")
    return row


def _rounded(values: Any) -> Any:
    """Round a number, or a list of them, to four significant digits of the largest."""
    import numpy as np

    decimals = 3 - int(np.floor(np.log10(np.abs(values).max(initial=0) or 1)))
    return (np.round(values, decimals) + 0.0).tolist()


def _print(content: bytes) -> None:
    """Give a program the exact bytes, and a terminal text whose control codes are spelled out."""
    from mogp.core.text import printable

    if sys.stdout.isatty():
        for line in content.decode(errors="replace").splitlines():
            print(printable(line.expandtabs()))
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
