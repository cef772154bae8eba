"""A program written against release 52fa883 keeps working. Later releases may only add."""

import json

import pytest

import mogp
from tests.release import program
from tests.release import questions as ask

RELEASED = json.loads((ask.STORED / "interface.json").read_text())


def test_every_name_and_flag_is_still_there():
    assert set(RELEASED["names"]) <= set(mogp.__all__)
    assert set(RELEASED["flags"]) <= set(ask.flags())


def test_every_call_still_fits():
    def by_position(parameters):
        return [name for name, each in parameters.items() if each["kind"] != "KEYWORD_ONLY"]

    def required(parameters):
        return {name for name, each in parameters.items() if each["required"]}

    today = ask.signatures(RELEASED["signatures"])
    for name, then in RELEASED["signatures"].items():
        assert set(then) <= set(today[name]), name
        assert by_position(then) == by_position(today[name])[: len(by_position(then))], name
        assert required(today[name]) <= required(then), name


@pytest.mark.parametrize("part", program.PARTS, ids=lambda part: part.__name__)
def test_the_program_runs_and_finds_every_field(part, tmp_path):
    result = part(tmp_path)
    assert [name for name in RELEASED["fields"][part.__name__] if not has(result, name)] == []


def has(value, dotted):
    """Whether a program can follow these attributes. A part may be absent, as it always could."""
    if not dotted or value is None:
        return True
    if isinstance(value, list | tuple | dict):
        return all(has(each, dotted) for each in (value.values() if type(value) is dict else value))
    name, dot, rest = dotted[1:].partition(".")
    return hasattr(value, name) and has(getattr(value, name), dot + rest)
