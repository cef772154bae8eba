"""Arguments and flags that several commands take. Importing this must stay cheap."""

from typing import Annotated

from typer import Option

from mogp.core.text import comma_list

Lattice = Annotated[
    int | None, Option(metavar="H", help="Sweep all weight vectors in steps of 1/H.")
]
Seed = Annotated[int, Option(help="The random seed.")]
Steps = Annotated[int | None, Option(help="Train for this many environment steps instead.")]
Gamma = Annotated[float | None, Option(help="The discount. [default: by learner]")]
Outcome = Annotated[
    str | None,
    Option(metavar="FIELD", help="The field or column that says whether a dialogue succeeded."),
]
NoHangUp = Annotated[
    bool, Option("--no-hang-up", help="Dialogue: the system may not end a dialogue itself.")
]
Constraints = Annotated[
    str | None, Option(help="A table of entities: the columns that users search by, as a,b,c.")
]
NameColumn = Annotated[
    str | None,
    Option(help="A table of entities: the column that names each entity. [default: name]"),
]


def split_list(text: str | None) -> list[str] | None:
    """The entries of a comma-separated flag."""
    return None if text is None else comma_list(text)
