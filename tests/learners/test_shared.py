"""The default dialogue learner's algebra, and the loop that drives every learner."""

from dataclasses import replace

import numpy as np
import pytest

from mogp.core.errors import InputError
from mogp.core.policy import act_randomly
from mogp.core.streams import Phase, episode_keys
from mogp.core.task import Coordinate, Objectives, Structure, TaskSpec
from mogp.core.weights import default_grid
from mogp.learners.loop import evaluate, record, train
from mogp.learners.registry import make_learner
from mogp.learners.shared.giving_up import discourage_giving_up
from mogp.tasks import resolve_task

TASK = resolve_task("CamRestaurants", hang_up=False)
# Actions 0 and 1 share a model, with columns 1 and 2 as their own feature; action 2 has none.
TOY = TaskSpec(
    name="toy",
    source="environment",
    env_id=None,
    objectives=Objectives(names=("a", "b"), scales=(1, 1)),
    actions=("0", "1", "2"),
    observation=(Coordinate(kind="real", low=None, high=None),) * 3,
    structure=Structure(
        state=(0, 3), shared=(0, 1), action_groups=(7, 7, 9), action_features=((1,), (2,), ())
    ),
)


def random_episodes(count, max_steps=None):
    keys, weights = episode_keys(0, Phase.TRAIN, 0, count), np.full((count, 2), 0.5)
    return record(TASK.make_envs(count, 0), act_randomly, weights, keys, max_steps)


def toy_episodes(max_steps=None):
    rng, episodes = np.random.default_rng(0), random_episodes(4, max_steps)
    steps = len(episodes.actions)
    return replace(
        episodes,
        observations=rng.normal(size=(steps, 3)).astype(np.float32),
        masks=np.ones((steps, 3), np.int8),
        actions=rng.integers(3, size=steps),
        rewards=rng.normal(size=(steps, 2)),
        final_observations=rng.normal(size=(4, 3)).astype(np.float32),
        final_masks=np.ones((4, 3), np.int8),
    )


def toy_kernel(x, a, y, b):
    own_x, own_y = (np.choose(k, [o[:, 1], o[:, 2], 0]) for o, k in ((x, a), (y, b)))
    dots = np.outer(x[:, 0], y[:, 0]) / 16 + np.outer(own_x, own_y) + 0.25 * (a[:, None] == b)
    # Both groups carry on, so the shared column is common to them, but for a quarter's deviation.
    return np.outer(x[:, 0], y[:, 0]) + ((a == 2)[:, None] == (b == 2)) * dots


def dense_posterior(episodes, targets, observations):
    """Each action's means (rows, actions, objectives) and variances, by a kernel solve."""
    seen = episodes.observations.astype(float), episodes.actions
    asked = np.repeat(observations, 3, axis=0), np.tile(np.arange(3), len(observations))
    cross = toy_kernel(*seen, *asked)
    solved = np.linalg.solve(toy_kernel(*seen, *seen) + np.eye(len(targets)), cross)
    variances = np.diag(toy_kernel(*asked, *asked) - cross.T @ solved)
    return (solved.T @ targets).reshape(-1, 3, 2), variances.reshape(-1, 3)


def test_with_plain_returns_it_is_the_gp_of_its_kernel():
    learner, episodes = make_learner(TOY, trace=1, prior_scale=1, gamma=0.9), toy_episodes()
    learner.learn(episodes)
    returns, asked = episodes.returns(0.9), episodes.final_observations
    means, variances = dense_posterior(episodes, returns, asked)
    weights, masks = np.tile([0.2, 0.8], (4, 1)), episodes.final_masks
    np.testing.assert_allclose(learner.means(asked, weights), means @ [0.2, 0.8], atol=1e-5)
    noise = (1 + np.square(returns).sum(axis=0)) / (1 + len(returns)) @ [0.04, 0.64]
    deviations = learner.deviations(asked, masks, weights)
    np.testing.assert_allclose(deviations**2, variances * noise, rtol=1e-5)


def test_revision_reaches_the_fixed_point_of_the_lambda_returns_with_truncated_tails():
    gamma, trace, episodes = 0.8, 0.6, toy_episodes(max_steps=40)
    assert not episodes.terminated.all()
    learner = make_learner(TOY, trace=trace, prior_scale=1, gamma=gamma, revisions=60)
    learner.learn(episodes)

    def greedy_values(observations):
        values = learner.objective_means(learner.features.contexts(observations))
        return values[np.arange(len(values)), :, values.mean(axis=1).argmax(axis=1)]

    values, targets = greedy_values(episodes.observations), np.zeros(episodes.rewards.shape)
    tails = greedy_values(episodes.final_observations) * ~episodes.terminated[:, None]
    for length, stop, future in zip(
        episodes.lengths, episodes.lengths.cumsum(), tails, strict=True
    ):
        for step in reversed(range(stop - length, stop)):
            targets[step] = episodes.rewards[step] + gamma * future
            future = (1 - trace) * values[step] + trace * targets[step]
    means, _ = dense_posterior(episodes, targets, episodes.final_observations)
    ours = learner.means(episodes.final_observations, episodes.weights)
    np.testing.assert_allclose(ours, means.mean(axis=2), atol=1e-4)


def test_an_action_that_always_ends_the_episode_has_a_model_of_its_own():
    episodes = toy_episodes()
    actions = episodes.actions % 2
    actions[episodes.lengths.cumsum() - 1] = 2
    learner = make_learner(TOY, trace=1, prior_scale=1)
    learner.learn(replace(episodes, actions=actions))
    x, y = episodes.observations[actions == 2, 0], episodes.rewards[actions == 2].mean(axis=1)
    asked = episodes.final_observations
    expected = (np.outer(asked[:, 0], x) + 0.25) @ np.linalg.solve(
        np.outer(x, x) + 0.25 + np.eye(4), y
    )
    np.testing.assert_allclose(learner.means(asked, episodes.weights)[:, 2], expected, atol=1e-5)


def test_costs_are_discounted_to_half_the_gains_and_past_a_tenth_giving_up_is_forbidden():
    weights = np.array([[0.9, 0.1], [0.5, 0.5], [0.01, 0.99], [0.01, 0.99]])
    masks, gives_up = np.int8([[1, 1], [1, 1], [1, 1], [0, 1]]), np.array([False, True])
    masks, lowered = discourage_giving_up(masks, weights, np.array([20.0, -20.0]), gives_up)
    np.testing.assert_allclose(lowered, [[0.9, 0.1], [0.5, 0.25], [0.01, 0.099], [0.01, 0.099]])
    assert masks.tolist() == [[1, 1], [1, 1], [1, 0], [0, 1]]


def test_a_first_batch_without_a_success_does_not_end_learning():
    task, weights, batches = resolve_task("SFRestaurants"), np.array([0.335, 0.665]), []
    learner = make_learner(task.spec)
    train(task, learner, seed=104, episodes=600, weights=weights, on_batch=batches.append)
    assert batches[0].totals[:, 0].max() == 0
    assert batches[-1].totals[:, 0].mean() / 40 > 0.8


@pytest.mark.parametrize(("weight", "successes"), [(0.5, (0.85, 1)), (0.15, (0, 0))])
def test_a_policy_for_one_weight_gives_up_only_where_that_is_best(weight, successes):
    task, weights = resolve_task("Laptops"), np.array([weight, 1 - weight])
    for seed in range(4):
        learner = make_learner(task.spec)
        train(task, learner, seed=seed, episodes=400, weights=weights)
        totals = evaluate(task, learner.act, weights[None], seed=0, episodes=200, gamma=1).totals
        assert successes[0] <= totals[0, :, 0].mean() / 40 <= successes[1]


def test_where_nothing_can_give_up_training_keeps_to_its_weights():
    learner = make_learner(TASK.spec)
    train(TASK, learner, seed=0, episodes=100)
    _, weights = learner._training_masks_and_weights(np.ones((9, 16), np.int8), default_grid(2))
    assert (weights == default_grid(2)).all()


def test_memory_is_bounded():
    learner = make_learner(TASK.spec, memory=600)
    train(TASK, learner, seed=0, episodes=300)
    assert sum(len(batch.targets) for batch in learner._memory) <= 600 < learner.steps


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"shared": (0, 9)}, "columns beyond"),
        ({"state": (0, 10**12)}, "columns beyond"),
        ({"action_groups": (0,)}, "each action"),
    ],
)
def test_a_structure_that_does_not_fit_its_environment_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        TaskSpec.checked(dict(TOY) | {"structure": dict(TOY.structure) | change}, "")


def test_a_dialogue_is_the_same_in_any_batch():
    few, many = random_episodes(3), random_episodes(40)
    np.testing.assert_array_equal(few.observations, many.observations[: len(few.actions)])


def test_every_weight_meets_the_same_users():
    totals = evaluate(TASK, TASK.handcrafted, default_grid(2), seed=0, episodes=70, gamma=1).totals
    assert (totals == totals[0]).all()
    assert len(np.unique(totals[0], axis=0)) > 5


@pytest.mark.parametrize("name", ["paper", "shared"])
def test_training_keeps_to_masks_and_to_a_budget_of_steps(name):
    learner, batches = make_learner(TASK.spec, name), []
    train(TASK, learner, seed=0, steps=1234, on_batch=batches.append)
    assert learner.steps == sum(len(batch.actions) for batch in batches) == 1234
    for batch in batches:
        assert np.take_along_axis(batch.masks, batch.actions[:, None], axis=1).all()


def test_the_paper_learner_draws_fresh_uniform_weights_unless_they_are_fixed():
    def weights(**options):
        batches, learner = [], make_learner(TASK.spec, "paper")
        train(TASK, learner, seed=0, episodes=500, on_batch=batches.append, **options)
        return np.concatenate([batch.weights for batch in batches])[:, 0]

    assert np.sort(weights()) == pytest.approx(np.linspace(0, 1, 500), abs=0.07)
    assert set(weights(weights=np.array([0.3, 0.7]))) == {0.3}
