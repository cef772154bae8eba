import random

import pytest

from mogp.core.acts import Act, Item, format_acts, parse_acts
from mogp.core.errors import InputError


@pytest.mark.parametrize(
    ("text", "acts"),
    [
        (" ; ", ""),
        ("Inform(Area = North, food)|bye", "inform(area=north, food); bye()"),
        ('inform(name="a (b), c") yes', 'inform(name="a (b), c"); affirm()'),
        ("expl-conf(price  range);", 'confirm("price range")'),
        ("inform(name=none,name != ash)", "inform(name=none, name!=ash)"),
        ("inform(name=wren (old), a='b')", 'inform(name="wren (old)", a=b)'),
        ("inform(name=ha :))", 'inform(name="ha :)")'),
        ("inform(=dontcare), request(phone=?)", "inform(=dontcare); request(phone)"),
        (r'inform(a=b=c, d="c:\q\")', r'inform(a="b=c", d="c:\\q\\")'),
    ],
)
def test_acts_as_people_write_them(text, acts):
    assert format_acts(parse_acts(text)) == acts


@pytest.mark.parametrize("text", ["bye(", 'inform(a="b)', "inform(a; bye()", "Which area?"])
def test_what_is_no_act_is_refused(text):
    with pytest.raises(InputError, match="cannot read the acts"):
        parse_acts(text)


def test_any_value_survives_writing_and_reading():
    rng = random.Random(0)
    for _ in range(500):
        slot, value = ("".join(rng.choices("a(),;=!\"'\\é", k=4)) for _ in range(2))
        acts = (Act("inform", (Item(slot, value, rng.random() < 0.5), Item(slot))), Act("bye"))
        assert parse_acts(format_acts(acts)) == acts


def test_both_ways_of_finding_nothing():
    acts = parse_acts("inform(name=none, a=b); nooffer; inform(name=ash); inform(name!=none)")
    assert [act.finds_nothing for act in acts] == [True, True, False, False]
