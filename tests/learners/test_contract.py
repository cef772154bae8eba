"""What every learner must do. One that is added to the registry is tested here unasked."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import mogp
from mogp.core.files import pack_arrays, unpack_arrays
from mogp.learners.registry import LEARNERS
from mogp.learners.storage import POLICY_FORMAT

SEEN = np.eye(2, dtype=np.float32)
MASKS = np.int8([[1, 1, 0], [1, 1, 1]])
SWEEP = (0.1, 0.9)


class Fork(gymnasium.Env):
    """One step, in one of two places. Actions 0 and 1 each pay one objective. Action 2 pays both,
    and only the second place allows it."""

    objective_names = ("left", "right")
    observation_space, action_space = spaces.Box(0, 1, (2,)), spaces.Discrete(3)
    structure = mogp.Structure(
        state=(0, 2), shared=(0, 2), action_groups=(0, 1, 2), action_features=((), (), ())
    )
    ends = True

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.move()

    def move(self):
        self.place = self.np_random.integers(2)
        return SEEN[self.place], {"action_mask": MASKS[self.place]}

    def step(self, action):
        assert MASKS[self.place, action], "an illegal action was taken"
        reward = np.array([(10, 0), (0, 10), (20, 20)][action], float)
        observation, info = self.move()
        return observation, reward, self.ends, not self.ends, info


class CutShort(Fork):
    ends = False


@pytest.fixture(scope="module", params=[*LEARNERS, "product"])
def name(request):
    return request.param


def train(name, task=Fork, steps=400, **options):
    deep = {"batch": 8, "rollout": 16, "width": 16, "learning_rate": 0.01, "exploration": 5}
    quick = {"model": {"planning": 0.01}, "deep": deep}.get(name)
    return mogp.train(task, learner=name, steps=steps, gamma=0.5, learner_settings=quick, **options)


@pytest.fixture(scope="module")
def policy(name):
    return train(name)


def values(policy):
    return np.array([policy.values(seen, weight) for seen in SEEN for weight in SWEEP])


def test_it_answers_each_weight_within_the_mask(policy):
    assert policy.action_batch(SEEN, 0.9, masks=MASKS).tolist() == [0, 2]
    assert policy.action_batch(SEEN, 0.1, masks=MASKS).tolist() == [1, 2]
    assert policy.action(SEEN[1], 0.9, mask=[0, 1, 0]) == 1


def test_a_batch_acts_as_its_rows_do(policy):
    rows = [(place, (w, 1 - w)) for place in (0, 1) for w in (0.2, 0.8, 0.3)]
    places, weights = map(list, zip(*rows, strict=True))
    singly = [policy.action(SEEN[place], vector, mask=MASKS[place]) for place, vector in rows]
    assert policy.action_batch(SEEN[places], weights, masks=MASKS[places]).tolist() == singly


def test_training_depends_on_its_seed_alone(name):
    first, again, other = (values(train(name, steps=60, seed=seed)) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_loaded_policy_is_the_one_that_was_saved_and_trains_on(policy, tmp_path):
    policy.save(tmp_path / "policy.npz")
    loaded = mogp.load_policy(tmp_path / "policy.npz")
    assert np.array_equal(values(loaded), values(policy))
    assert (loaded.learner, loaded.episodes) == (policy.learner, 400)
    mogp.train(Fork, policy=loaded, steps=50)
    assert loaded.episodes == 450
    assert not np.array_equal(values(loaded), values(policy))
    test_it_answers_each_weight_within_the_mask(loaded)


def test_a_file_whose_arrays_do_not_fit_is_refused(policy, tmp_path):
    policy.save(path := tmp_path / "policy.npz")
    header, arrays = unpack_arrays(path, "policy", POLICY_FORMAT)
    for name in arrays:
        path.write_bytes(
            pack_arrays("policy", POLICY_FORMAT, header, arrays | {name: np.full((7, 5), np.nan)})
        )
        with pytest.raises(mogp.InputError):
            mogp.load_policy(path)


def test_a_time_limit_is_no_ending(name, policy):
    """The best action is worth 20 where that ends the episode, and 20 + 15 where it only stops."""
    ended, cut = (each.values(SEEN[1], 0.5).mean[2] for each in (policy, train(name, CutShort)))
    assert ended == pytest.approx(20, abs=2.5)
    assert cut > ended + 4
