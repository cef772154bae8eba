"""Information states, scores and simulated calls."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from mogp.core.acts import parse_acts
from mogp.corpora.corpus import (
    REWARD_WEIGHTS,
    Corpus,
    LoggedDialogue,
    LoggedTurn,
    reward_weights,
)
from mogp.learners.hybrid.cross_validation import hold_out, split_folds
from mogp.learners.hybrid.dialogues.annotation import annotate, track, until_first_offer
from mogp.learners.hybrid.dialogues.dataset import DialogueDataset
from mogp.learners.hybrid.dialogues.moves import OFFER, Move, holds_turn, utterances
from mogp.learners.hybrid.dialogues.simulation import CallRules, score_states, simulate
from mogp.learners.hybrid.dialogues.states import FeatureSet, States, StateTracker
from mogp.learners.hybrid.dialogues.users import LogLinearUser, NgramUser, Prompt
from mogp.learners.hybrid.models.combination import IMITATION, SUPERVISED, Choices, LinearPolicy


def turns(text):
    """`S acts / U acts / ...`"""
    speakers = {"S": "system", "U": "user"}
    return tuple(LoggedTurn(speakers[part[0]], parse_acts(part[1:])) for part in text.split(" / "))


def last_state(text, holds_turn=True):
    script = list(utterances(turns(text), holds_turn))
    moves = sorted({each.move for each in script})
    tracker = StateTracker(FeatureSet.of(dict.fromkeys(moves, 5)), moves)
    states = track(tracker, [script])
    return states, {
        name for name, x in zip(tracker.layout.names, states.vectors[0], strict=True) if x
    }


@pytest.mark.parametrize(
    ("rest", "filled", "confirmed"),
    [
        ("S confirm(a) / U affirm", "ab", "a"),
        ("S confirm(a) / U", "ab", ""),
        ("S confirm(a) / U negate", "b", ""),
        ("S confirm(a, b) / U negate; inform(a)", "ab", ""),
        ("S impl-conf(a) / S request(c) / U inform(c)", "abc", "a"),
        ("S impl-conf(a) / U inform(a)", "ab", ""),
        ("S confirm(a) / U affirm / S request(a) / U inform(a)", "ab", ""),
        ("S confirm(c) / U affirm", "ab", ""),
        ("S confirm(a) / U / S request(c) / U affirm", "ab", ""),
    ],
)
def test_filling_and_confirming(rest, filled, confirmed):
    _, present = last_state(f"S hello / U inform(a=1, b=2) / {rest}")
    assert "".join(slot for slot in "abc" if f"Filled {slot}" in present) == filled
    assert "".join(slot for slot in "abc" if f"Confirmed {slot}" in present) == confirmed


def test_the_papers_best_dialogue_scores_197():
    states, _ = last_state(
        "S request(trip) / U inform(a, b, c, d) / S confirm(a, b, c, d) / U yes / S offer / U yes"
    )
    scores = score_states(states, np.array([1, 1, 1, 1, 0], bool), has_offers=True)
    expected = {"slot_score": 197, "no_confirmation": 97, "filled": 100, "confirmed": 100}
    assert {name: values.item() for name, values in scores.items()} == {
        **expected,
        "length": -3,
        "task_score": 97,
    }


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("S canthelp(food) / U bye", -1),
        ("S inform(name=none, food=thai) / U bye", -1),
        ("S inform(name=ash, food=thai) / U bye", 99),
        ("S offer(name) / U request(phone)", -1),
        ("S offer(name) / U request(phone) / S inform(phone) / U bye", 98),
    ],
)
def test_the_task_score_needs_a_match_and_every_answer(text, score):
    states, _ = last_state(text, holds_turn=False)
    slots = np.ones(states["Filled"].shape[1], bool)
    assert score_states(states, slots, has_offers=True)["task_score"].item() == score


def test_canthelp_and_offer_are_one_decision():
    failed = list(utterances(turns("S canthelp(food) / U reqalts"), False))
    found = list(utterances(turns("S offer(name); inform(food) / U reqalts"), False))
    assert failed[0] == found[0]
    assert str(failed[1].move) == "no_match; reqalts"


@pytest.mark.parametrize(
    ("text", "moves"),
    [
        ("S inform(name=none, name!=ash, a=1) / U bye", "inform(a); offer / bye; no_match"),
        ("S request(a) / U inform(=dontcare)", "request(a) / inform(a)"),
        ("S select(a=1, a=2) / U inform(=dontcare)", "select(a) / inform(a)"),
        ("S expl-conf(a=1) / U inform(=dontcare)", "confirm(a) / inform(a)"),
        ("S offer; inform(a=1) / U inform(=dontcare)", "inform(a); offer / inform"),
        ("S confirm(a=1) / U negate(a=2)", "confirm(a) / inform(a); negate"),
        ("S confirm(a=1) / U deny(a=1, a=2)", "confirm(a) / inform(a); negate(a)"),
        ("S hello / U request(name=elm, phone)", "hello / inform(name); request(phone)"),
    ],
)
def test_acts_mean_what_they_do_to_the_simulators_tracker(text, moves):
    assert " / ".join(str(each.move) for each in utterances(turns(text), False)) == moves


def test_lists_give_their_members_and_the_whole_and_histories_keep_members():
    _, present = last_state("S request(a) / U negate; inform(b)")
    assert {
        "Last Speaker:user",
        "Last user SpeechAct:negate",
        "Last user SpeechAct:[inform, negate]",
        "Last user SpeechAct-Task:inform(b)",
        "Hist system SpeechAct-Task:request(a)",
    } <= present
    assert "Last Speaker:system" not in present


@pytest.mark.parametrize(("count", "kept"), [(4, False), (5, True)])
def test_features_need_five_occurrences(count, kept):
    rare = [LoggedDialogue("", "", turns("S hello / U rare / S hello / U bye"), {})] * count
    common = [LoggedDialogue("", "", turns("S hello / U bye"), {})] * 9
    annotated = annotate(Corpus("", rare + common))
    names = np.array(annotated.tracker.layout.names)[annotated.kept]
    assert ("Last user SpeechAct:rare" in names) == kept


def test_the_questionnaire_reward():
    outcomes = [dict.fromkeys(REWARD_WEIGHTS, 1.0), {"success": 0.0, "task_ease": 0.5}]
    corpus = Corpus("", [LoggedDialogue("", "", (), outcome) for outcome in outcomes])
    assert corpus.final_rewards(REWARD_WEIGHTS).tolist() == [332, 332 - 100 - 18]
    assert corpus.final_rewards(reward_weights({"success": 0})).tolist() == [232, 214]


@pytest.fixture(scope="module")
def dataset(flights):
    return DialogueDataset(Corpus("part", flights.dialogues[::4]), REWARD_WEIGHTS, "slots")


def test_flights_is_in_the_papers_image(flights):
    assert (len(flights.dialogues), flights.synthetic, holds_turn(flights)) == (1680, True, True)
    successes = Counter(d.system for d in flights.dialogues if d.outcome["success"])
    assert len(successes) == 8
    assert max(successes.values()) > 1.5 * min(successes.values())


@pytest.mark.parametrize("folds", [2, 5])
def test_folds_share_no_user_and_test_every_dialogue_once(dataset, folds):
    parts = list(split_folds(dataset, folds, np.random.default_rng(0)))
    assert sorted(np.concatenate([split.test for split in parts])) == list(range(420))
    for split in parts:
        users = [set(dataset.logged.users[part]) for part in split]
        assert sum(map(len, users)) == len(set.union(*users)) == 240


def test_dialogues_are_cut_after_the_reply_to_the_first_offer():
    text = "S hello / U inform(a) / S offer / S request(b) / U negate / S offer / U yes"
    script = list(utterances(turns(text), False))
    assert until_first_offer(script) == script[:5]


@pytest.mark.parametrize(
    ("action", "states", "cost"),
    [("apology(misheard)", 100, 91), ("offer", 11, 10), ("end_dialogue", 1, 0)],
)
def test_the_rules_that_release_the_turn_and_close_the_call(dataset, action, states, cost):
    corpus = dataset.annotated
    names = [str(corpus.tracker.moves[move]) for move in corpus.actions]

    def always(vectors, masks):
        return Choices(
            np.full(len(vectors), names.index(action)), *np.zeros((2, len(vectors)), bool)
        )

    class Patient(NgramUser):
        def reply(self, prompt):
            return super().reply(prompt)._replace(hang_up=np.zeros(len(prompt.rows), bool))

    ended = simulate(
        corpus, CallRules(True, 0), always, Patient(corpus, np.arange(99)), 5, 0
    ).states
    assert (set(ended.number), set(ended.cost)) == ({states}, {cost})


@pytest.mark.parametrize("kind", ["log-linear", "n-gram"])
def test_learned_users_answer_as_often_as_logged_ones(kind):
    texts = ["S offer / U affirm"] * 3 + ["S offer / U negate"] + ["S request(a) / U inform(a)"] * 4
    corpus = annotate(Corpus("", [LoggedDialogue("", "", turns(text), {}) for text in texts] * 50))
    tracker, everyone, rng = corpus.tracker, np.arange(400), np.random.default_rng(0)
    user = NgramUser(corpus, everyone)
    if kind == "log-linear":
        user = LogLinearUser(corpus, everyone, everyone, rng)
    rows, offer = np.arange(2000), tracker.ids[Move("system", (OFFER,))]
    states = States(tracker, 2000)
    tracker.system_acts(states, rows, np.full(2000, offer))
    said = np.tile([offer, -1, -1], (2000, 1))
    replies = user.reply(Prompt(rows, states.vectors, said, rng.random((2000, 2))))
    heard = Counter(str(tracker.moves[move]) for move in replies.moves)
    assert [heard["affirm"], heard["negate"]] == pytest.approx([1500, 500], abs=100)
    assert replies.hang_up.all()


def test_the_state_at_the_first_offer_is_kept():
    dialogue = LoggedDialogue(
        "", "", turns("S offer / U reqalts / S offer / U reqalts / S offer / U bye"), {}
    )
    corpus = annotate(Corpus("", [dialogue] * 5))

    def offer(vectors, masks):
        return Choices(*np.zeros((3, len(vectors)), int))

    calls = simulate(corpus, CallRules(False, 0), offer, NgramUser(corpus, np.arange(5)), 20, 0)
    assert set(calls.at_offer.cost) == {1}
    assert calls.states.cost.min() > 1


def test_the_true_callers_judge_success_by_what_they_wanted(flights):
    dataset = DialogueDataset(
        Corpus("part", flights.dialogues[::4]), REWARD_WEIGHTS, "slots", true_callers=True
    )
    rng = np.random.default_rng(0)
    train, validation = hold_out(dataset, rng)
    policy = LinearPolicy(dataset.fit(train, validation, rng), SUPERVISED, dataset.mix)
    simulators = dataset.simulated_users(train, validation, rng).simulators
    learned, true = (simulators[name](policy, 300, 0) for name in ("log-linear", "true"))
    assert abs(learned.measures["slot_score"].mean() - true.measures["slot_score"].mean()) < 15
    succeeded = true.totals[:, 0] > 0
    assert 0.6 < succeeded.mean() < 1
    assert (true.measures["task_score"][succeeded] > 0).all()


def test_unrated_calls_are_not_taken_for_successes(flights):
    rng = np.random.default_rng(0)
    calls = [
        replace(call, outcome={"success": float(rng.random() < 0.6)} if at % 3 == 0 else {})
        for at, call in enumerate(flights.dialogues[::2])
    ]
    dataset = DialogueDataset(Corpus("rated", calls), REWARD_WEIGHTS)
    train, validation = hold_out(dataset, rng)
    policy = LinearPolicy(dataset.fit(train, validation, rng), IMITATION, dataset.mix)
    run = dataset.simulated_users(train, validation, rng).main(policy, 500, 0)
    completed = run.measures["task_score"] > 0
    assert (run.totals[completed, 0] > 0).mean() == pytest.approx(0.6, abs=0.1)  # imputed: 0.87
