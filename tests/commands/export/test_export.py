"""An exported model, run by ONNX Runtime, acts as its policy does."""

import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from typer.testing import CliRunner

import mogp
from mogp.cli import app
from tests.learners.test_stored_policies import FOLDER, seen

onnxruntime = pytest.importorskip("onnxruntime")
QUICK = {"batch": 4, "rollout": 32, "width": 16, "learning_rate": 0.02}
ROWS = 200


class Noise(gymnasium.Env):
    """Noisy rewards for high and low actions. Its columns are in very different units."""

    objective_names = ("a", "b", "c")
    observation_space = spaces.Tuple(
        [spaces.Box(np.float32([5000, 0]), np.float32([5001, 1e-6])), spaces.Discrete(4, start=2)]
    )

    def __init__(self, actions, mask_size=0):
        self.action_space, self.mask_size = actions, mask_size

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.look()

    def look(self):
        rng = self.np_random
        observation = np.float32([5000, 0] + rng.random(2) * [1, 1e-6]), int(rng.integers(2, 6))
        mask = np.int8(rng.random(self.mask_size) < 0.5)
        mask[::3] = 1
        return observation, {"action_mask": mask} if self.mask_size else {}

    def step(self, action):
        observation, info = self.look()
        reward = self.np_random.normal(size=3) + np.sum(action) * np.array([1, 0.1, -1])
        return observation, reward * [1, 3, 0.5], True, False, info


def run(path, **inputs):
    session = onnxruntime.InferenceSession(path)
    assert [each.name for each in session.get_inputs()] == list(inputs)
    return session.run(["action"], inputs)[0]


def random_weights(objectives):
    return np.random.default_rng(0).dirichlet(np.ones(objectives), ROWS).astype(np.float32)


@pytest.mark.parametrize(
    ("actions", "mask_size"),
    [
        (spaces.Discrete(5, start=-2), 0),
        (spaces.Discrete(5), 5),
        (spaces.MultiDiscrete([3, 2]), 5),
        (spaces.Box(np.float32([[0, -50], [3, 1]]), np.float32([[1, 10], [3, 2]])), 0),
    ],
)
def test_a_deep_policy_with_its_scaling_and_masks(actions, mask_size, tmp_path):
    env = Noise(actions, mask_size)
    policy = mogp.train(
        lambda: Noise(actions, mask_size), learner="deep", steps=320, learner_settings=QUICK
    )
    observations, infos = zip(*(env.reset(seed=seed) for seed in range(ROWS)), strict=True)
    rows, weights = np.float32([[*box, kind] for box, kind in observations]), random_weights(3)
    masks = np.array([info["action_mask"] for info in infos], bool) if mask_size else None
    mask = {"mask": masks} if mask_size else {}

    mogp.export(policy, free := tmp_path / "free.onnx")
    expected = policy.action_batch(observations, weights, masks=masks)
    found = run(free, observation=rows, weights=7 * weights, **mask)
    assert len(np.unique(expected, axis=0)) > 1
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(found, expected, atol=1e-3)

    mogp.export(policy, fixed := tmp_path / "fixed.onnx", weights="0.2:0.1:0.7")
    expected = policy.action_batch(observations, (0.2, 0.1, 0.7), masks=masks)
    np.testing.assert_allclose(run(fixed, observation=rows, **mask), expected, atol=1e-3)


@pytest.mark.parametrize("name", ["deep", "deep-box", "shared", "paper"])
def test_a_stored_policy_with_a_wide_column_and_its_mask_in_the_observation(name, tmp_path):
    rng, weights = np.random.default_rng(0), random_weights(2)
    rows = np.array([seen(rng.random(), rng.integers(6)) for _ in range(ROWS)])
    mogp.export(FOLDER / f"{name}.npz", out := tmp_path / "policy.onnx")
    expected = mogp.load_policy(FOLDER / f"{name}.npz").action_batch(rows, weights)
    assert len(np.unique(expected, axis=0)) > 1
    np.testing.assert_allclose(run(out, observation=rows, weights=weights), expected, atol=1e-4)


def test_a_policy_for_one_weight_keeps_it(tmp_path):
    policy = mogp.train("CamRestaurants", weights=0.8, episodes=50)
    assert not any("weights" in line for line in mogp.export(policy, tmp_path / "a.onnx"))
    with pytest.raises(mogp.InputError, match="alone"):
        mogp.export(policy, tmp_path / "b.onnx", weights=0.3)


@pytest.mark.parametrize("name", ["replay", "model"])
def test_other_learners_are_refused(name, tmp_path):
    with pytest.raises(mogp.InputError, match=r"cannot be exported.*deep and shared"):
        mogp.export(FOLDER / f"{name}.npz", tmp_path / "policy.onnx")
    assert not any(tmp_path.iterdir())


def test_a_missing_onnx_is_named_with_its_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(mogp.InputError, match=r"pip install .*\[onnx\]"):
        mogp.export(FOLDER / "deep.npz", tmp_path / "policy.onnx")


def test_the_command_lists_the_tensors_and_replaces_no_file_unasked(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("own.npz").write_bytes(stored := (FOLDER / "deep.npz").read_bytes())

    def export(*flags):
        return CliRunner().invoke(app, ["export", "own.npz", "--out", *flags])

    assert "weights: float32 [batch, 2], for height, effort" in export("p.onnx").output
    assert "exists" in str(export("p.onnx").exception)
    assert export("p.onnx", "--force", "--weights", "0.3").exit_code == 0
    assert isinstance(export("own.npz", "--force").exception, mogp.InputError)
    assert Path("own.npz").read_bytes() == stored
