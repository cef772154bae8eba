"""`mogp act`"""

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
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the table here, rather than print it.")
    ] = None,
) -> None:
    """Apply a policy from `mogp offline` to one row, or to each row of a table."""
    from mogp.core.files import write_atomically
    from mogp.core.tables import csv_text
    from mogp.policies.table import load_table_policy, with_actions

    loaded = load_table_policy(policy)
    if all("=" in cell for cell in rows) and not Path(rows[0]).exists():
        text = csv_text([loaded.action(dict(cell.split("=", 1) for cell in rows), weights)], [])
    elif len(rows) == 1:
        table = with_actions(loaded, rows[0], weights)
        text = csv_text(table.columns, table.iter_rows())
    else:
        raise InputError("give one table, or each cell of a row as COL=VALUE")
    if out is None:
        print(text, end="")
    elif out.exists():
        raise InputError(f"{out} exists: choose another --out, or delete it")
    else:
        write_atomically(out, text)
