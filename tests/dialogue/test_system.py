"""Each rule of the tracker, the masks, the system's acts and the handcrafted policy."""

import numpy as np
import pytest

from mogp.core.errors import InputError
from mogp.dialogue.structs import new
from mogp.dialogue.system import beliefs
from mogp.dialogue.system.handcrafted import handcrafted_action
from mogp.dialogue.system.tracker import DISCOURSE, METHODS
from mogp.dialogue.task import DialogueTask
from tests.dialogue.stage import CAFES, CODED, TASK, Desk

THAI = "inform(area=north, food=thai, parking=dontcare)"
REQUESTS = {"request_area", "request_food", "request_parking"}


def after(*script, task=TASK):
    """A desk that has alternately heard an act (or scored acts) and taken an action."""
    desk = Desk(task)
    for step in script:
        if isinstance(step, list):
            desk.hears(*step)
        elif "(" in step:
            desk.hears(step)
        else:
            desk.does(step)
    return desk


def method(desk):
    return dict(zip(METHODS, desk.system.tracker.method.tolist(), strict=True))


def requested(desk):
    masses = desk.system.tracker.requested.tolist()
    return {slot: mass for slot, mass in zip(CODED.slots, masses, strict=False) if mass}


def test_the_focus_rule_by_hand():
    desk = after([("inform(food=thai)", 0.5)], "request_food")
    desk.hears(("inform(food=greek)", 0.4), ("inform(food=thai)", 0.2), ("ack()", 0.1))
    assert desk.belief() == {"food": pytest.approx({"greek": 0.4, "thai": 0.2 + 0.4 * 0.5})}
    assert desk.system.tracker.slots[1].none == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("action", "heard", "support"),
    [
        ("confirm_food", "affirm()", {"food": "thai"}),
        ("confirm_food", "affirm(area=north)", {"food": "thai", "area": "north"}),
        ("confirm_food", "affirm(food=greek)", {"food": "greek"}),
        ("confirm_food", "negate()", {}),
        ("confirm_food", "negate(food=greek)", {"food": "greek"}),
        ("confirm_food", "deny(food=thai, food=greek)", {"food": "greek"}),
        ("confirm_food", "deny(food=thai, food=dontcare)", {}),
        ("confirm_food", "deny(food=dontcare, food=greek)", {}),
        ("confirm_food", "deny(food=greek, food=greek)", {}),
        ("confirm_food", "deny(food=thai, area=north)", {}),
        ("confirm_food", "deny(food=thai)", {}),
        ("request_parking", "affirm()", {"parking": "1"}),
        ("request_parking", "negate()", {"parking": "0"}),
        ("request_area", "affirm()", {}),
        ("request_area", "inform(=dontcare)", {"area": "dontcare"}),
        ("select_area", "inform(=dontcare)", {}),
        ("request_area", "hello(area=west)", {"area": "west"}),
        ("request_area", "reqalts(area=west)", {"area": "west"}),
        ("request_area", "request(name=elm, phone)", {"name": "elm"}),
        ("request_area", "confirm(area=west)", {}),
        ("request_area", "inform(type=cafe, phone=111, area)", {}),
    ],
)
def test_what_an_act_supports(action, heard, support):
    desk = after([("inform(food=thai)", 0.5)], action, heard)
    expected = {"food": {"thai": 0.5}} | {slot: {value: 1.0} for slot, value in support.items()}
    assert desk.belief() == expected


@pytest.mark.parametrize(
    ("action", "heard", "label"),
    [
        ("request_area", "reqalts(name=ash)", "byalternatives"),
        ("request_area", "bye()", "finished"),
        ("request_area", "inform(name=ash, area=west)", "byname"),
        ("request_area", "request(area=west, phone)", "byconstraints"),
        ("request_area", "request(phone)", "byname"),
        ("request_area", "confirm(area=west)", "byname"),
        ("request_area", "inform(type=cafe)", "none"),
        ("select_area", "inform(=dontcare)", "byconstraints"),
        ("confirm_area", "affirm()", "byconstraints"),
        ("confirm_area", "affirm(type=cafe)", "none"),
    ],
)
def test_method_labels(action, heard, label):
    labels = {name for name, mass in method(after("hello()", action, heard)).items() if mass}
    assert labels == {"none", label}


def test_the_method_keeps_its_none_undiscounted():
    desk = after([("inform(food=thai)", 0.75)])
    assert (method(desk)["none"], method(desk)["byconstraints"]) == pytest.approx((4 / 7, 3 / 7))
    desk.does("request_area")
    desk.hears(("reqalts()", 0.5))
    assert np.array(list(method(desk).values())) * 18 == pytest.approx([8, 3, 0, 0, 7])


def test_requests_add_up_to_one_and_are_reset_by_an_offer_that_states_them():
    desk = after(THAI, "inform", [("request(phone, name)", 0.6), ("confirm(area=west)", 0.3)])
    assert requested(desk) == {"phone": 0.6, "name": 0.6, "area": 0.3}
    desk.does("inform_byname")
    desk.hears(("request(area, area)", 0.4))
    assert requested(desk) == {"name": 0.6, "area": 1.0}


def test_discourse_has_no_memory():
    desk = after("thankyou()", "request_area", [("ack()", 0.6), ("inform(area=west)", 0.1)])
    masses = dict(zip(DISCOURSE, desk.system.tracker.discourse, strict=True))
    assert masses == pytest.approx(dict.fromkeys(DISCOURSE, 0) | {"ack": 0.6, "none": 0.4})
    assert desk.system.polite


def test_a_crowded_belief_gives_its_least_value_back_to_none():
    belief = new(beliefs.Belief)
    masses = np.arange(1, 18) / 153
    for value, mass in enumerate(masses):
        beliefs.add_mass(belief, value, mass)
    assert belief.entries["value"].tolist() == list(range(16, 0, -1))
    assert belief.none == masses[0]


@pytest.mark.parametrize(
    ("scored", "accepted"),
    [
        ([("inform(food=thai)", 0.49)], 0),  # none wins
        ([("inform(food=thai)", 0.4), ("inform(food=greek)", 0.3)], 1),
        ([("inform(parking=1)", 0.52)], 0),  # under 1 / 1.9
        ([("inform(parking=1)", 0.53)], 1),
    ],
)
def test_acceptance(scored, accepted):
    assert after(scored).system.accepted.count == accepted


@pytest.mark.parametrize(
    ("script", "more"),
    [
        (["hello()"], set()),
        (["inform(food=thai)"], {"confirm_food"}),
        (
            [[("inform(food=thai)", 0.6), ("inform(food=greek)", 0.1)]],
            {"confirm_food", "select_food"},
        ),
        (["inform(food=french)"], {"confirm_food", "inform"}),
        (["request(phone)"], set()),
        (["inform(name=elm)"], {"inform_byname"}),
        (["hello()", "inform", "request(phone)"], {"inform_byname", "reqmore"}),
        (["reqalts()"], set()),
        (["hello()", "inform", "reqalts()"], {"inform_alternatives", "reqmore"}),
        (["hello()", "inform", "reqalts()", "inform_alternatives", "ack()"], {"reqmore"}),
        (
            ["hello()", "inform", "reqalts()", "reqmore", "ack()"],
            {"inform_alternatives", "reqmore"},
        ),
        (["inform(food=thai)", "request_area", "bye()"], {"confirm_food", "bye"}),
    ],
)
def test_masks(script, more):
    assert after(*script).allowed == REQUESTS | more


def test_rows_that_differ_only_where_the_user_does_not_care_are_not_discriminable():
    assert "inform" not in after("inform(area=north, food=thai)").allowed
    assert "inform" in after(THAI).allowed


def test_masks_off_and_hang_up():
    everything = set(TASK.spec.actions) - {"repeat", "restart"}
    assert after("hello()", task=DialogueTask(CAFES, "env4")).allowed == everything
    unmasked = DialogueTask(CAFES, "env4", hang_up=False)
    assert after("hello()", task=unmasked).allowed == everything - {"bye"}


@pytest.mark.parametrize(
    ("script", "action", "sent"),
    [
        (["hello()"], "confirm_area", "confirm(area=north)"),
        (["inform(area=west)"], "select_area", "select(area=west, area=north)"),
        (
            [[("inform(area=dontcare)", 0.3), ("inform(area=west)", 0.3)]],
            "select_area",
            "select(area=west, area=dontcare)",
        ),
        ([THAI], "inform", "inform(name=ash, area=north, food=thai, parking=1)"),
        (["inform(food=greek, parking=dontcare)"], "inform", "inform(name=dogwood, food=greek)"),
        (["inform(food=french, area=dontcare)"], "inform", "inform(name=none, food=french)"),
        (["inform(food=french)"], "inform_alternatives", "inform(name=none, food=french)"),
        (
            [THAI, "inform", "reqalts()", "inform_alternatives", "ack()"],
            "inform",
            "inform(name=birch, area=north, food=thai, parking=0)",
        ),
        (
            [THAI, "inform", "reqalts()", "inform_alternatives", "reqalts()"],
            "inform_alternatives",
            "inform(name=none, area=north, food=thai, parking=dontcare, name!=ash, name!=birch)",
        ),
        ([THAI, "inform", "request(phone)"], "inform_byname", "inform(name=ash, phone=111)"),
        (
            [THAI, "inform", "request(name=elm, phone)"],
            "inform_byname",
            "inform(name=elm, phone=555)",
        ),
        (["request(name=fir, phone)"], "inform_byname", "inform(name=none)"),
        (["hello()", "request_food", "null()"], "repeat", "request(food)"),
    ],
)
def test_system_acts(script, action, sent):
    assert after(*script).does(action) == sent


def test_restart_forgets():
    desk = after(THAI, "inform", "ack()")
    assert desk.does("restart") == "hello()"
    assert (desk.hears("null()").belief(), desk.allowed) == ({}, REQUESTS)


def test_with_nothing_accepted_any_row_may_be_offered():
    def offer(seed):
        desk = Desk().hears("hello()")
        desk.system.stream[0] = seed
        return desk.does("inform")

    assert len(set(map(offer, range(40)))) == 5


@pytest.mark.parametrize(
    ("script", "action"),
    [
        (["hello()"], "request_area"),
        (["inform(area=north)"], "request_food"),
        ([[("inform(food=thai)", 0.7)]], "confirm_food"),
        ([[("inform(food=thai)", 0.5), ("inform(food=greek)", 0.4)]], "select_food"),
        ([THAI], "inform"),
        ([THAI, "inform", "thankyou()"], "reqmore"),
        ([THAI, "inform", "reqalts()"], "inform_alternatives"),
        ([THAI, "inform", "request(phone)"], "inform_byname"),
        (["request(phone)"], "request_area"),
        (["inform(name=fir)"], "request_area"),
        ([THAI, "inform", "bye()"], "bye"),
    ],
)
def test_handcrafted_rules(script, action):
    desk = after(*script)
    assert desk.actions[handcrafted_action(desk.system, CODED.database)] == action


def test_the_state_gives_the_kernel_of_the_papers_unit_length_blocks():
    def blocks(desk):
        system, tracker = desk.system, desk.system.tracker
        for slot in range(len(CODED.informable)):
            masses = sorted(desk.belief().get(CODED.slots[slot], {}).values(), reverse=True)
            yield [1 - sum(masses), *[*masses, 0, 0, 0][:3]]
        yield from (tracker.discourse, tracker.method)
        bits = [system.last_offer >= 0] * 2  # both scripts end on their only offer, or have none
        for found, splits in system.match_counts[:5].tolist():
            bits += [found == 0, found == 1, 2 <= found <= 4, found > 4, splits]
        yield from ([mass, 1 - mass] for mass in [*tracker.requested[:5], *bits])

    desks = (
        after([("inform(food=thai)", 0.6), ("inform(food=greek)", 0.3)]),
        after(THAI, "inform", [("request(phone)", 0.7), ("inform(area=west)", 0.1)]),
    )
    long = [np.concatenate([b / np.linalg.norm(b) for b in blocks(desk)]) for desk in desks]
    short = [desk.observation[slice(*TASK.spec.structure.state)] for desk in desks]
    assert np.inner(short, short) == pytest.approx(np.inner(long, long), rel=1e-6)


@pytest.mark.parametrize(
    "scored",
    [
        [],
        [("ack()", 0.1)] * 10,
        [("ack()", 0.7), ("hello()", 0.7)],
        [("ack()", float("nan"))],
        [("ack()", -0.1)],
        [("inform(food=thai)", 0.5), ("inform(food=pizza)", 0.5)],
    ],
)
def test_a_bad_list_is_refused_and_changes_nothing(scored):
    desk = Desk()
    with pytest.raises(InputError):
        desk.listen(scored)
    assert (desk.belief(), desk.system.turn) == ({}, 0)


def test_where_names_repeat_it_answers_for_the_entity_that_it_offered():
    desk = Desk().hears("inform(area=south, food=greek, parking=1)")
    assert desk.does("inform").startswith("inform(name=elm")
    assert desk.hears("request(phone)").does("inform_byname") == "inform(name=elm, phone=666)"
    desk.hears("inform(area=dontcare)").does("inform")  # both now match, and it keeps to its own
    assert desk.hears("request(phone)").does("inform_byname") == "inform(name=elm, phone=666)"
    desk.hears("inform(area=north)").does("inform")
    assert desk.hears("request(phone)").does("inform_byname") == "inform(name=elm, phone=555)"


def test_a_user_who_asks_for_another_type_of_entity_is_refused():
    assert Desk().hears("inform(type=Cafes, area=north)").belief() == {"area": {"north": 1}}
    with pytest.raises(InputError, match="no type 'hotel', only 'cafe'"):
        Desk().hears("inform(type=hotel, area=north)")
