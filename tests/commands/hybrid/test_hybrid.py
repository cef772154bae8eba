"""`hybrid`, `collect`, the baseline and the warm start, end to end."""

import json
import os
import pickle
import random
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import mogp
from mogp.cli import app
from mogp.commands.hybrid.results import HybridResult
from mogp.commands.hybrid.verdicts import IMITATION_NAME, LOGGED, compare_with_logs
from mogp.core.files import pack_arrays, unpack_arrays
from mogp.corpora.reading import read_logs
from mogp.decision.statistics import Estimate
from mogp.learners.hybrid.baseline import fit_actor
from mogp.learners.hybrid.collection import collect_episodes
from mogp.learners.hybrid.warm_start import read_warm_start
from mogp.learners.loop import evaluate, train
from mogp.learners.registry import make_learner
from mogp.policies.hybrid import load_hybrid_policy
from mogp.tasks import resolve_task

FIXTURES = Path(__file__).parents[2] / "fixtures"
GRID = np.array([[0.1, 0.9], [0.7, 0.3]])
ASKED = [
    {"speaker": "system", "acts": "opening_closing(greeting_goodbye)"},
    {"speaker": "system", "acts": "request(orig_city)"},
]


@pytest.fixture(scope="module")
def run(flights_log, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    arguments = ["--calls", "150", "--folds", "3", "--score", "slots", "--weights", "0.1,0.8"]
    outcome = CliRunner().invoke(
        app, ["hybrid", str(flights_log), "--out", str(folder), *arguments]
    )
    assert outcome.exit_code == 0, outcome.exception
    return folder, json.loads((folder / "results.json").read_text()), outcome.stdout


def test_the_results(run):
    folder, results, printed = run
    scores = results["scores"]
    assert (results["format"], results["dialogues"]) == (1, 210)
    assert 1 < results["perplexity"] < results["fit"]["unigram_perplexity"] / 4
    assert (
        min(scores["hybrid"], scores["supervised"], scores["logged"]) > scores["reinforcement"] + 50
    )
    low, high = (point["mean"] for point in results["curves"]["hybrid"])
    assert low["turns"] < high["turns"]
    assert low["success"] < high["success"]
    assert "model-based balance" in printed
    names = ("table3.csv", "table4.csv", "figure2.png", "figure3.svg", "curves.png", "report.html")
    assert all((folder / name).stat().st_size > 100 for name in names)


def test_names_stay_text(run):
    folder, _, printed = run
    assert "=<script>$x$ [red]\\x1b[2j echoing" in printed
    assert "<script>$x$" not in (folder / "report.html").read_text()
    assert "\n'=<script>" in (folder / "table3.csv").read_text()


def test_the_saved_policy_asks_releases_and_moves_on(run):
    policy = load_hybrid_policy(run[0] / "policy.npz")
    assert policy.action([]) == "opening_closing(greeting_goodbye)"
    assert policy.action(ASKED) == policy.action(ASKED, 0.8) == "release_turn"
    answer = {"speaker": "user", "acts": "inform(orig_city); unheard_of(x)", "confidence": 0.9}
    likelihood = policy.probabilities([*ASKED, answer])
    assert sum(likelihood.values()) == pytest.approx(1, abs=1e-5)
    assert likelihood["request(dest_city)"] > 5 * likelihood["request(orig_city)"]
    assert policy.action([], mask=[name == "offer" for name in policy.actions]) == "offer"
    with pytest.raises(mogp.InputError, match="speaker"):
        policy.action([{"acts": "bye"}])


def test_the_stored_policy_and_results_open():
    policy = load_hybrid_policy(FIXTURES / "hybrid-policy-1.npz")
    asked = {"speaker": "system", "acts": policy.action([])}
    answered = {"speaker": "user", "acts": "inform(area, food)"}
    assert asked["acts"] == "request(area)"
    assert policy.action([asked, answered]) == "inform(food); offer"
    # It learned to read no values, and so still takes this for an offer.
    none, ash = (
        [{"speaker": "system", "acts": f"inform(name={n})"}, answered] for n in ("none", "ash")
    )
    assert policy.probabilities(none) == policy.probabilities(ash)
    result = HybridResult.model_validate_json((FIXTURES / "hybrid-results-1.json").read_text())
    assert (result.dialogues, result.whole[0].name) == (80, "hybrid")


def test_a_stored_policy_of_format_2_tells_no_match_from_an_offer():
    policy = load_hybrid_policy(FIXTURES / "hybrid-policy-2.npz")
    wish, silence = {"speaker": "user", "acts": "inform(area=north)"}, {"speaker": "user"}
    none, ash = (
        [wish, {"speaker": "system", "acts": f"inform(name={n})"}, silence] for n in ("none", "ash")
    )
    assert policy.probabilities(none)["request(area)"] == pytest.approx(0.9997995, abs=1e-5)
    assert policy.probabilities(ash)["reqmore"] == pytest.approx(0.9997666, abs=1e-5)
    assert policy.action(ash) == "reqmore"


@pytest.mark.filterwarnings("ignore")
def test_a_mutated_policy_acts_or_is_refused(tmp_path):
    header, arrays = unpack_arrays(FIXTURES / "hybrid-policy-1.npz", "hybrid policy", 1)
    rng, refused = random.Random(0), 0
    junk = [None, -1, 10**9, "x", [], [1], [[1]], {}, ["U", 1e30], {"slots": [], "values": {}}]
    for _ in range(rounds := int(os.environ.get("MOGP_FUZZ", 150))):
        changed = {**header, rng.choice(list(header)): rng.choice(junk)}
        (tmp_path / "p.npz").write_bytes(pack_arrays("hybrid policy", 1, changed, arrays))
        refused += 1
        with suppress(mogp.InputError):
            policy = load_hybrid_policy(tmp_path / "p.npz")
            assert {policy.action(ASKED), policy.action(ASKED, 0.5)} <= set(policy.actions)
            refused -= 1
    assert 0 < refused < rounds


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda lines: lines[:49], {}, "too small: it has 49 dialogues"),
        (lambda lines: [], {}, "too small: it has 0 dialogues"),
        (
            lambda lines: [{**line, "success": None} for line in lines],
            {"weights": 0.5},
            "needs an outcome",
        ),
        (lambda lines: [{**line, "user": "me"} for line in lines], {}, "too few users"),
        (lambda lines: [{**d, "turns": d["turns"][:1]} for d in lines], {}, "never answers a user"),
        (list, {"reward": {"joy": 1}}, "no term 'joy'"),
        (list, {"folds": 1}, "folds"),
        (list, {"require": "joy>=1"}, "joy"),
        (list, {"require": "share(turns>20)<=0.1%", "calls": 100}, "give --calls"),
        (list, {"score": "best"}, "'slots' or 'task'"),
        (list, {"weights": "0.5,2"}, "from 0 to 1"),
    ],
)
def test_refusals_write_nothing(flights_log, tmp_path, change, options, message):
    lines = change([json.loads(line) for line in flights_log.read_text().splitlines()[:60]])
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with pytest.raises(mogp.InputError, match=message):
        mogp.hybrid(tmp_path / "a.jsonl", out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_another_commands_results_are_not_replaced(tmp_path):
    (tmp_path / "results.json").write_text('{"format": 1, "learner": "paper"}')
    with pytest.raises(mogp.InputError, match="not part of this run"):
        mogp.hybrid("flights", out=tmp_path)


def test_hybrid_replaces_neither_a_users_file_nor_another_run(run, flights_log, tmp_path):
    corpus = shutil.copy(flights_log, tmp_path / "logs.jsonl")
    (tmp_path / "table3.csv").write_text("mine")
    with pytest.raises(mogp.InputError, match=r"table3.csv is not part of this run"):
        mogp.hybrid(corpus, out=tmp_path, calls=100, folds=2)
    assert (tmp_path / "table3.csv").read_text() == "mine"
    with pytest.raises(mogp.InputError, match="different run"):
        mogp.hybrid(corpus, out=run[0], seed=5)


def test_not_even_force_lets_hybrid_replace_its_own_corpus(flights_log, tmp_path):
    corpus = shutil.copy(flights_log, tmp_path / "logs.jsonl")
    (tmp_path / "users.csv").symlink_to(corpus)
    with pytest.raises(mogp.InputError, match="is read by this command"):
        mogp.hybrid(corpus, out=tmp_path, force=True)


def test_a_policy_keeps_its_verdict_and_is_not_loaded_in_silence_if_it_did_worse(run):
    verdict = run[1]["against_logged"]["verdict"]
    assert load_hybrid_policy(run[0] / "policy.npz").against_logged == verdict
    with pytest.warns(UserWarning, match="did worse than the logged system"):
        policy = mogp.load_policy(FIXTURES / "hybrid-policy-3.npz")
    assert (policy.against_logged, policy.action(0, mask=[1, 1])) == ("worse", "1")


def test_logs_whose_outcome_is_chance_get_a_warning(flights_log, tmp_path):
    rng, lines = random.Random(0), flights_log.read_text().splitlines()
    turns = [record["turns"] for record in map(json.loads, lines) if "turns" in record]
    shuffled = (json.dumps({"turns": each, "success": rng.random() < 0.5}) for each in turns)
    (tmp_path / "noise.jsonl").write_text("\n".join(shuffled))
    result = mogp.hybrid(tmp_path / "noise.jsonl", calls=100, folds=2, weights=[0.8])
    assert any("correlation of only" in note for note in result.notes)
    assert (result.against_logged.verdict, result.choice.verdict) == ("cannot tell", "unsupported")
    assert "predicts success no better than chance" in result.choice.checks[0].detail


def test_the_verdict_compares_calls_that_are_cut_alike(run):
    results = HybridResult.model_validate(run[1])
    found, cut = results.against_logged, {row.name: row for row in results.until_offer}
    assert found.until_offer
    assert found.logged == pytest.approx(cut["all logged"].means["slot_score"])
    assert run[2].startswith(found.headline[:40])


@pytest.mark.parametrize(
    ("logged", "imitation", "n_gram", "correlation", "verdict"),
    [
        (5, 5, 0.1, 0.5, "better"),
        (-5, -5, -0.1, 0.5, "worse"),
        (5, 0.1, 5, 0.5, "cannot tell"),  # the learned user is kind to every policy
        (0.1, 5, 5, 0.5, "cannot tell"),  # the imitation is poor
        (5, -5, -5, 0.5, "cannot tell"),
        (5, 5, -0.1, 0.5, "cannot tell"),
        (5, 5, 5, 0.1, "cannot tell"),
    ],
)
def test_a_verdict_needs_its_comparisons_to_agree(
    run, logged, imitation, n_gram, correlation, verdict
):
    gaps = [(LOGGED, logged), (IMITATION_NAME, imitation), (IMITATION_NAME, n_gram)]
    comparisons = [
        {
            "other": other,
            "user": "",
            "p_value_over_calls": 0,
            "difference": Estimate(gap, 1, 9).difference(),
        }
        for other, gap in gaps
    ]
    changes = {"comparisons": comparisons, "success_correlations": {"slot_score": correlation}}
    assert compare_with_logs(HybridResult.model_validate(run[1] | changes)).verdict == verdict


def test_logs_with_no_outcome_give_the_supervised_policy(flights_log, tmp_path):
    (tmp_path / "a.jsonl").write_text(flights_log.read_text().replace('"success"', '"booked"'))
    result = mogp.hybrid(tmp_path / "a.jsonl", out=tmp_path / "out", calls=100, folds=2)
    assert (list(result.scores), result.policy_rule) == (["logged", "supervised"], "supervised")
    assert "only the supervised policy was learned" in (tmp_path / "out/report.html").read_text()
    assert result.policy.action(ASKED) == result.policy.action(ASKED, 0.1) == "release_turn"


def test_the_command_repeats_the_run(flights_log, tmp_path):
    lines = flights_log.read_text().replace('"success"', '"is booked"').splitlines()[:60]
    (path := tmp_path / "it's a log.jsonl").write_text("\n".join(lines))
    options = {
        "reward": {"success": 50.5},
        "outcome": "is booked",
        "weights": [(2 / 3, 1 / 3)],
        "seed": 3,
    }
    result = mogp.hybrid(path, calls=100, folds=2, trace_decay=0.5, **options)
    arguments = [*shlex.split(result.command)[1:], "--out", str(tmp_path / "out")]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    again = HybridResult.model_validate_json((tmp_path / "out" / "results.json").read_text())
    assert again.model_dump() == result.model_dump()


@pytest.fixture(scope="module")
def task():
    return resolve_task("CamRestaurants")


@pytest.fixture(scope="module")
def collected(tmp_path_factory):
    out = tmp_path_factory.mktemp("collected") / "log.jsonl"
    return mogp.collect("CamRestaurants", out=out, episodes=240, seed=3)


def test_a_collected_log_holds_the_episodes_and_says_who_made_them(task, collected):
    log, made = read_logs(collected.path), collect_episodes(task, episodes=240, seed=3)
    assert (log.spec, log.systems, log.policies) == (task.spec, made.systems, made.policies)
    for name, array in vars(made.episodes).items():
        np.testing.assert_allclose(getattr(log.episodes, name), array, atol=1e-6)
    best, _, worst = (means["success"] for means in collected.means.values())
    assert best > worst + 0.1
    with pytest.raises(mogp.InputError, match="exists"):
        mogp.collect("CamRestaurants", out=collected.path)


def test_collect_finds_an_unwritable_file_before_it_makes_the_task(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(mogp.InputError, match="cannot be written"):
        mogp.collect("no such task", out=tmp_path / "file" / "log.jsonl")


def test_the_stored_collected_log_opens():
    log = read_logs(FIXTURES / "collected-1.jsonl")
    assert (len(log.episodes), len(log.spec.objectives)) == (3, 2)
    assert log.episodes.observations.shape == (log.episodes.lengths.sum(), 2)


def test_hybrid_reads_a_collected_log_and_repeats_itself(task, collected):
    first, second = (mogp.hybrid(collected.path, calls=300, folds=2) for _ in range(2))
    assert first.model_dump() == second.model_dump()
    assert first.scores["hybrid"] > first.scores["logged"]
    assert first.logging_policies == collected.policies
    observations, info = task.make_envs(1, 0).reset(seed=[1])
    state, mask = observations[0], info["action_mask"][0]
    assert first.policy.action(state, 0.02, mask=mask) == "bye"
    assert first.policy.action(state, 0.9, mask=mask) != "bye"
    low, high = mogp.evaluate(
        "CamRestaurants", first.policy, weights=[0.02, 0.9], episodes=50
    ).points
    assert low.mean["success"] < 0.1 < 0.8 < high.mean["success"]


def test_a_requirement_brings_a_sweep_and_decides_its_choice(collected):
    free, short, none = (
        mogp.hybrid(collected.path, require=f"turns<={most}", maximize="success", **options)
        for most, options in (
            (25, {"calls": 100, "folds": 2}),
            (3, {"calls": 100, "folds": 2, "weights": "0.02,0.9", "confidence": 0.5}),
            (0.5, {"calls": 100, "folds": 2, "weights": 0.9}),
        )
    )
    assert (len(free.curves["hybrid"]), free.choice.rule) == (9, "constraints")
    assert free.choice.point.mean["success"] > 0.7
    assert short.choice.weights == (0.02, 0.98)
    assert "turns<=3" in shlex.split(short.command)
    assert (none.choice.weights, none.choice.verdict) == (None, "unsupported")


def test_one_fit_of_the_baseline_serves_every_weight(task):
    log = collect_episodes(task, episodes=600, seed=1)
    actor = fit_actor(log, seed=1, gamma=1.0)
    outcomes = evaluate(
        task, pickle.loads(pickle.dumps(actor)), GRID, seed=1, episodes=200, gamma=1
    )
    (_, short), (success, long) = outcomes.totals.mean(axis=1) / task.spec.objectives.scales
    assert short < long / 2
    assert success > 0.85
    assert "handcrafted" in log.policies


def test_a_warm_start_fails_less_and_its_limit_fades(task, collected):
    start = pickle.loads(pickle.dumps(read_warm_start(collected.path, task)))
    successes = []
    for warm in (False, True):
        learner, batches = make_learner(task.spec, "paper"), []
        guided = {"explore": start.teach(learner, 0)} if warm else {}
        train(
            task, learner, seed=0, episodes=100, weights=GRID[1], on_batch=batches.append, **guided
        )
        successes.append(sum(batch.rewards[:, 0].sum() for batch in batches) / 40)
    assert 100 - successes[1] < (100 - successes[0]) / 2
    seen, masks = start.episodes.observations, start.episodes.masks
    narrowed = start.narrowed(seen, masks, 0)
    assert (narrowed <= masks).all()
    assert narrowed.any(axis=1).all()
    assert narrowed.sum() < masks.sum() / 2
    assert (start.narrowed(seen, masks, start.fade) == masks).all()


def test_the_papers_kernel_is_taught_as_the_papers_learner_is(task, collected):
    start, taught = read_warm_start(collected.path, task), []
    for choice in ("paper", mogp.kernels.paper()):
        learner = make_learner(task.spec, choice)
        learner.learn = lambda episodes: taught.append(episodes.weights)
        start.teach(learner, 0)
    assert len(taught) == 8
    np.testing.assert_array_equal(taught[:4], taught[4:])


def test_a_warm_start_needs_logs_of_the_same_task(collected):
    other = resolve_task("Laptops")
    with pytest.raises(mogp.InputError, match="logged on CamRestaurants"):
        read_warm_start(collected.path, other)
