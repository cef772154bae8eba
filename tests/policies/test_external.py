"""Other libraries' policies are tested as they were trained.

The models are untrained. Each must still take, in mogp, the very actions that its own library's
evaluation gives it.
"""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

import mogp
from mogp.envs.wrappers.weight_space import WeightSpace
from mogp.policies.external.stored import pack_trained, unpack_trained

START = {"gain": 1, "cost": -0.1}


class Drift(gymnasium.Env):
    """Observations near 1,000, and episodes of several lengths. It logs them by their seeds."""

    objective_names = ("gain", "cost")
    observation_space, action_space = spaces.Box(0, 2000, (2,)), spaces.Box(-1, 1, (1,))

    def __init__(self, log=None, api_key=None):
        self.log, self.api_key = {} if log is None else log, api_key

    def observe(self):
        return self.np_random.normal(1000, 9, 2).astype("f")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left, self.taken = self.np_random.integers(2, 7), []
        self.log[seed] = self.taken
        return self.observe(), {}

    def step(self, action):
        self.left -= 1
        self.taken.append(float(np.sum(action)))
        return self.observe(), 0.0, self.left == 0, False, {"gain": self.taken[-1], "cost": 1.0}


class Masked(Drift):
    action_space = spaces.Discrete(4)

    def action_masks(self):
        return np.arange(4) % 3 == self.left % 3


def model_of(kind, make, wrap=lambda envs, _: envs):
    contrib, library = pytest.importorskip("sb3_contrib"), pytest.importorskip("stable_baselines3")
    vec = library.common.vec_env
    envs = wrap(vec.DummyVecEnv([make]), vec)
    envs.seed(0)
    envs.reset()
    for _ in range(30):  # which gives a normaliser its statistics
        envs.step(np.array([envs.action_space.sample()]))
    if normaliser := vec.unwrap_vec_normalize(envs):
        normaliser.training = False
    algorithm = getattr(contrib, kind, None) or getattr(library, kind)
    network = "MlpLstmPolicy" if kind == "RecurrentPPO" else "MlpPolicy"
    return algorithm(network, envs, policy_kwargs={"net_arch": [8]}, seed=0)


def own_actions(model, seed):
    """One episode, played by the library's own evaluation."""
    from sb3_contrib.common.maskable.evaluation import evaluate_policy as masked
    from stable_baselines3.common.evaluation import evaluate_policy as plain

    model.env.seed(seed)
    (masked if type(model).__name__ == "MaskablePPO" else plain)(model, model.env, 1, warn=False)
    return model.env.get_attr("log")[0][seed]


def normalised(envs, vec):
    return vec.VecNormalize(envs)


@pytest.mark.parametrize(
    ("kind", "task", "wrap", "options"),
    [
        ("PPO", Drift, normalised, {}),
        ("RecurrentPPO", Drift, normalised, {}),
        ("MaskablePPO", Masked, normalised, {}),
        ("PPO", Drift, lambda envs, vec: vec.VecFrameStack(vec.VecNormalize(envs), 3), {}),
        ("PPO", Drift, normalised, {"start": START, "weights": {"cost": -0.3}}),
    ],
    ids=["normalised", "recurrent", "masked", "stacked", "conditioned"],
)
@pytest.mark.parametrize("stored", [False, True])
def test_a_model_acts_as_in_its_own_evaluation(kind, task, wrap, options, stored):
    model = model_of(
        kind, lambda: mogp.RandomWeights(task(), **options) if options else task(), wrap
    )
    space, log = WeightSpace.of(task.objective_names, options.get("start")), {}
    policy = unpack_trained(pack_trained(model, space)).policy if stored else model
    mogp.evaluate(lambda: task(log), policy, episodes=5, **options or {"weights": 0.5})
    tested = list(log.items())[-5:]
    assert len({len(taken) for _, taken in tested}) > 1
    for seed, taken in tested:
        assert taken == pytest.approx(own_actions(model, seed), rel=1e-3, abs=1e-7)


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda: gymnasium.wrappers.NormalizeObservation(Drift()), {}, "use VecNormalize"),
        (lambda: gymnasium.wrappers.RescaleAction(Drift(), 0, 1), {}, "RescaleAction"),
        (Masked, {}, "model's actions are Discrete"),
        (Drift, {"start": START}, "Train it in mogp.RandomWeights"),
        (lambda: mogp.RandomWeights(Drift(), start=START), {}, "same objectives, start"),
        (lambda: mogp.RandomWeights(Drift(), start=START), {"start": "gain=1,cost=-1"}, "cost at"),
    ],
)
def test_a_model_that_would_see_other_inputs_than_in_training_is_refused(make, options, message):
    with pytest.raises(mogp.InputError, match=message):
        mogp.evaluate(Drift, model_of("PPO", make), episodes=1, **options)


def test_a_loaded_model_needs_its_normaliser(tmp_path):
    model = model_of("A2C", Drift, normalised).learn(5)
    model.save(tmp_path / "model")
    loaded, options = type(model).load(tmp_path / "model"), {"weights": 0.5, "episodes": 3}
    with pytest.raises(mogp.InputError, match="trained under VecNormalize"):
        mogp.evaluate(Drift, loaded, **options)
    found = mogp.evaluate(Drift, (loaded, model.env), **options)
    assert found == mogp.evaluate(Drift, model, **options)


def test_a_stored_policy_holds_no_environment_and_is_read_only_on_request(tmp_path):
    env = Drift(api_key="hush")
    space = WeightSpace.of(env.objective_names, START)
    (path := tmp_path / "p.npz").write_bytes(pack_trained(lambda _: env.action_space.high, space))
    assert b"hush" not in path.read_bytes()
    with pytest.raises(mogp.InputError, match="allow_pickle"):
        mogp.load_policy(path)
    (point,) = mogp.evaluate(Drift, mogp.load_policy(path, allow_pickle=True), episodes=3).points
    assert point.mean["gain"] == point.mean["cost"] > 0


def test_a_stored_model_of_format_1_acts_as_it_did():
    """Its pickle names classes of `policies/external`, which must keep those names."""
    pytest.importorskip("stable_baselines3")
    path = Path(__file__).parents[1] / "fixtures" / "trainer-policy-1.npz"
    policy = mogp.load_policy(path, allow_pickle=True)
    (point,) = mogp.evaluate(Drift, policy, weights={"cost": -0.3}, episodes=3).points
    assert point.mean["gain"] == pytest.approx(0.0207456, rel=1e-3)


def test_a_torch_module_acts_in_batches_and_keeps_its_mode():
    class Scores(torch.nn.Module):
        def forward(self, observations):
            assert not self.training
            sizes.append(len(observations))
            return torch.arange(4.0).expand(len(observations), 4)

    module, sizes, log = Scores(), [], {}
    mogp.evaluate(lambda: Masked(log), module, weights=0.5, episodes=9)
    assert sizes[0] == 9
    assert module.training
    assert list(log.values())[-1][-2:] == [2, 1]  # the highest that each step's mask allows


def test_evaluate_keeps_the_users_units_and_order_and_prints_a_table():
    def policy(observation, weights):
        return [weights[1]]

    result = mogp.evaluate(Drift, policy, start=START, weights="cost=-0.5;cost=-0.02", episodes=4)
    ratios = [point.mean["gain"] / point.mean["cost"] for point in result.points]
    assert ratios == pytest.approx([-0.5, -0.02])
    assert [line.split()[0] for line in str(result).splitlines()[1:4]] == ["cost", "-0.5", "-0.02"]
    points = mogp.evaluate(Drift, "random", weights=[0.9, 0.1, 0.5], episodes=1).points
    assert [point.weights[0] for point in points] == [0.9, 0.1, 0.5]
