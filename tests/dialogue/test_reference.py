"""The simulator against figures and dialogues recorded on PyDial."""

import json

import numpy as np
import pytest

from mogp.core.policy import act_randomly
from mogp.dialogue import acts
from mogp.dialogue.domain_files import load_domain
from mogp.dialogue.notation import parse_act
from mogp.dialogue.structs import new
from mogp.dialogue.system.actions import send
from mogp.dialogue.system.handcrafted import handcrafted_action
from mogp.dialogue.system.tracker import DISCOURSE, METHODS
from mogp.dialogue.task import DialogueTask
from mogp.learners.loop import evaluate
from tests.dialogue.stage import Desk

ROUNDING = 2e-5  # the traces keep six decimals, and their errors add up over a dialogue


def real_task(data_dir, name, setting="env3"):
    domain = load_domain(data_dir / "pydial-domains" / f"{name}-rules.json")
    return DialogueTask(domain, setting, hang_up=False)


def test_fixed_policies_match_all_18_settings(data_dir):
    reference = json.loads((data_dir / "pydial-reference.json").read_text())["fixed_policies"]
    gaps = []
    for setting, policies in reference.items():
        for policy, domains in policies.items():
            for name, recorded in domains.items():
                task = real_task(data_dir, name, setting)
                actor = act_randomly if policy == "random" else task.handcrafted
                runs = [
                    evaluate(task, actor, np.ones((1, 2)), seed=seed, episodes=1000, gamma=1).totals
                    for seed in range(5)
                ]
                success, turns = np.mean(runs, axis=(0, 1, 2)) / [0.4, -2]
                gaps.append(abs(success - recorded["success_pct"]["mean"]))
                where = (setting, policy, name)
                assert gaps[-1] <= 3 * np.hypot(recorded["success_pct"]["se"], 2), where
                slack = 1.2 if policy == "random" else 0.7
                assert abs(turns - recorded["turns"]["mean"]) <= slack, where
    assert len(gaps) == 18
    assert np.mean(gaps) <= 2.5


def assert_masses(ours, recorded):
    for label in ours.keys() | recorded.keys():
        assert ours.get(label, 0) == pytest.approx(recorded.get(label, 0), abs=ROUNDING), label


def assert_tracked(desk, coded, turn):
    tracker, belief = desk.system.tracker, desk.belief()
    assert belief.keys() == turn["belief_top3"].keys()
    for slot, recorded in turn["belief_top3"].items():
        ours = belief[slot] | {"<none>": tracker.slots[coded.slots.index(slot)].none}
        assert_masses({value: ours.get(value, 0) for value, _ in recorded}, dict(recorded))
    assert_masses(dict(zip(METHODS, tracker.method, strict=True)), turn["method"])
    assert_masses(dict(zip(coded.slots, tracker.requested, strict=False)), turn["requested"])
    discourse = dict(zip(DISCOURSE, tracker.discourse, strict=True))
    assert_masses({label: discourse[label] for label in turn["discourse"]}, turn["discourse"])


def match_bits(system):
    match_counts = system.match_counts[:5].tolist()
    bits = [(n == 0, n == 1, 2 <= n <= 4, n > 4, splits) for n, splits in match_counts]
    return "".join(str(int(bit)) for five in bits for bit in five)


def has_tie(desk, coded):
    tops = [
        round(max(desk.belief()[coded.slots[slot]].values()), 5)
        for slot in desk.system.accepted.items["slot"][: desk.system.accepted.count]
    ]
    return len(set(tops)) < len(tops)


@pytest.mark.parametrize("index", range(30))
def test_replaying_a_trace_gives_its_beliefs_masks_and_handcrafted_choices(data_dir, index):
    trace = json.loads((data_dir / "pydial-traces.jsonl").read_text().splitlines()[index])
    task = real_task(data_dir, trace["domain"])
    coded, desk, reply = task.coded, Desk(task), new(acts.CodedAct)
    for turn in trace["turns"][:25]:
        desk.hears(*map(tuple, turn["nbest"]))
        assert_tracked(desk, coded, turn)
        assert desk.allowed == set(turn["allowed"])
        assert has_tie(desk, coded) or match_bits(desk.system) == turn["match_bits"]
        if turn["user_act"] == "bye()":
            break
        action = desk.actions.index(turn["summary_action"])
        if trace["policy"] == "handcrafted":
            assert handcrafted_action(desk.system, coded.database) == action
        parse_act(coded, turn["system_act"].replace('=""', "=not available"), reply)
        send(desk.system, coded.database.schema, action, reply)
