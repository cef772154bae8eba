"""The study as published: its state, its learner, its test of success and its report."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr

import mogp
from mogp.commands.balance.plan import Budget, Plan
from mogp.commands.study.as_published.plan import CHANGES, published_plan
from mogp.commands.study.report import REPORT_FILES, study_report
from mogp.core.streams import Phase, episode_keys
from mogp.dialogue.domain_files import load_domain
from mogp.dialogue.system.observation import method_columns
from mogp.dialogue.task import DialogueTask
from mogp.learners.loop import record, train
from mogp.learners.scaled_task import scaled_task
from tests.dialogue.stage import CAFES, Desk

HOTELS, BUDGET = load_domain("CamHotels"), Budget(50, None, 20, 1, 3)
EVEN = np.array([[0.5, 0.5]])


def replicate(changes=CHANGES, domain=HOTELS):
    return published_plan(domain, BUDGET, changes).replicates[0]


def trained(run, weights=None):
    run.train(learner := run.new_learner(), weights)
    return learner


@pytest.mark.parametrize(
    ("changes", "weights", "factor"),
    [(CHANGES, None, 1), (CHANGES, np.array([0.7, 0.3]), 5 / 3), (["updates"], None, 1)],
)
def test_the_compiled_loop_learns_what_the_general_one_does(changes, weights, factor):
    run = replicate(changes)
    run = replace(run, task=scaled_task(run.task, factor))
    fast, general = trained(run, weights), run.new_learner()
    run.train(fast, weights)  # a second batch must go on to new users
    train(run.task, general, seed=run.seed, episodes=100, weights=weights)
    assert (fast.episodes, fast.steps) == (100, general.steps)
    np.testing.assert_allclose(fast.posterior.mean, general.posterior.mean, atol=1e-3)
    np.testing.assert_allclose(fast.posterior.root, general.posterior.root, atol=1e-4)


def test_with_no_change_it_is_the_plain_study_and_each_change_alters_that():
    def results(run):
        learners = trained(run), trained(run, EVEN[0])
        tests = [run.test(each.act, EVEN).totals.tolist() for each in learners]
        seen, _ = run.task.make_envs(20, 0).reset(seed=0)
        return tests, learners[0].means(seen, EVEN.repeat(20, axis=0)).round(5).tolist()

    plain = results(Plan.of(DialogueTask(HOTELS, hang_up=False), BUDGET, "paper").replicates[0])
    assert results(replicate(())) == plain
    # Only the tests of success can agree on so few dialogues; test_last_named.py has that change.
    for change in set(CHANGES) - {"success"}:
        assert results(replicate([change])) != plain, change


def test_the_posterior_is_gp_sarsas_with_all_the_reward_on_the_last_step():
    """Engel et al. (2005), solved densely: rewards = H Q + noise, with covariance 25 H H'."""
    run = replicate()
    learner, keys = run.new_learner(), episode_keys(0, Phase.TRAIN, 0, 4)
    batch = record(run.task.make_envs(4, 0), learner.explore, learner.sample_weights(keys), keys)
    learner.learn(batch)
    state = batch.observations[:, slice(*run.task.spec.structure.state)]
    x = np.hstack([state, batch.step_weights / np.linalg.norm(batch.step_weights, axis=1)[:, None]])
    last = batch.lengths.cumsum() - 1
    kernel = x @ x.T * (batch.actions[:, None] == batch.actions)
    differences, rewards = np.eye(len(x)) - np.eye(len(x), k=1), np.zeros(len(x))
    differences[last[:-1], last[:-1] + 1] = 0
    rewards[last] = (batch.totals * batch.weights).sum(axis=1)
    covariance = differences @ (kernel + 25 * np.eye(len(x))) @ differences.T
    expected = kernel @ differences.T @ np.linalg.solve(covariance, rewards)
    found = learner.means(batch.observations, batch.step_weights)[np.arange(len(x)), batch.actions]
    np.testing.assert_allclose(found, expected, atol=1e-8)


def test_training_weights_are_uniform_on_the_hundredths():
    weights = replicate().new_learner().sample_weights(episode_keys(0, Phase.TRAIN, 0, 20_200))
    values, counts = np.unique(weights[:, 0], return_counts=True)
    assert values.tolist() == [at / 100 for at in range(101)]
    assert 150 < counts.min() <= counts.max() < 250
    np.testing.assert_allclose(weights.sum(axis=1), 1)


def test_testing_draws_from_the_posterior_at_its_own_width():
    run = replicate(set(CHANGES) - {"acting state"})
    learner = trained(run)
    seen, _ = run.task.make_envs(1, 0).reset(seed=[0])
    mask = np.zeros((1, len(run.task.spec.actions)), np.int8)
    mask[0, :2] = 1
    means, spreads = learner.means(seen, EVEN)[0, :2], learner.deviations(seen, mask, EVEN)[0, :2]
    rows = (each.repeat(4000, axis=0) for each in (seen, mask, EVEN))
    second = learner.act(*rows, episode_keys(0, Phase.TEST, 0, 4000)).mean()
    assert second == pytest.approx(ndtr((means[1] - means[0]) / np.hypot(*spreads)), abs=0.025)


def test_the_state_holds_every_belief_and_each_learner_reads_its_own_form():
    run = replicate(domain=CAFES)
    heard = {"thai": 0.3, "greek": 0.2, "french": 0.15, "polish": 0.1}
    scored = [(f"inform(food={food})", score) for food, score in heard.items()]
    seen, learner = Desk(run.task).hears(*scored).observation[None], run.new_learner()
    origin = np.append(learner.form.origin, [0, 0])
    food, method = slice(5, 11), slice(*method_columns(run.task.spec))  # area has 3 values
    beliefs, methods = np.array([0.25, *heard.values(), 0]), np.array([4, 3, 0, 0, 0]) / 7

    (learning,), (acting,) = (
        origin + learner.features(seen, np.array([[0.6, 0.8]]) / 1.4, a) for a in (False, True)
    )
    assert learning[food] == pytest.approx(beliefs / np.linalg.norm(beliefs))
    assert [*learning[method], *learning[-2:]] == pytest.approx([0.8, 0.6, 0, 0, 0, 0.6, 0.8])
    assert acting[method] == pytest.approx([0, 1, 0, 0, 0])

    learner.begin(0, EVEN[0])
    (learning,), (acting,) = (origin + learner.features(seen, EVEN, a) for a in (False, True))
    assert [*learning[food], *learning[method], *learning[-2:]] == pytest.approx(
        [*beliefs, *methods, 0, 0]
    )
    assert acting[method] == pytest.approx([0, 3 / 7, 0, 0, 0])


def test_a_study_reports_all_its_seeds_and_the_first_five():
    small = {"episodes": 15, "eval_episodes": 8, "jobs": 1, "progress": False}
    six, five = (mogp.study(as_published=True, domains="TV", seeds=n, **small) for n in (6, 5))
    (domain,) = six.domains
    assert domain.with_hang_up is None
    assert six.command.startswith("mogp study --as-published --domains TV --episodes 15")
    assert five.five_seeds is None
    assert six.five_seeds.claims[:2] == five.claims[:2]
    standard = five.domains[0].without_hang_up.retraining.standard.points[-1]
    assert six.five_seeds.final_tests["TV"].points["standard"] == standard
    report = study_report(six)
    assert "as published" in report.headline
    assert {*report.texts} == {"tables.md", "table1.tex", "table1-five-seeds.tex"}
    assert {*report.texts, *(f"{name}.csv" for name in report.exports)} <= set(REPORT_FILES)


def test_another_learner_is_refused():
    with pytest.raises(mogp.InputError, match="leave out --learner"):
        mogp.study(as_published=True, learner="shared")


def test_a_new_process_trains_and_then_tests_with_cached_code():
    """The compiled loop holds copies of functions that testing loads after it."""
    run = replicate()
    expected = run.test(trained(run).act, EVEN).totals.sum()
    code = (
        "import pickle, sys; run, even = pickle.load(sys.stdin.buffer); learner = run.new_learner()"
        "; run.train(learner); print(run.test(learner.act, even).totals.sum())"
    )
    command, given = [sys.executable, "-c", code], pickle.dumps((run, EVEN))
    done = subprocess.run(command, input=given, capture_output=True, check=True)
    assert float(done.stdout) == expected
