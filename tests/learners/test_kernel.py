import dataclasses

import numpy as np
import pytest
import torch
from gpytorch import kernels as gk

import mogp
from benchmarks.kernels.textbook import TextbookLearner, TextbookSettings
from mogp import kernels
from mogp.gp.kernels.parts import action_role
from mogp.kernels import On, SameAction
from mogp.learners.loop import train
from mogp.learners.registry import make_learner
from mogp.tasks import resolve_task


@pytest.fixture(scope="module")
def task():
    return resolve_task("CamRestaurants")


@pytest.fixture(scope="module")
def batches(task):
    """Four batches of 15 dialogues: the last is for asking about, not for learning."""
    found = []
    learner = make_learner(task.spec, "paper", batch=15)
    train(task, learner, seed=0, episodes=60, on_batch=found.append)
    return found


def taught(learner, batches):
    for batch in batches[:-1]:
        learner.learn(batch)
    return learner


def posterior(learner, batch):
    observations, masks, weights = batch.observations, batch.masks, batch.step_weights
    deviations = learner.deviations(observations, masks, weights)
    return np.stack([learner.means(observations, weights), deviations * masks])


def disguised(kernel):
    """The same function, in a form that hides its blocks."""
    one = gk.ConstantKernel(active_dims=(0,)).double()
    one.constant = torch.ones(1, dtype=torch.float64)
    return kernel * one


@pytest.mark.parametrize("terminated", [True, False])
@pytest.mark.parametrize("form", [lambda kernel: kernel, disguised])
def test_a_linear_kernel_and_tiny_threshold_give_the_exact_solver(task, batches, form, terminated):
    ended = [dataclasses.replace(b, terminated=np.full(len(b), terminated)) for b in batches]
    sparse = make_learner(task.spec, form(kernels.paper()), threshold=1e-10, gamma=0.9)
    exact = make_learner(task.spec, "paper", gamma=0.9)
    found, expected = (posterior(taught(each, ended), batches[-1]) for each in (sparse, exact))
    assert np.abs(expected[0]).max() > 1
    assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("form", "settings"),
    [
        (lambda kernel: kernel, {"threshold": 0.001, "gamma": 1.0}),
        (lambda kernel: kernel, {"threshold": 0.1, "gamma": 0.8, "noise": 2.0}),
        (disguised, {"threshold": 0.01, "gamma": 0.95, "cap": 40}),
        (disguised, {"threshold": 0.01, "gamma": 0.0}),
    ],
)
def test_it_equals_the_textbook_recursion(task, batches, form, settings):
    ours = taught(make_learner(task.spec, form(kernels.paper()), **settings), batches)
    textbook = taught(TextbookLearner(task.spec, TextbookSettings(**settings)), batches)
    assert 0 < ours.dictionary_size == textbook.dictionary_size
    assert ours.dictionary_size < sum(len(batch.actions) for batch in batches[:-1])
    assert posterior(ours, batches[-1]) == pytest.approx(posterior(textbook, batches[-1]), abs=1e-7)


def test_it_explores_as_the_exact_solver_does(task):
    def actions(learner):
        seen = []
        train(task, learner, seed=3, episodes=75, on_batch=lambda batch: seen.extend(batch.actions))
        return seen

    sparse = make_learner(task.spec, kernels.paper(), threshold=1e-10)
    assert actions(sparse) == actions(make_learner(task.spec, "paper"))


def test_only_the_bracketed_kernel_lets_the_greedy_policy_follow_the_weights(task, batches):
    observations, masks = batches[-1].observations, batches[-1].masks

    def ask(kernel):
        learner = taught(make_learner(task.spec, kernel), batches)
        grid = [np.tile([w, 1 - w], (len(masks), 1)) for w in (0.0, 0.5, 1.0)]
        actions = np.array([learner.act(observations, masks, weights, None) for weights in grid])
        return actions, learner.means(observations, grid[2]) - learner.means(observations, grid[0])

    actions, change = ask(kernels.unbracketed())
    assert (actions == actions[0]).all()
    assert change.min() > 1  # the values follow the weights, but all alike
    assert np.ptp(change) < 1e-8
    actions, _ = ask(kernels.paper())
    assert (actions != actions[0]).any()


@pytest.mark.parametrize(
    ("kernel", "of_weights"),
    [
        (kernels.product(), lambda w, v: w @ v / np.linalg.norm(w) / np.linalg.norm(v)),
        (kernels.rbf(lengthscale=0.3), lambda w, v: np.exp(-((w - v) @ (w - v)) / 0.18)),
        (kernels.matern(lengthscale=2, nu=0.5), lambda w, v: np.exp(-np.linalg.norm(w - v) / 2)),
    ],
)
def test_named_kernels_follow_their_formulas(task, kernel, of_weights):
    learner = make_learner(task.spec, kernel)
    beliefs = np.random.default_rng(0).random((3, learner.layout.belief))
    weights = np.array([[0.2, 0.8], [0.7, 0.3], [0.2, 0.8]])
    rows = torch.from_numpy(learner.layout.rows(beliefs, np.array([4, 4, 5]), weights))
    expected = [beliefs[0] @ beliefs[1] * of_weights(weights[0], weights[1]), 0]
    assert learner.kernel(rows[:1], rows[1:]).to_dense()[0].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("role", "kernel"),
    [
        ("separates", gk.ScaleKernel(SameAction() * On(["belief", "weights"], gk.RBFKernel()))),
        ("separates", SameAction() + SameAction() * On("belief", gk.MaternKernel())),
        ("separates", SameAction() * (gk.ConstantKernel() + On("belief", gk.LinearKernel()))),
        ("ignores", On("weights", gk.RQKernel())),
        ("mixes", SameAction() * gk.RBFKernel()),
        ("mixes", SameAction() + On("belief", gk.RBFKernel())),
        ("mixes", On("action", gk.IndexKernel(16)) * On("belief", gk.PolynomialKernel(2))),
    ],
)
def test_any_kernel_gives_the_dense_posterior(task, batches, role, kernel):
    learner, data, asked = make_learner(task.spec, kernel, threshold=1e-10), *batches[:2]
    learner.learn(data)
    seen, queries = (
        learner.layout.rows(
            learner.belief_features(each.observations), each.actions, each.step_weights
        )
        for each in (data, asked)
    )
    rows, count = torch.from_numpy(np.vstack([seen, queries])), len(seen)
    gram = learner.kernel(rows, torch.cat([rows, rows[:1]])).to_dense().detach().numpy()[:, :-1]
    gain = np.linalg.solve(gram[:count, :count] + 25 * np.eye(count), gram[:count, count:]).T
    variances = (gram[count:, count:] - gain @ gram[:count, count:]).diagonal()
    means, deviations = posterior(learner, asked)[:, np.arange(len(queries)), asked.actions]
    assert action_role(kernel) == role
    assert means == pytest.approx(gain @ learner.utility_targets(data), abs=1e-3)
    assert deviations**2 == pytest.approx(variances, abs=1e-3)


def test_actions_share_the_cap_and_the_policy_reports_its_size():
    settings = {"cap": 50, "threshold": 1e-6, "noise": 2}
    policy = mogp.train("CamRestaurants", learner="rbf", episodes=100, learner_settings=settings)
    sizes = [len(rows) for name, rows in policy._learner.arrays().items() if "points" in name]
    assert max(sizes) == 3
    assert 32 < kernels.dictionary_size(policy) == sum(sizes) <= 50
    with pytest.raises(mogp.InputError, match="only a policy trained on a kernel"):
        kernels.dictionary_size(mogp.train("CamRestaurants", learner="paper", episodes=1))


def test_fitting_raises_the_likelihood_and_leaves_the_original_alone():
    kernel = kernels.rbf()
    fit = kernels.fit("CamRestaurants", kernel, episodes=50, points=120)
    assert fit.after > fit.before
    assert fit.noise != pytest.approx(5, abs=0.01)
    assert fit.kernel.kernels[2].kernel.lengthscale.item() != pytest.approx(0.5, abs=0.01)
    assert kernel.kernels[2].kernel.lengthscale.item() == pytest.approx(0.5)
    assert mogp.train("TV", learner=fit.kernel, episodes=2).episodes == 2  # another layout


def test_fitting_takes_logged_episodes(tmp_path):
    mogp.collect("CamRestaurants", out=tmp_path / "logs.jsonl", episodes=30)
    fit = kernels.fit("CamRestaurants", kernels.paper(), logs=tmp_path / "logs.jsonl", points=100)
    assert fit.after > fit.before
    with pytest.raises(mogp.InputError, match="differs from this task"):
        kernels.fit("Laptops", kernels.paper(), logs=tmp_path / "logs.jsonl")


class Distance(gk.Kernel):
    def forward(self, x1, x2, diag=False, **params):
        return self.covar_dist(x1, x2, diag=diag)


@pytest.mark.parametrize(
    ("kernel", "settings", "message"),
    [
        (gk.RBFKernel, {}, "expected a GPyTorch kernel"),
        (gk.RBFKernel(active_dims=(900,)), {}, "73 belief, 16 action and 2 weight columns"),
        (On("weights", gk.RBFKernel(ard_num_dims=3)), {}, "ard_num_dims"),
        (On("action", gk.IndexKernel(3)), {}, "cannot be used on this task"),
        (gk.RBFKernel(batch_shape=torch.Size([2])), {}, "shape"),
        (Distance(), {}, "positive semi-definite"),
        ("rbf", {"cap": 15}, "cap must be at least 16"),
        ("rbf", {"threshold": 0}, "threshold"),
        ("rbf", {"noise": float("nan")}, "noise"),
        ("rbf", {"nosie": 1}, "nosie"),
    ],
)
def test_a_bad_kernel_or_setting_is_refused_before_training(task, kernel, settings, message):
    with pytest.raises(mogp.InputError, match=message):
        make_learner(task.spec, kernel, **settings)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: On("state", gk.RBFKernel()), "'belief', 'action' and 'weights'"),
        (lambda: On("belief", SameAction()), "cannot hold another On"),
        (lambda: On("belief", gk.IndexKernel(3)), "'action' alone"),
        (lambda: kernels.rbf(lengthscale=0), "positive"),
        (lambda: kernels.matern(nu=1), "0.5, 1.5 or 2.5"),
        (lambda: kernels.fit("TV", kernels.rbf(), points=10**6), "at most 5,000"),
    ],
)
def test_bad_arguments_name_their_cause(call, message):
    with pytest.raises(mogp.InputError, match=message):
        call()
