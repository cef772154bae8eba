"""`mogp act`"""

import sys
import warnings
from pathlib import Path
from typing import Annotated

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
    loaded, row = load_table_policy(policy), _single_row(rows)
    with warnings.catch_warnings(record=True, action="default") as cautions:
        if row is not None:
            content = f"{loaded.action(row, weights, extrapolate=extrapolate)}\n".encode()
        else:
            frame = read_frame(rows[0], loaded.columns)
            actions = loaded.action(frame, weights, extrapolate=extrapolate)
            content = with_columns(frame, {loaded.action_column: actions})
    for caution in cautions:
        print_text(f"Warning: {caution.message}", stderr=True)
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


def _print(content: bytes) -> None:
    """Give a program the exact bytes, and a terminal text whose control codes are spelled out."""
    from mogp.core.text import printable

    if sys.stdout.isatty():
        for line in content.decode(errors="replace").splitlines():
            print(printable(line.expandtabs()))
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
