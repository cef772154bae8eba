"""Each rule of the simulated user, with its probability set to 0 or 1."""

import numpy as np
import pytest

from mogp.dialogue import acts
from mogp.dialogue.domain import Domain
from mogp.dialogue.notation import format_items
from mogp.dialogue.settings import SETTINGS
from mogp.dialogue.task import DialogueTask
from mogp.dialogue.user import agenda
from mogp.dialogue.user.population import HABITS
from tests.dialogue.stage import CAFES, Caller

OFFER = "inform(name=ash, area=north, food=thai)"
NO_MORE = "inform(name=none, food=thai, name!=ash, name!=birch)"
PLANS = ("inform(type=cafe)", "inform(area=north)", "inform(food=thai)")


@pytest.mark.parametrize(
    ("state", "system", "reply"),
    [
        ({"plans": PLANS}, "hello()", "inform(type=cafe)"),
        ({"plans": PLANS, "greet": 1}, "hello()", "hello()"),
        (
            {"plans": PLANS, "greet": 1, "volunteer": 1},
            "hello()",
            "hello(type=cafe, area=north, food=thai)",
        ),
        ({"plans": PLANS}, "request(food)", "inform(food=thai)"),
        ({}, "request(food)", "inform(food=thai)"),
        ({"goal": "area=north", "off_topic": 1}, "request(food)", "inform(area=north)"),
        ({"vague": 1}, "request(parking)", "inform(=dontcare)"),
        ({}, "request(parking)", "inform(parking=dontcare)"),
        ({"omit_slot": 1}, "request(parking)", "inform(=dontcare)"),
        ({"asks": "name=ash, phone"}, "request(food)", "request(name=ash, phone)"),
        ({}, "select(food=greek, food=french)", "inform(food=thai)"),
        ({"omit_slot": 1}, "select(parking=0, parking=1)", "inform(=dontcare)"),
        ({}, "confirm(food=thai)", "affirm()"),
        ({}, "confirm(parking=dontcare)", "affirm()"),
        ({}, "confirm(parking=1)", "negate(parking=dontcare)"),
        ({"plans": PLANS[1:], "yes_and": 1}, "confirm(food=thai)", "affirm(area=north)"),
        ({}, "confirm(food=greek)", "inform(food=thai)"),
        ({}, "confirm(food=dontcare)", "inform(food=thai)"),
        ({"negate": 1}, "confirm(food=greek)", "negate(food=thai)"),
        ({"deny": 1}, "confirm(food=greek)", "deny(food=greek, food=thai)"),
        ({"goal": "food=thai", "swap": 1}, "confirm(food=greek)", "confirm(food=thai)"),
        ({"plans": PLANS[1:], "volunteer": 1}, "reqmore()", "inform(area=north)"),
        ({"plans": PLANS[1:], "yes_more": 1}, "reqmore()", "affirm(area=north)"),
        ({"asks": "name=ash", "no_thanks": 1}, "reqmore()", "negate()"),
        ({"asks": "name=ash"}, "reqmore()", "bye()"),
        ({"asks": "name=ash", "plans": PLANS}, "reqmore()", "inform(type=cafe)"),
        ({"asks": "name=ash, phone"}, "reqmore()", "request(phone)"),
        ({"bare_yes": 1}, "reqmore()", "affirm()"),
        ({"goal": "area=north, food=dontcare"}, "reqmore()", "inform(type=cafe, area=north)"),
        ({}, OFFER, "bye()"),
        ({"asks": "name, phone, parking"}, OFFER, "request(phone)"),
        ({"asks": "name, phone, parking", "ask_more": 1}, OFFER, "request(phone, parking)"),
        ({"asks": "name, phone", "add_name": 1}, OFFER, "request(phone, name=ash)"),
        ({"thank": 1}, OFFER, "thankyou()"),
        ({"acknowledge": 1}, OFFER, "ack()"),
        ({"asks": "name, phone", "plans": PLANS[1:], "defer": 1}, OFFER, "inform(area=north)"),
        ({"plans": PLANS[1:], "recast": 1}, OFFER, "confirm(area=north)"),
        ({"alternative": 1}, OFFER, "reqalts()"),
        ({"probe": 1}, OFFER, "bye()"),
        ({"probe": 1}, "inform(name=ash, area=north)", "confirm(food=thai)"),
        ({}, "inform(name=elm, area=north, food=greek)", "inform(food=thai)"),
        ({}, 'inform(name=ash, food="not available")', "inform(food=thai)"),
        ({"relax": 1}, "inform(name=none, food=thai)", "reqalts(food=dontcare)"),
        ({}, "inform(name=none, parking=1)", "reqalts(parking=dontcare)"),
        ({"goal": "parking=0"}, "inform(name=none, parking=0)", "reqalts(parking=1)"),
        ({"goal": "parking=0"}, "inform(name=none)", "reqalts(parking=1)"),
    ],
)
def test_reply(state, system, reply):
    assert Caller(**state).reply(system) == reply


def test_patience_falls_with_each_repeat_never_recovers_and_ends_in_bye():
    caller = Caller()
    for system in ["request(food)"] * 3 + ["request(area)"] * 2:
        assert caller.reply(system) != "bye()"
    assert caller.user.patience == 1
    assert caller.reply("request(area)") == "bye()"


def test_the_order_of_items_does_not_hide_a_repeat():
    caller = Caller()
    caller.reply("select(food=thai, food=greek)")
    caller.reply("select(food=greek, food=thai)")
    assert caller.user.patience == 3


def test_a_conflict_makes_an_impatient_user_quit_with_the_squared_probability():
    def quits(seed):
        caller = Caller(seed=seed)
        caller.user.patience = 2
        return caller.reply("confirm(food=greek)") == "bye()"

    assert np.mean([quits(seed) for seed in range(600)]) == pytest.approx(0.25, abs=0.06)


@pytest.mark.parametrize(
    ("state", "system", "goal"),
    [
        ({}, "request(parking)", "area=north, food=thai, parking=dontcare"),
        ({}, "select(parking=0, parking=1)", "area=north, food=thai, parking=dontcare"),
        ({"vague": 1}, "request(parking)", "area=north, food=thai"),
        ({}, "confirm(parking=1)", "area=north, food=thai"),
        ({"relax": 1}, "inform(name=none, food=thai)", "area=north, food=dontcare"),
        ({}, NO_MORE, "area=dontcare, food=thai"),
    ],
)
def test_goal_afterwards(state, system, goal):
    caller = Caller(**state)
    caller.reply(system)
    assert caller.goal == goal


def test_saying_a_slot_takes_it_off_the_agenda():
    caller = Caller(plans=PLANS)
    caller.reply("confirm(food=greek)")
    assert caller.plans == ["inform(type=cafe)", "inform(area=north)", "bye()"]


def test_an_off_topic_answer_may_be_a_name():
    replies = {
        Caller("area=north", off_topic=1, seed=seed)
        .with_names(rejected="elm")
        .reply("request(food)")
        for seed in range(20)
    }
    assert replies == {"inform(area=north)", "inform(name=elm)"}


def test_only_the_first_fitting_offer_can_be_turned_down():
    caller = Caller(alternative=1)
    assert (caller.reply(OFFER), caller.names) == ("reqalts()", (None, "ash"))
    assert caller.reply("inform(name=ash, food=thai)") == "reqalts()"
    assert caller.reply("inform(name=birch, food=thai)") == "bye()"
    assert caller.names == ("birch", "ash")
    assert caller.succeeded


def test_an_accepted_name_is_defended_only_when_details_are_given():
    caller = Caller(deny=1).with_names(accepted="ash")
    assert caller.reply("inform(name=birch, phone=222)") == "deny(name=birch, name=ash)"
    caller.reply("inform(name=birch, area=north)")
    assert caller.names == ("birch", None)


def test_another_name_or_a_conflict_reopens_the_requests():
    for system in ("inform(name=birch, food=thai)", "confirm(food=greek)"):
        caller = Caller(asks="name=ash, phone=111", thank=1)
        caller.reply(system)
        assert caller.requests.endswith(", phone")


def test_probing_records_the_offer_as_answered_requests():
    caller = Caller(probe=1)
    caller.reply("inform(name=ash, area=north)")
    assert caller.requests == "name=ash, area=north"


def test_an_unannounced_change_rejects_the_offer_or_asks_for_the_slot():
    relaxed = Caller("parking=1", change=1, relax=1)
    assert relaxed.reply("inform(name=ash, parking=1)") == "reqalts()"
    assert (relaxed.goal, relaxed.names) == ("parking=dontcare", (None, "ash"))
    changed = Caller("parking=1", change=1)
    assert changed.reply("inform(name=ash, parking=1)") == "reqalts()"
    assert (changed.goal, changed.requests) == ("parking=0", "name, parking")
    announced = Caller("parking=1", change=1, announce=1)
    assert announced.reply("inform(name=ash, parking=1)") == "reqalts(parking=0)"


def test_a_changed_constraint_never_returns_to_a_used_value():
    caller, seen = Caller("food=thai"), []
    for _ in range(4):
        seen.append(caller.reply(f"inform(name=none, {caller.goal})"))
    assert set(seen[:3]) == {f"reqalts(food={food})" for food in ("greek", "french", "polish")}
    assert seen[3] == "reqalts(food=dontcare)"


def test_no_more_settles_on_the_accepted_name_and_clears_the_rejected_one():
    caller = Caller(asks="name, phone", plans=PLANS[1:2]).with_names("birch", "ash")
    assert caller.reply(NO_MORE) == "request(name=birch, phone)"
    assert (caller.names, caller.plans) == (("birch", None), ["bye()"])


def test_no_more_never_settles_on_the_rejected_name():
    callers = [Caller(seed=seed).with_names(rejected="ash") for seed in range(60)]
    for caller in callers:
        caller.reply(NO_MORE)
    held = {caller.requests.removeprefix("name=") for caller in callers}
    assert held == set(CAFES.values["name"]) - {"ash"}


@pytest.mark.parametrize(
    ("goal", "asks", "names", "success"),
    [
        ("area=north, food=dontcare", "name=ash, phone=666", {}, True),
        ("area=north", "name=ash, phone", {}, False),
        ("area=south", "name=ash", {}, False),
        ("area=south", "name=elm", {}, True),  # the second row of that name
        ("parking=0", "name=dogwood", {}, False),  # not available
        ("area=dontcare", "name=fir", {}, False),  # listed, but in no row
        ("area=north", "name=ash", {"rejected": "ash"}, False),
        ("area=north", "name=ash", {"accepted": "birch"}, False),
    ],
)
def test_success(goal, asks, names, success):
    assert Caller(goal, asks).with_names(**names).succeeded == success


def test_a_full_agenda_forgets_its_oldest_act_and_keeps_bye():
    caller = Caller(plans=["ack()"])
    for _ in range(agenda.MAX_AGENDA):
        agenda.push(caller.user.agenda, acts.HELLO)
    assert caller.plans == ["hello()"] * (agenda.MAX_AGENDA - 1) + ["bye()"]


def new_users(domain, count=300, **options):
    task = DialogueTask(domain, **options)
    envs = task.make_envs(count, seed=0)
    envs.reset(seed=0)
    return task.coded, envs.batch.dialogues["user"]


def matching_rows(domain, coded, user):
    constraints = [
        item.split("=") for item in format_items(coded, user.goal.constraints).split(", ")
    ]
    rows = [dict(zip(domain.slots, row, strict=True)) for row in domain.rows]
    return sum(all(value in ("dontcare", row[slot]) for slot, value in constraints) for row in rows)


def test_goals_have_three_slots_two_or_three_matches_and_up_to_two_extra_requests():
    coded, users = new_users(CAFES)
    assert {user.goal.constraints.count for user in users} == {3}
    assert {matching_rows(CAFES, coded, user) for user in users} == {2, 3}
    assert {format_items(coded, user.goal.requests) for user in users} == {"name", "name, phone"}
    assert {user.initial_patience for user in users} == {4, 5}


def test_where_no_goal_has_two_or_three_matches_it_is_one_entitys_own_values():
    names = tuple("abcde")
    rows = tuple((name, name * 2) for name in names)
    values = {"name": names, "code": tuple(code for _, code in rows)}
    unique = Domain("Unique", "synthetic", "thing", ("name", "code"), ("code",), values, rows)
    coded, users = new_users(unique, 50)
    assert {matching_rows(unique, coded, user) for user in users} == {1}
    assert len({format_items(coded, user.goal.constraints) for user in users}) == 5


@pytest.mark.parametrize("setting", ["env3", "env5"])
def test_each_habit_fills_its_range(setting):
    _, users = new_users(CAFES, setting=setting)
    for name in HABITS:
        drawn, ends = users["habits"][name], getattr(SETTINGS[setting].user, name)
        assert (drawn.min(), drawn.max()) == pytest.approx(ends, abs=0.02)
