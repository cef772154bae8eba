"""What holds in every domain under any actions. `make test` runs these with bounds checks on."""

import numpy as np
import pytest

from mogp.core.streams import Phase, episode_keys
from mogp.dialogue.domain import MISSING, Domain
from mogp.dialogue.simulator import MAX_TURNS, advance
from mogp.dialogue.task import DialogueTask


def random_domain(rng, constraints=None):
    constraints = constraints or int(rng.choice([1, 2, 3, 5, 12, 40]))
    slots = [f"s{at}" for at in range(min(constraints + rng.integers(0, 25), 63))]
    informable = slots[: constraints + rng.integers(0, 2)]
    values = {
        slot: tuple(map(str, range(rng.choice([1, 2, 3, 30])))) for slot in ["name", *informable]
    }
    missing = rng.choice([0, 0.3, 0.9])

    def cell(slot):
        known = slot == "name" or rng.random() >= missing
        return str(rng.choice(values.get(slot, ("text",)))) if known else MISSING

    columns = ("name", *slots)
    rows = tuple(tuple(map(cell, columns)) for _ in range(rng.choice([1, 2, 10, 200])))
    return Domain("Random", "synthetic", "thing", columns, tuple(slots[:constraints]), values, rows)


def assert_probabilities(trackers, informable):
    slots = trackers["slots"][:, :informable]
    listed = np.arange(slots["entries"].shape[-1]) < slots["count"][..., None]
    masses = np.where(listed, slots["entries"]["mass"], 0)
    assert (masses >= 0).all()
    assert (slots["none"] >= 0).all()
    assert (np.diff(masses) <= 0).all()
    for total in (masses.sum(-1) + slots["none"], trackers["method"].sum(-1)):
        np.testing.assert_allclose(total, 1)
    assert ((trackers["requested"] >= 0) & (trackers["requested"] <= 1)).all()


@pytest.mark.parametrize("seed", range(60))
def test_any_actions_in_any_domain(seed):
    rng = np.random.default_rng(seed)
    domain = random_domain(rng, 63 if seed == 0 else None)
    rate = rng.choice([None, 0, 1])
    task = DialogueTask(domain, f"env{seed % 6 + 1}", rate, hang_up=seed % 5 == 0)
    envs, count = task.make_envs(40, seed), len(task.spec.actions)
    # Uneven tastes make the long runs of one action that fill agendas and lists.
    tastes = rng.dirichlet(np.full(count + 1, 0.1), 40) + 3 * (np.arange(-1, count) == count - 5)
    observations, info = envs.reset(seed=seed)
    totals = np.zeros((40, 2))
    for _ in range(MAX_TURNS):
        assert info["action_mask"].any(axis=1).all()
        assert observations in envs.observation_space
        assert_probabilities(envs.batch.dialogues["system"]["tracker"], len(domain.values))
        actions = (np.log(tastes + 1e-9) + 3 * rng.gumbel(size=tastes.shape)).argmax(axis=1) - 1
        observations, rewards, ended, _, info = envs.step(actions)
        totals += rewards
    assert ended.all()
    assert set(totals[:, 0]) <= {0, 40}
    assert (totals[:, 1] <= -2).all()


def test_the_compiled_simulator_does_what_its_python_source_does():
    task = DialogueTask(random_domain(np.random.default_rng(5), 4), "env6", hang_up=False)
    keys, everyone = episode_keys(0, Phase.TEST, 0, 6), np.ones(6, bool)

    def observations(advance):
        envs, rng = task.make_envs(6, 0), np.random.default_rng(0)
        for turn in range(26):
            actions = rng.integers(-1, len(task.spec.actions), 6)
            with np.errstate(over="ignore"):
                advance(envs.simulator, envs.batch, actions, everyone & (turn == 0), keys)
            yield np.hstack([envs.batch.observations, envs.batch.masks, envs.batch.counts])

    compiled, plain = (list(observations(f)) for f in (advance, advance.py_func))
    np.testing.assert_allclose(compiled, plain, atol=1e-6)
