"""The error channel: its confusions, and the statistics of its lists."""

import functools
from collections import Counter

import numpy as np
import pytest

from mogp.dialogue import acts
from mogp.dialogue.channel.confusions import build_confusions, confuse
from mogp.dialogue.channel.errors import corrupt
from mogp.dialogue.domain_files import load_domain
from mogp.dialogue.notation import format_act
from mogp.dialogue.settings import Errors
from mogp.dialogue.task import DialogueTask
from tests.dialogue.stage import CODED, SCHEMA, act

RESTAURANTS = load_domain("CamRestaurants")


@functools.cache
def levenshtein(a, b):
    if not a or not b:
        return len(a + b)
    replaced = levenshtein(a[1:], b[1:]) + (a[0] != b[0])
    return min(replaced, levenshtein(a[1:], b) + 1, levenshtein(a, b[1:]) + 1)


def confusions_of_food(position, seed, draws):
    coded, stream = DialogueTask(RESTAURANTS).coded, np.zeros(1, np.uint64)
    confusions, slot = build_confusions(coded, seed), coded.slots.index("food")
    with np.errstate(over="ignore"):  # uncompiled, NumPy remarks on the keys' wrapping
        drawn = Counter(confuse(confusions, slot, position, stream) for _ in range(draws))
    words = ("dontcare", *coded.values[slot])
    return drawn, [levenshtein(words[position], word) for word in words]


@pytest.mark.parametrize("position", [0, 7, 40])
def test_a_word_is_confused_with_its_six_nearest_by_smoothed_inverse_distance(position):
    drawn, distances = confusions_of_food(position, seed=0, draws=4000)
    assert sorted(distances[at] for at in drawn) == sorted(distances)[1:7]
    closeness = np.array([1 / distances[at] for at in drawn])
    expected = (closeness / closeness.sum() + 0.15) / 1.9
    assert np.array(list(drawn.values())) / 4000 == pytest.approx(expected, abs=0.025)


def test_the_seed_breaks_ties_between_neighbours():
    sets = [frozenset(confusions_of_food(7, seed, 100)[0]) for seed in (0, 0, 1, 2, 3)]
    assert sets[0] == sets[1]
    assert len(set(sets)) > 1


def corruptions(text, count=1000):
    confusions, stream = build_confusions(CODED, 0), np.zeros(1, np.uint64)
    for _ in range(count):
        record = act(text)
        with np.errstate(over="ignore"):
            corrupt(record, np.array(Errors().weights), confusions, SCHEMA, stream)
        yield format_act(CODED, record)


def test_a_corruption_changes_the_kind_the_slots_or_a_value():
    changed = Counter(
        "value" if text.startswith("inform(food=") else "slots" if "inform(" in text else "kind"
        for text in corruptions("inform(food=thai)")
    )
    assert changed == pytest.approx({"kind": 200, "slots": 300, "value": 500}, abs=45)


def test_acts_without_slots_can_only_change_kind_and_the_type_shields_later_slots():
    assert not any(text.startswith("inform") for text in corruptions("inform(=dontcare)", 100))
    informs = [
        text for text in corruptions("inform(type=cafe, food=thai)", 200) if "inform" in text
    ]
    assert all(text.startswith("inform(type=cafe, food=") for text in informs)


def first_turns(**options):
    envs = DialogueTask(RESTAURANTS, **options).make_envs(1500, seed=0)
    envs.reset(seed=0)
    for dialogue in envs.batch.dialogues:
        heard = dialogue.heard.acts[: dialogue.heard.count]
        ranks = [rank for rank, each in enumerate(heard) if acts.same(each, dialogue.said)]
        yield ranks, heard["kind"].tolist(), dialogue.heard.scores[: len(heard)]


def test_a_perfect_channel_delivers_the_true_act_alone():
    assert {(*ranks, *scores) for ranks, _, scores in first_turns(setting="env1")} == {(0, 1.0)}


@pytest.mark.parametrize(
    ("options", "rate", "absent"),
    [({}, 0.15, 0.58), ({"setting": "env1", "error_rate": 0.5}, 0.5, 0.58)],
)
def test_list_statistics(options, rate, absent):
    turns = list(first_turns(**options))
    wrong = [ranks for ranks, _, _ in turns if ranks != [0]]
    assert len(wrong) / len(turns) == pytest.approx(rate, abs=0.035)
    assert wrong.count([]) / len(wrong) == pytest.approx(absent, abs=0.08)
    right = [scores[0] for ranks, _, scores in turns if ranks == [0]]
    assert np.mean(right) == pytest.approx(0.75, abs=0.015)
    for ranks, kinds, scores in turns:
        assert (kinds.count(acts.NULL), kinds.count(acts.BYE)) == (1, 0)
        assert len(ranks) <= 1
        assert scores.sum() == pytest.approx(1)
