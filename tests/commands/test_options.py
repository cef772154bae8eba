import inspect
from dataclasses import dataclass, field
from typing import Annotated

import pytest
import typer
from typer import Argument, Option
from typer.testing import CliRunner

from mogp.commands.options import OnCommandLine, command, keywords, library_call


@dataclass(frozen=True, kw_only=True)
class Shared:
    seed: Annotated[int, Option()] = 0


@dataclass(frozen=True, kw_only=True)
class Options(Shared):
    name: Annotated[str, Argument()] = field(kw_only=False)
    sizes: Annotated["list[int]", Option(), OnCommandLine(str, lambda text: [*map(int, text)])] = ()
    hook: object = None


def test_the_call_takes_the_fields_with_their_defaults():
    @library_call(Options)
    def run(options) -> Options:
        return options

    assert run("a", seed=2) == Options("a", seed=2)
    assert str(inspect.signature(run)).startswith(
        "(name: str, *, sizes: 'list[int]' = (), hook: object = None, seed: int = 0)"
    )
    with pytest.raises(TypeError, match=r"^run\(\) got an unexpected keyword argument 'sed'"):
        run("a", sed=2)


def test_positional_fields_keep_the_order_of_the_record():
    @dataclass(frozen=True)
    class More(Options):
        size: int

    assert library_call(More)(lambda options: options)("a", size=2) == More("a", 2)


def test_the_command_has_a_flag_for_each_described_field():
    seen, app = [], typer.Typer()

    @app.command()
    @command(Options)
    def run(options, loud: bool = False):
        seen.append((options, loud))

    for words in (["a"], ["b", "--sizes", "12", "--seed", "3", "--loud"]):
        assert CliRunner().invoke(app, words).exit_code == 0
    assert seen == [(Options("a"), False), (Options("b", sizes=[1, 2], seed=3), True)]
    assert CliRunner().invoke(app, ["a", "--hook", "x"]).exit_code == 2


def test_keywords_can_be_limited_to_a_base_class_or_to_the_rest():
    options = Options("a", seed=2)
    assert keywords(options, of=Shared) == {"seed": 2}
    assert keywords(options, but=Shared) == {"name": "a", "sizes": (), "hook": None}
