"""Training, saving, loading, evaluating and embedding a policy."""

import io
import json
import os
import random
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import mogp
from mogp.core.files import pack_arrays, unpack_arrays

FIXTURES = Path(__file__).parents[1] / "fixtures"
TASK = "CamRestaurants"


@pytest.fixture(scope="module")
def policy():
    return mogp.train(TASK, episodes=1500)


@pytest.fixture
def saved(policy, tmp_path):
    policy.save(tmp_path / "policy.npz")
    return tmp_path / "policy.npz"


def opening(seed=0):
    observation, info = gymnasium.make("mogp/Dialogue-v0").reset(seed=seed)
    return observation, info["action_mask"]


def test_one_policy_gives_up_at_a_low_weight_and_beats_the_handcrafted_one_at_a_high(policy):
    low, high = mogp.evaluate(TASK, policy, weights=[0.1, 0.7], episodes=1000).points
    (handcrafted,) = mogp.evaluate(TASK, "handcrafted", weights=[0.7], episodes=1000).points
    assert low.mean["success"] < 0.05
    assert high.utility > handcrafted.utility
    assert high.utility == pytest.approx(28 * high.mean["success"] - 0.6 * high.mean["turns"])


@pytest.mark.parametrize(
    ("domain", "least"), [("CamRestaurants", {0.5: 0.92, 0.7: 0.92}), ("Laptops11", {0.7: 0.58})]
)
def test_the_paper_learner_on_the_real_domains(data_dir, domain, least):
    rules = data_dir / "pydial-domains" / f"{domain}-rules.json"
    curve = mogp.balance(rules, learner="paper", seeds=3, jobs=1, progress=False).curve
    success = {point.weights[0]: point.mean["success"] for point in curve}
    assert success[0.1] < 0.1
    assert all(success[weight] >= bar for weight, bar in least.items()), success


def test_the_action_is_the_best_allowed_value_at_whatever_weights_are_asked(policy):
    observation, mask = opening()
    assert policy.actions[policy.action(observation, 0.01, mask=mask)] == "bye"
    mean, std = policy.values(observation, (0.9, 0.1))
    best = policy.action(observation, 0.9, mask=mask)
    assert policy.actions[best] != "bye"
    assert mean[best] == mean[mask == 1].max()
    assert 0 < std[best] < std[policy.actions.index("restart")]  # which it has never tried


@pytest.mark.parametrize("learner", ["paper", "shared"])
def test_a_saved_policy_gives_the_same_values_and_trains_on(learner, tmp_path):
    file, (observation, _) = tmp_path / "deep" / "policy", opening()
    trained = mogp.train(TASK, learner=learner, episodes=100, out=file)
    before = mogp.load_policy(file).values(observation, 0.6)
    np.testing.assert_array_equal(before, trained.values(observation, 0.6))
    longer = mogp.train(TASK, policy=file, episodes=200)
    assert longer.episodes == 300
    assert longer.values(observation, 0.6).std.sum() < before.std.sum()


def test_the_paper_learner_trains_in_two_parts_as_in_one(tmp_path):
    mogp.train(TASK, learner="paper", episodes=100, out=tmp_path / "half.npz")
    resumed = mogp.train(TASK, policy=tmp_path / "half.npz", episodes=100)
    whole = mogp.train(TASK, learner="paper", episodes=200)
    np.testing.assert_array_equal(*(each.values(opening()[0], 0.6) for each in (resumed, whole)))


def test_a_single_objective_policy_keeps_its_weights():
    single = mogp.train(TASK, weights=0.7, episodes=300)
    assert [point.weights for point in mogp.evaluate(TASK, single).points] == [(0.7, 0.3)]
    low, high = mogp.evaluate(TASK, single, weights=[0.1, 0.7]).points
    assert low.mean == high.mean
    observation, mask = opening()
    assert single.action(observation, mask=mask) == single.action(observation, 0.7, mask=mask)
    with pytest.raises(mogp.InputError, match="alone"):
        single.action(observation, 0.2, mask=mask)


@pytest.mark.parametrize(
    ("task", "options", "cause"),
    [
        ("TV", {}, "actions and observations"),
        (TASK, {"objectives": "success,turns,repeats"}, "differ in objectives"),
        ("deep-sea-treasure-v0", {}, "environment id"),
    ],
)
def test_a_policy_refuses_a_task_that_it_does_not_fit(policy, task, options, cause):
    with pytest.raises(mogp.InputError, match=cause):
        mogp.evaluate(task, policy, **options)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda p, o: p.action(o), "needs weights"),
        (lambda p, o: p.action(o, float("nan")), "from 0 to 1"),
        (lambda p, o: p.action(o[1:], 0.5), "finite numbers"),
        (lambda p, o: p.action(o * np.nan, 0.5), "finite numbers"),
        (lambda p, o: p.action(o, 0.5, mask=[0] * 16), "allow an action"),
    ],
)
def test_bad_queries(policy, call, cause):
    with pytest.raises(mogp.InputError, match=cause):
        call(policy, opening()[0])


@pytest.mark.parametrize("learner", ["paper", "shared"])
def test_policies_of_format_1_still_open_and_act(learner):
    stored = mogp.load_policy(FIXTURES / f"{learner}-policy-1.npz")
    assert (stored.learner, stored.episodes) == (learner, 2000)
    (point,) = mogp.evaluate(FIXTURES / "domain-1.toml", stored, weights=0.8).points
    assert point.mean["success"] > 0.85


def test_a_newer_format_asks_for_an_upgrade(saved):
    saved.write_bytes(pack_arrays("policy", 3, *unpack_arrays(saved, "policy", 2)))
    with pytest.raises(mogp.InputError, match=r"format 3.*upgrade"):
        mogp.load_policy(saved)


def test_a_pickle_in_a_policy_file_is_never_run(saved, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with saved.open("wb") as file:
        np.savez(file, header=np.array([Trap()]))
    with pytest.raises(mogp.InputError, match="damaged"):
        mogp.load_policy(saved)
    assert not (tmp_path / "ran").exists()


def mutate_json(value, rng):
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = mutate_json(value[key], rng)
        return value
    return rng.choice([None, -1, 0, 3, 10**12, 1e308, "", "paper", "replay", [], [[]], {}, True])


def mutate_policy(clean, rng):
    if rng.random() < 0.2:
        at = rng.choice([rng.randrange(200), -rng.randrange(1, 300)])
        return clean[:at] + rng.randbytes(rng.randrange(3)) + clean[at + 1 :]
    members, buffer = dict(np.load(io.BytesIO(clean))), io.BytesIO()
    if rng.random() < 0.8:
        header = mutate_json(json.loads(members["header"].tobytes()), rng)
        members["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    else:
        name = rng.choice(list(members))
        members[name] = rng.choice([members[name][1:], members[name] * np.nan, 0 * members[name]])
    np.savez(buffer, **members)
    assert zipfile.is_zipfile(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("learner", ["paper", "shared"])
def test_a_mutated_policy_file_works_or_is_refused(learner, tmp_path):
    rng, file, refused = random.Random(0), tmp_path / "policy.npz", 0
    clean = (FIXTURES / f"{learner}-policy-1.npz").read_bytes()
    for _ in range(rounds := int(os.environ.get("MOGP_FUZZ", 100))):
        file.write_bytes(mutate_policy(clean, rng))
        try:
            mogp.evaluate(FIXTURES / "domain-1.toml", file, weights=0.5, episodes=1)
        except mogp.InputError:
            refused += 1
    assert rounds / 2 < refused < rounds


def test_the_manager_replies_as_the_policy_does_in_the_simulator(policy):
    env, manager = (
        gymnasium.make("mogp/Dialogue-v0", record=True),
        mogp.DialogueManager(TASK, policy),
    )
    compared = 0
    for seed in range(15):
        (observation, info), ended, actions = env.reset(seed=seed), False, []
        while not ended:
            actions.append(policy.action(observation, 0.7, mask=info["action_mask"]))
            observation, _, ended, _, info = env.step(actions[-1])
        manager.reset()
        for turn, action in zip(env.unwrapped.transcript().turns[:-1], actions, strict=False):
            reply = manager.respond(turn.heard, 0.7)
            assert reply.action == policy.actions[action] == next(iter(reply.values))
            compared += 1
            if reply.act != turn.system:  # each draws its own random rows and slots
                break
    assert compared > 60


def test_bad_weights_leave_the_managers_belief_alone(policy):
    manager = mogp.DialogueManager(TASK, policy)
    with pytest.raises(mogp.InputError):
        manager.respond("inform(area=north)", 7)
    assert manager.respond("inform(food=thai)", 0.7).belief == {"food": {"thai": 1.0}}
    assert manager.respond("bye()", 0.7).act == "bye()"


@pytest.mark.filterwarnings("ignore:This policy is no better")
def test_training_loses_no_policy_and_replaces_no_other_file(saved, tmp_path):
    before = saved.read_bytes()
    mogp.train(TASK, episodes=1, out=saved)
    mogp.train(TASK, episodes=1, out=saved)  # the same policy again
    mogp.train(TASK, episodes=1, out=saved, policy=saved)
    assert mogp.load_policy(saved).episodes == 2
    mogp.train(TASK, episodes=3, out=saved, force=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["policy.npz", "policy.old-1.npz"]
    assert (tmp_path / "policy.old-1.npz").read_bytes() == before
    (mine := tmp_path / "shops.csv").write_text("name,area\n")
    with pytest.raises(mogp.InputError, match="is no policy"):
        mogp.train("CamRestaurants", episodes=1, out=mine)
    with pytest.raises(mogp.InputError, match="is read by this command"):
        mogp.train(mine, constraints=["area"], out=mine, force=True)
    assert mine.read_text() == "name,area\n"


def test_a_test_in_another_setting_says_so(policy):
    assert mogp.evaluate("CamRestaurants", policy, episodes=1).notes == ()
    (note,) = mogp.evaluate("CamRestaurants", policy, episodes=1, hang_up=False).notes
    assert "hang_up = True" in note


def test_train_warns_of_a_policy_that_is_no_better_than_a_trivial_one(tmp_path):
    out = tmp_path / "policy.npz"
    with pytest.warns(UserWarning, match="no better than a trivial one"):
        mogp.train("CamRestaurants", weights=0.05, episodes=300, out=out)  # it hangs up at once
    assert mogp.train("CamRestaurants", weights=0.7, episodes=500, out=out).notes == ()


def test_work_that_would_be_lost_or_not_fit_is_refused_first(tmp_path):
    with pytest.raises(mogp.InputError, match="cannot be written"):
        mogp.train("CamRestaurants", episodes=10**9, out=tmp_path / ("long" * 60 + ".npz"))
    with pytest.raises(mogp.InputError, match="the limit is 20,000,000"):
        mogp.evaluate("CamRestaurants", "random", episodes=10**9)
    assert not list(tmp_path.iterdir())


def test_a_shared_policy_of_format_2_gives_the_values_that_it_gave():
    env = gymnasium.make("mogp/Dialogue-v0", domain=FIXTURES / "domain-1.toml")
    mean, std = mogp.load_policy(FIXTURES / "shared-policy-2.npz").values(env.reset(seed=0)[0], 0.7)
    assert mean[:4] == pytest.approx([23.628, 22.065, 21.368, 23.667], abs=2e-3)
    assert std[:4] == pytest.approx([0.115, 1.214, 1.524, 0.203], abs=2e-3)


@pytest.mark.parametrize("name", ["hybrid-calls", "shared-single"])
def test_one_loader_opens_each_kind_of_policy(name):
    loaded = mogp.load_policy(Path(__file__).parents[1] / "release" / "stored" / f"{name}.npz")
    assert type(loaded) is (mogp.HybridPolicy if "hybrid" in name else mogp.Policy)


def test_a_table_policy_loads_too_but_is_refused_for_a_dialogue(tmp_path):
    rng = np.random.default_rng(0)
    table = {"offer": rng.integers(2, size=400), "a": rng.random(400), "b": rng.random(400)}
    policy = mogp.offline(table, action="offer", objectives="a,b", weights=0.5).policy
    policy.save(file := tmp_path / "policy.npz")
    assert mogp.load_policy(file).action({}, 0.5) == policy.action({}, 0.5)
    with pytest.raises(mogp.InputError, match="mogp act"):
        mogp.DialogueManager(TASK, file)
