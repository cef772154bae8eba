"""Logged acts on our tracker and actions, and a hybrid policy in control of a dialogue task."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import mogp
from mogp.core.acts import parse_acts
from mogp.core.streams import Phase, episode_keys
from mogp.corpora.corpus import Corpus, Hypothesis, LoggedDialogue, LoggedTurn
from mogp.corpora.dialogue_logs import dialogue_line
from mogp.corpora.mapping.acts import UNMAPPED, ActMapper
from mogp.corpora.mapping.episodes import map_corpus
from mogp.dialogue.session import Session
from mogp.learners.hybrid.warm_start import read_warm_start
from mogp.learners.loop import record
from mogp.learners.registry import make_learner
from mogp.policies.hybrid_control import control
from mogp.tasks import resolve_task
from tests.learners.hybrid.test_states import turns

COUNT = 60


@pytest.fixture(scope="module")
def task():
    return resolve_task("CamRestaurants")


@pytest.fixture(scope="module")
def simulated(task):
    """The handcrafted policy's episodes, and the same dialogues as a log of acts."""
    envs = task.make_envs(COUNT, 0, record=True)
    keys, weights = episode_keys(0, Phase.TEST, 0, COUNT), np.full((COUNT, 2), 0.5)
    episodes, dialogues = record(envs, task.handcrafted, weights, keys), []
    for transcript in map(envs.transcript, range(COUNT)):
        logged = [LoggedTurn("system", parse_acts("hello()"))]
        for exchange in transcript.turns:
            best, *others = (Hypothesis(parse_acts(text), p) for text, p in exchange.heard)
            logged.append(LoggedTurn("user", *best, alternatives=tuple(others)))
            logged.append(LoggedTurn("system", parse_acts(exchange.system)))
        dialogues.append(LoggedDialogue("", "", tuple(logged), {"success": transcript.success}))
    return episodes, Corpus("simulated", dialogues)


@pytest.fixture(scope="module")
def log(simulated, tmp_path_factory):
    path = tmp_path_factory.mktemp("acts") / "calls.jsonl"
    path.write_text("".join(map(dialogue_line, simulated[1].dialogues)))
    return path


@pytest.fixture(scope="module")
def policy(log):
    return mogp.hybrid(log, calls=100, folds=2, progress=False).policy


@pytest.mark.parametrize(
    ("logged", "ours"),
    [
        ("thankyou; bye", "bye(thankyou)"),
        ("inform(area=north); reqalts", "reqalts(area=north)"),
        ("request(address); request(Phone); affirm", "request(addr, phone)"),
        ("deny(area=east); inform(area=north)", "negate(area=north)"),
        ("inform(price range=cheap, colour=red, =dontcare)", "inform(pricerange=cheap, =dontcare)"),
        ("inform(colour=red)", "null()"),
        ("restart", "null()"),
    ],
)
def test_a_users_acts_become_one_of_ours(task, logged, ours):
    assert str(ActMapper(task.coded).user_act(parse_acts(logged))) == ours


@pytest.mark.parametrize(
    ("logged", "action", "act"),
    [
        ("impl-conf(food=x); request(area)", "request_area", "request(area)"),
        ("select(area=east); select(area=west)", "select_area", "select(area=east, area=west)"),
        ("canthelp(area=east)", "inform", "inform(name=none, area=east)"),
        ("confirm-domain", None, "null()"),
        ("request(phone)", None, "null()"),
    ],
)
def test_a_systems_acts_become_an_action(task, logged, action, act):
    mapper, acts = ActMapper(task.coded), parse_acts(logged)
    decision = mapper.decision(acts)
    assert (None if decision == UNMAPPED else mapper.actions[decision]) == action
    assert str(mapper.system_act(acts, decision)) == act


def test_our_own_dialogues_come_back_as_the_episodes_that_they_were(task, simulated):
    episodes, corpus = simulated
    mapped = map_corpus(replace(corpus, dialogues=corpus.dialogues[:15]), task)
    steps = episodes.lengths[:15].sum()
    assert "0.0% could not be mapped" in mapped.notes[-1]
    np.testing.assert_array_equal(mapped.episodes.rewards, episodes.rewards[:steps])
    state = slice(*task.spec.structure.state)
    np.testing.assert_allclose(
        mapped.episodes.observations[:, state], episodes.observations[:steps, state], atol=1e-5
    )


def test_an_unmapped_turn_is_counted_and_still_costs(task):
    text = "S hi / U inform(food) / S request(area) / U / S sing / U / S offer / U bye"
    log = map_corpus(Corpus("a", [LoggedDialogue("", "", turns(text), {"success": 1})]), task)
    assert [task.spec.actions[a] for a in log.episodes.actions] == ["request_area", "inform", "bye"]
    assert log.episodes.rewards.tolist() == [[0, -4], [0, -2], [40, -2]]
    assert "33.3% could not be mapped onto an action of CamRestaurants" in log.notes[0]
    assert "100.0% of values were missing" in log.notes[0]


def test_logs_of_another_domain_are_refused(task, flights):
    with pytest.raises(mogp.InputError, match=r"has no slot for .*'dest_city'"):
        map_corpus(replace(flights, dialogues=flights.dialogues[:10]), task)


def test_dstc2_maps_onto_the_real_domain(data_dir):
    task = resolve_task(data_dir / "pydial-domains" / "CamRestaurants-rules.json")
    start = pickle.loads(pickle.dumps(read_warm_start(data_dir / "corpora" / "dstc2-sample", task)))
    assert (start.episodes.totals[:, 0] == 40).sum() == 8
    assert "replaced" not in start.notes[0]


def test_a_learner_that_starts_from_logs_of_acts_succeeds_before_any_dialogue(task, log):
    learner = make_learner(task.spec)
    read_warm_start(log, task).teach(learner, 0)
    keys, weights = episode_keys(1, Phase.TEST, 0, 100), np.tile([0.7, 0.3], (100, 1))
    assert (
        record(task.make_envs(100, 1), learner.act, weights, keys).totals[:, 0] > 0
    ).mean() > 0.7


def test_logs_with_no_outcome_only_guide_exploration(task, tmp_path):
    line = dialogue_line(LoggedDialogue("", "", turns("U hello / S request(area) / U bye"), {}))
    (tmp_path / "a.jsonl").write_text(line * 11)
    start, learner = read_warm_start(tmp_path / "a.jsonl", task), make_learner(task.spec)
    start.teach(learner, 0)
    seen = start.episodes.observations
    assert not learner.means(seen, np.full((len(seen), 2), 0.5)).any()
    assert start.narrowed(seen, start.episodes.masks, 0)[0].nonzero()[0].tolist() == [0]


def test_a_policy_from_acts_holds_simulated_dialogues_within_the_masks(task, policy):
    observed, actor = control(policy, task).for_episodes()
    keys, weights = episode_keys(1, Phase.TEST, 0, 50), np.full((50, 2), 0.5)
    episodes = record(observed.make_envs(50, 1), actor, weights, keys)
    assert episodes.masks[np.arange(len(episodes.actions)), episodes.actions].all()
    assert (episodes.totals[:, 0] > 0).mean() > 0.7


def test_a_live_dialogue_is_controlled_as_a_simulated_one_is(task, policy):
    controller = control(policy, task)
    observed, actor = controller.for_episodes()
    envs = type(observed.make_envs(1, 0))(task.make_envs(1, 0, record=True), controller)
    episode = record(envs, actor, np.array([[0.7, 0.3]]), episode_keys(2, Phase.TEST, 0, 1))
    session, history = Session(task), [LoggedTurn("system", parse_acts("hello()"))]
    for exchange, expected in zip(envs.unwrapped.transcript(0).turns, episode.actions, strict=True):
        seen = session.listen(exchange.heard[:9])
        history.append(LoggedTurn("user", parse_acts(exchange.heard[0][0]), exchange.heard[0][1]))
        action, values = controller.decide(history, session.system, *seen, 0.7)
        assert action == expected
        assert np.isfinite(values[action])
        session.record_system_act(action, exchange.system)
        history.append(LoggedTurn("system", parse_acts(exchange.system)))


def test_a_policy_refuses_a_task_that_it_does_not_fit(policy, tmp_path):
    (tmp_path / "a.csv").write_text("name,colour\na,red\nb,blue\n")
    with pytest.raises(mogp.InputError, match="does not fit a"):
        control(policy, resolve_task(tmp_path / "a.csv", constraints=["colour"]))
    with pytest.raises(mogp.InputError, match="objectives"):
        mogp.evaluate("CamRestaurants", policy, objectives=["success", "turns", "repeats"])
