import contextlib
import os
import random

import pytest

from mogp.core.errors import InputError
from mogp.dialogue.notation import format_act
from tests.dialogue.stage import CODED, Desk, act

CLEAN = (
    "hello()",
    "inform(=dontcare, type=cafe)",
    'inform(name=none, name!=ash, parking="not available")',
    "request(name=elm, phone)",
    "deny(food=thai, food=dontcare)",
)


@pytest.mark.parametrize("text", CLEAN)
def test_acts_round_trip(text):
    assert format_act(CODED, act(text)) == text


@pytest.mark.parametrize(
    "typed",
    [
        'inform(food="thai",area="north")',
        "  Inform ( FOOD = Thai , area=north, ) ",
        "inform(food='thai', area=north)",
    ],
)
def test_acts_as_people_type_them(typed):
    assert format_act(CODED, act(typed)) == "inform(food=thai, area=north)"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("I want thai food", "is not an act"),
        ("infrom(food=thai)", "nearest are 'inform'"),
        ("inform(fod=thai)", "nearest are 'food'"),
        ("inform(food=tai)", "nearest are 'thai'"),
        ("inform(food!=thai)", "only name"),
        ('inform(food="thai)', "cannot read"),
        ("ack(); bye()", "is not an act"),
        (f"request({'phone,' * 33})", "at most 32 items"),
        ("a" * 10_001, "at most 10,000"),
    ],
)
def test_a_bad_act_names_its_fault(text, cause):
    with pytest.raises(InputError, match=cause):
        act(text)


def test_mutated_acts_are_tracked_or_refused():
    rng, desk, tracked = random.Random(0), Desk(), 0
    pieces = [*"(),=!\"'\\ \0\né", "none", "dontcare", "name", "type", "phone", "not available"]
    for _ in range(int(os.environ.get("MOGP_FUZZ", 2000))):
        text = rng.choice(CLEAN)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(["", *pieces]) + text[at + rng.randint(0, 4) :]
        with contextlib.suppress(InputError):
            desk.hears((text, 0.6)).does(rng.choice(desk.actions))
            tracked += 1
            assert all(sum(masses.values()) <= 1 + 1e-9 for masses in desk.belief().values())
    assert tracked > 20
