"""A program written against an earlier release keeps working. Later releases may only add."""

import json
from types import SimpleNamespace

import pytest

import mogp
from tests.release import program
from tests.release import questions as ask
from tests.release.at_1165cc4 import program as second_program
from tests.release.at_1165cc4 import questions as second

RELEASED = {
    "52fa883": json.loads((ask.STORED / "interface.json").read_text()),
    "1165cc4": json.loads((second.STORED / "interface.json").read_text()),
}
PARTS = [("52fa883", part) for part in program.PARTS]
PARTS += [("1165cc4", part) for part in second_program.PARTS]
DROPPED = {".claims.verdict"}  # the changelog has the upgrade step


@pytest.mark.parametrize("release", RELEASED)
def test_every_name_and_flag_is_still_there(release):
    assert set(RELEASED[release]["names"]) <= set(mogp.__all__)
    assert set(RELEASED[release]["flags"]) <= set(ask.flags())


@pytest.mark.parametrize("release", RELEASED)
def test_every_call_still_fits(release):
    def by_position(parameters):
        return [name for name, each in parameters.items() if each["kind"] != "KEYWORD_ONLY"]

    def required(parameters):
        return {name for name, each in parameters.items() if each["required"]}

    today = ask.signatures(RELEASED[release]["signatures"])
    for name, then in RELEASED[release]["signatures"].items():
        assert set(then) <= set(today[name]), name
        assert by_position(then) == by_position(today[name])[: len(by_position(then))], name
        assert required(today[name]) <= required(then), name


@pytest.mark.parametrize(("release", "part"), PARTS, ids=[part.__name__ for _, part in PARTS])
def test_the_program_runs_and_finds_every_field(release, part, tmp_path):
    result, names = part(tmp_path), RELEASED[release]["fields"][part.__name__]
    assert [name for name in names if name not in DROPPED and not has(result, name)] == []


def test_a_field_under_a_part_that_is_absent_or_empty_counts_as_lost():
    result = SimpleNamespace(none=None, empty=(), some=[SimpleNamespace(field=None)])
    assert all(has(result, name) for name in (".none", ".empty", ".some.field"))
    assert not any(has(result, name) for name in (".none.field", ".empty.field", ".some.other"))


def has(value, dotted):
    """Whether a program can follow these attributes, through at least one item of a collection."""
    if not dotted:
        return True
    if isinstance(value, list | tuple | dict):
        return any(has(each, dotted) for each in (value.values() if type(value) is dict else value))
    name, dot, rest = dotted[1:].partition(".")
    return hasattr(value, name) and has(getattr(value, name), dot + rest)
