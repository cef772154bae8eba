"""Logs of observations that a time limit cuts short: the replay, and Q."""

import numpy as np
import pytest

from mogp.commands.hybrid.summary import summarise
from mogp.core.episodes import Episodes
from mogp.core.task import Coordinate, Objectives, TaskSpec
from mogp.corpora.step_logs import StepLog
from mogp.decision.criteria import make_criteria
from mogp.learners.hybrid.cross_validation import HybridSettings, cross_validate
from mogp.learners.hybrid.models.combination import (
    REINFORCEMENT,
    SUPERVISED,
    LinearPolicy,
    Models,
)
from mogp.learners.hybrid.models.decisions import Rewards
from mogp.learners.hybrid.steps import Replay, StepDataset


def dataset_of(actions, rewards, terminated=False):
    """The state is the last action, which is 0 or 1. `rewards` is by state and action."""
    count, length = actions.shape
    states = np.column_stack([np.zeros(count, int), actions])
    spec = TaskSpec(
        name="two states",
        source="environment",
        env_id=None,
        objectives=Objectives(names=("a", "b"), scales=(1, 1)),
        actions=("0", "1"),
        observation=(Coordinate(kind="category", low=0, high=1),),
    )
    episodes = Episodes(
        observations=np.float32(states[:, :-1].reshape(-1, 1)),
        masks=np.ones((actions.size, 2), np.int8),
        actions=actions.ravel(),
        rewards=rewards(states[:, :-1].ravel(), actions.ravel()).astype(float),
        lengths=np.full(count, length),
        weights=np.full((count, 2), 0.5),
        terminated=np.full(count, terminated),
        final_observations=np.float32(states[:, -1:]),
        final_masks=np.ones((count, 2), np.int8),
    )
    return StepDataset(StepLog("log", spec, episodes, [""] * count, "Random actions."), 1.0)


def costs(states, actions):
    """Each step costs 1 of the first objective, and state 1 costs 3 of the second."""
    return -np.column_stack([np.ones(len(states)), 3 * states])


def always(dataset, action):
    behaviour = np.zeros((dataset.decisions.features.shape[1], 2), np.float32)
    behaviour[0, action] = 1
    return LinearPolicy(
        Models(behaviour, np.zeros((2, *behaviour.shape)), None), SUPERVISED, dataset.mix
    )


@pytest.mark.parametrize(("action", "totals"), [(0, [-5, 0]), (1, [-5, -12])])
def test_the_replay_runs_on_through_a_logged_time_limit(action, totals):
    dataset = dataset_of(np.random.default_rng(0).integers(2, size=(60, 5)), costs)
    rollouts = Replay(dataset, np.arange(60)).simulate(always(dataset, action), 200, 0)
    assert (rollouts.totals == totals).all()


def test_the_replay_ends_where_the_logs_terminated():
    dataset = dataset_of(np.zeros((60, 5), int), costs, terminated=True)
    rollouts = Replay(dataset, np.arange(60)).simulate(always(dataset, 0), 200, 0)
    assert -5 < rollouts.totals[:, 0].mean() < -1


def test_centring_by_hand():
    # The mean returns from times 1 and 0 are 4, and 2 + 4 / 2, as one of two episodes goes on.
    rewards = Rewards(np.array([[1.0], [3], [4]]), np.array([True, False]))
    assert rewards.minus_baseline(np.array([1, 2])).values.ravel().tolist() == [
        1 - 4,
        3 + 4 - 4,
        4 - 4,
    ]


def summary(dataset):
    settings, grid = HybridSettings(calls=300), np.array([[0.1, 0.9], [0.5, 0.5], [0.9, 0.1]])
    runs = [list(cross_validate(dataset, settings, grid))]
    return summarise(dataset, runs, grid, settings, make_criteria(dataset.objectives))


def test_q_stays_bounded_when_no_episode_ends():
    dataset = dataset_of(np.random.default_rng(0).integers(2, size=(100, 30)), costs)
    result = summary(dataset)
    assert result.fit.q_error < 1.1 * result.fit.mean_error
    assert result.scores["hybrid"] == -15
    assert result.against_logged.verdict == "better"
    models = dataset.fit(np.arange(80), np.arange(80, 100), np.random.default_rng(0))
    greedy = LinearPolicy(models, REINFORCEMENT, dataset.mix).chooser()
    assert not greedy(dataset.decisions.features, dataset.decisions.masks).actions.any()


def test_rewards_that_are_chance_support_nothing():
    rng = np.random.default_rng(0)
    actions = rng.integers(2, size=(200, 3))
    result = summary(dataset_of(actions, lambda s, a: rng.normal(size=(len(s), 2)), True))
    assert (result.against_logged.verdict, result.choice.verdict) == ("cannot tell", "unsupported")
