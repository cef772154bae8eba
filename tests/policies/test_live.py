"""Learning from live users, and logging their dialogues."""

import copy
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest

import mogp
from benchmarks.dialogue.live_learning import serve
from mogp.commands.chat.cli import chat
from mogp.corpora.reading import read_logs
from mogp.learners.live import learn_episode

TASK = "CamRestaurants"
WISH = "inform(food=thai)"


@pytest.fixture
def saved(tmp_path):
    mogp.train(TASK, episodes=200).save(tmp_path / "policy.npz")
    return tmp_path / "policy.npz"


def utility(policy):
    return mogp.evaluate(TASK, policy, weights=0.5, episodes=1000).points[0].utility


def test_an_untrained_policy_learns_from_verdicts_and_its_log_teaches_the_hybrid(tmp_path):
    policy, log = mogp.train(TASK, episodes=1), tmp_path / "new" / "calls.jsonl"
    assert utility(policy) < 5
    serve(mogp.DialogueManager(TASK, policy, learn=True, log=log), TASK, 150, seed=0)
    assert policy.episodes == 151
    assert utility(policy) > utility("handcrafted") - 1
    run = mogp.hybrid(log, calls=100, progress=False)
    assert run.dialogues == 150
    reply = mogp.DialogueManager(TASK, run.policy).respond(WISH)
    assert reply.action in policy.actions
    with pytest.raises(mogp.InputError, match="--warm-start"):
        mogp.DialogueManager(TASK, run.policy, learn=True)


@pytest.mark.parametrize("learner", ["shared", "paper"])
def test_a_verdict_moves_the_value_of_what_was_done_its_own_way(learner):
    start, values = mogp.train(TASK, learner=learner, episodes=200), {}
    for verdict in (False, None, True):
        manager = mogp.DialogueManager(TASK, copy.deepcopy(start), learn=True)
        action = manager.respond(WISH, 0.7).action
        manager.finish(success=verdict)
        values[verdict] = manager.respond(WISH, 0.7).values[action][0]
    untouched = mogp.DialogueManager(TASK, start).respond(WISH, 0.7).values[action][0]
    assert values[False] < values[None] == untouched < values[True]


def test_only_a_verdict_changes_the_file_and_a_failed_save_leaves_it_whole(saved, monkeypatch):
    before, manager = saved.read_bytes(), mogp.DialogueManager(TASK, saved, learn=True)
    manager.finish(success=True)  # nothing was said
    manager.respond(WISH, 0.7)
    with pytest.raises(mogp.InputError, match="True, False or None"):
        manager.finish(success="no")
    manager.reset()
    manager.respond(WISH, 0.7)
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", lambda _: (_ for _ in ()).throw(OSError("disk full")))
        with pytest.raises(OSError, match="disk full"):
            manager.finish(success=True)
    assert (saved.read_bytes(), [*saved.parent.iterdir()]) == (before, [saved])
    assert manager.respond("inform(area=north)", 0.7).belief == {"area": {"north": 1.0}}
    manager.finish(success=np.True_)
    assert mogp.load_policy(saved).episodes == 202


def call(manager):
    manager.respond(WISH, 0.7)
    manager.finish(success=True)


def test_managers_that_share_a_file_learn_what_one_manager_would(saved):
    first, second = (mogp.DialogueManager(TASK, saved, learn=True) for _ in range(2))
    alone = mogp.load_policy(saved)
    for manager in (first, second, first):
        manager.respond(WISH, 0.7)
        learn_episode(alone._learner, manager._episode.finish(manager._rewards(True)), 1)
        manager.finish(success=True)
    observation = np.ones(len(alone._learner.spec.observation))
    merged = mogp.load_policy(saved)
    assert merged.episodes == first.policy.episodes == 203
    np.testing.assert_allclose(merged.values(observation, 0.7), alone.values(observation, 0.7))
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda manager: [call(manager) for _ in range(5)], (first, second)))
    assert mogp.load_policy(saved).episodes == 213


def test_live_learning_adds_to_a_retrained_policy_and_keeps_its_link_and_mode(saved, monkeypatch):
    (link := saved.with_name("current.npz")).symlink_to(saved)
    saved.chmod(0o600)
    monkeypatch.chdir(saved.parent)
    manager = mogp.DialogueManager(TASK, link.name, learn=True)
    monkeypatch.chdir("..")
    mogp.train(TASK, episodes=300).save(saved)
    call(manager)
    assert mogp.load_policy(saved).episodes == 301
    assert link.is_symlink()
    assert saved.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("other", [{"task": "TV"}, {"task": TASK, "weights": 0.5}])
def test_live_learning_stops_at_a_file_that_now_holds_an_unrelated_policy(saved, other):
    manager = mogp.DialogueManager(TASK, saved, learn=True)
    mogp.train(**other, episodes=10).save(saved)
    before = saved.read_bytes()
    with pytest.raises(mogp.InputError, match="has been replaced"):
        call(manager)
    assert (saved.read_bytes(), manager.policy.episodes) == (before, 201)


def test_exploration_keeps_to_actions_that_may_be_best():
    manager = mogp.DialogueManager(TASK, mogp.train(TASK, episodes=50), learn=True)
    explored = 0
    for _ in range(60):
        reply = manager.respond(WISH, 0.9)
        (best, doubt), (mean, std) = next(iter(reply.values.values())), reply.values[reply.action]
        assert best - mean <= np.hypot(doubt, std)
        explored += mean < best
        manager.finish(success=True)
    assert explored > 0


def test_the_log_keeps_what_was_heard_and_follows_an_unfinished_line(saved, tmp_path):
    (log := tmp_path / "calls.jsonl").write_text('{"turns": [{"speaker": "system"}]}')
    manager = mogp.DialogueManager(TASK, saved, log=log)
    reply = manager.respond([(WISH, 0.6), ("ack()", 0.25)], 0.7)
    manager.finish(success=False, user="Ann")
    _, logged = read_logs(log).dialogues
    assert (logged.user, logged.outcome) == ("ann", {"success": 0})
    assert [(str(*acts), score) for acts, score in logged.turns[1].hypotheses] == [
        (WISH, 0.6),
        ("ack()", 0.25),
    ]
    assert str(*logged.turns[2].acts) == reply.act
    assert mogp.load_policy(saved).episodes == 200


def test_chat_asks_for_each_verdict(saved, monkeypatch, capsys):
    flags = ["setting", "hang_up", "constraints", "name_column"]
    typed = [WISH, "bye()", "perhaps", "Yes", WISH, "bye()", "skip", WISH]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed)))
    chat(task=TASK, policy=saved, weights="0.9", learn=True, **dict.fromkeys(flags))
    assert capsys.readouterr().out.count("Did you get what you wanted?") == 3
    assert mogp.load_policy(saved).episodes == 201


def test_a_dialogue_under_way_survives_pickling():
    env = gymnasium.make("mogp/Dialogue-v0").unwrapped
    env.reset(seed=0)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(env)).step(0)[0], env.step(0)[0])
