"""The `mogp` command."""

import gc
import io
import sys
from typing import Annotated

import typer

from mogp.commands.act.cli import act
from mogp.commands.balance.choose_cli import choose
from mogp.commands.balance.cli import balance
from mogp.commands.calibrate.cli import calibrate
from mogp.commands.chat.cli import chat
from mogp.commands.check.cli import check
from mogp.commands.collect.cli import collect
from mogp.commands.domains import cli as domains
from mogp.commands.evaluate.cli import evaluate
from mogp.commands.export.cli import export
from mogp.commands.hybrid.cli import hybrid
from mogp.commands.offline.cli import offline
from mogp.commands.study.cli import study
from mogp.commands.train.cli import train
from mogp.commands.tune.cli import tune
from mogp.core.errors import InputError, from_users_code
from mogp.core.stdout import checked_stdout

app = typer.Typer(
    help="Choose reward weights from one Gaussian-process multi-objective policy.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    balance,
    choose,
    tune,
    check,
    train,
    evaluate,
    export,
    study,
    collect,
    hybrid,
    calibrate,
    offline,
    act,
    chat,
):
    app.command()(command)
app.add_typer(domains.app, name="domains")


def _print_version(wanted: bool) -> None:
    if wanted:
        from mogp.runs.versions import mogp_version

        print(f"mogp {mogp_version()}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Bad input exits 2, and a failure of the disk or network 1, each with only a message."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name must not crash a finished run
    gc.set_threshold(50_000)  # imports make many objects and next to no garbage
    try:
        with checked_stdout():
            app(prog_name="mogp")
    except (InputError, OSError) as error:
        if from_users_code(error):
            raise
        from mogp.report.terminal import print_text

        print_text(f"Error: {error}", stderr=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # spares the search for garbage at exit
