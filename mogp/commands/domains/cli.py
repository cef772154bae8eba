"""`mogp domains`: list the built-in domains, describe one, or write one out to edit."""

from pathlib import Path
from typing import Annotated

import typer

from mogp.commands.flags import Constraints, NameColumn, split_list

app = typer.Typer(help="List the built-in dialogue domains, describe one, or start your own.")

Source = Annotated[
    str,
    typer.Argument(
        metavar="DOMAIN",
        help="A built-in domain, a PyDial *-rules.json, a domain .toml, or entities in a "
        ".csv, .json or SQLite file.",
    ),
]


@app.callback(invoke_without_command=True)
def list_built_in(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        from mogp.commands.domains.call import list_domains
        from mogp.commands.domains.report import print_domains

        print_domains(list_domains())


@app.command()
def show(source: Source, constraints: Constraints = None, name_column: NameColumn = None) -> None:
    """Describe a domain, and warn of what in it will hurt."""
    from mogp.commands.domains.call import describe_domain
    from mogp.commands.domains.report import print_domain

    print_domain(
        describe_domain(source, constraints=split_list(constraints), name_column=name_column)
    )


@app.command()
def init(
    source: Source,
    constraints: Constraints = None,
    name_column: NameColumn = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.toml", help="By default beside a table, and otherwise here."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Write a TOML file to edit: one that describes your table, or a copy of another domain."""
    from mogp.commands.domains.call import init_domain
    from mogp.report.terminal import print_text

    written = init_domain(
        source, out=out, constraints=split_list(constraints), name_column=name_column, force=force
    )
    for path in written:
        print_text(f"Wrote {path}")
    print_text(f"Check it with: mogp domains show {written[-1]}")
