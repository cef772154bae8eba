"""From the rounds of cross-validation to scores, tests and a model-based balance."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.special import stdtr

from mogp.core.arrays import Floats
from mogp.decision.choice import choose_weights
from mogp.decision.criteria import make_criteria
from mogp.decision.evidence import Sweep, margin, paired_difference, seed_margin
from mogp.decision.results import Choice, Curve, Difference
from mogp.sources.logs.hybrid.models import REINFORCEMENT, SUPERVISED, Rule
from mogp.sources.logs.hybrid.problem import Measures, Problem
from mogp.sources.logs.hybrid.protocol import Fit, Round
from mogp.sources.logs.hybrid.results import Comparison, CrossValidation, ModelFit, ScoreRow, Trial

POLICIES = ("hybrid", "supervised", "reinforcement")
_MOST_SYSTEMS = 20
_FALLBACKS_NOTED = 0.01
_WEAK_CORRELATION = 0.2


def summarise(problem: Problem, runs: Sequence[Sequence[Round]]) -> dict[str, Any]:
    """The measured fields of a `HybridResult`. The last run is the one reported."""
    rounds, logged = runs[-1], problem.logged
    users, score = list(rounds[0].tests), problem.score
    by_user = {
        user: {name: float(_measures(rounds, user, name)[score].mean()) for name in POLICIES}
        for user in users
    }
    sizes, *columns = np.transpose([each.fit for each in rounds])
    fit = Fit(int(sizes.sum()), *np.average(columns, axis=1, weights=sizes))
    surprisals = [each.user_surprisal for each in rounds if each.user_surprisal is not None]
    return {
        "dialogues": len(logged.users),
        "users": len(np.unique(logged.users)),
        "decisions": len(problem.decisions.actions),
        "features": problem.decisions.features.shape[1],
        "actions": problem.decisions.masks.shape[1],
        "perplexity": np.exp(fit.surprisal),
        "fit": ModelFit(
            unigram_perplexity=np.exp(fit.unigram_surprisal),
            q_error=np.sqrt(fit.squared_error),
            mean_error=np.sqrt(fit.return_variance),
            user_perplexity=np.exp(np.mean(surprisals)) if surprisals else None,
        ),
        "score": score,
        "scores": {"logged": logged.whole[score].mean(), **by_user[users[0]]},
        "scores_by_user": by_user,
        "success_correlations": logged.correlations,
        "whole": _table(problem, rounds, logged.whole, cut=False),
        "until_offer": _table(problem, rounds, logged.until_offer, cut=True),
        "comparisons": list(_comparisons(problem, rounds)),
        "cross_validations": [_cross_validation(run, score) for run in runs],
    }


def best_rule(rounds: Sequence[Round]) -> Rule:
    rules = rounds[0].validation_scores
    return max(rules, key=lambda rule: sum(each.validation_scores[rule] for each in rounds))


def model_based_choice(
    problem: Problem, rounds: Sequence[Round], grid: Floats, dialogue: bool
) -> tuple[dict[str, Curve], Choice]:
    """Each fold counts as a seed. The rules' own advice names options that logs do not have."""
    sweeps = {
        user: Sweep.of(problem.objectives, grid, [each.sweeps[user] for each in rounds])
        for user in rounds[0].sweeps
    }
    learned = sweeps.pop(next(iter(sweeps)))
    curves = {name: sweep.points() for name, sweep in {"hybrid": learned, **sweeps}.items()}
    choice = choose_weights(learned, make_criteria(problem.objectives), dialogue=dialogue)
    advice = (
        "The hybrid policy keeps close to the logs, so it can show only the trade-offs that they "
        "hold. Sweep other --weights, or add logs from systems that behave differently."
    )
    return curves, choice.model_copy(update={"advice": choice.advice and advice})


def fit_notes(fit: ModelFit, problem: Problem) -> list[str]:
    """Cautions where the logs cannot support the scores or a balance."""
    notes = []
    if fit.q_error >= fit.mean_error:
        notes.append(
            "On held-out dialogues, Q predicts returns no better than their mean. These logs say "
            "little about which actions pay, so trust neither the hybrid's gain nor a balance."
        )
    if (correlation := problem.logged.correlations.get(problem.score, 1)) < _WEAK_CORRELATION:
        notes.append(
            f"The score has a correlation of only {correlation:.2f} with logged success, so a "
            "higher score need not mean more success."
        )
    return notes


def fallback_notes(run: CrossValidation) -> list[str]:
    return [
        f"With {Rule(trial.kind, trial.value)}, u was above every Q in {trial.fallbacks:.0%} of "
        "decisions. The supervised policy took those."
        for trial in run.trials
        if trial.fallbacks >= _FALLBACKS_NOTED
    ]


def _measures(
    rounds: Sequence[Round], user: str, policy: str | Rule, cut: bool = False
) -> Measures:
    """Each measure as (folds, calls). The hybrid is each fold's own choice."""
    named = {"supervised": SUPERVISED, "reinforcement": REINFORCEMENT}
    folds = [
        each.tests[user][policy if isinstance(policy, Rule) else named.get(policy, each.chosen)]
        for each in rounds
    ]
    parts = [(cut and fold.until_offer) or fold.measures for fold in folds]
    return {name: np.stack([part[name] for part in parts]) for name in parts[0]}


def _row(name: str, learned: bool, measures: Measures, score: str) -> ScoreRow:
    values = measures[score]
    mean, half = values.mean(), seed_margin(values) if learned else margin(values)
    means = {measure: each.mean() + 0.0 for measure, each in measures.items()}
    interval = (mean - half, mean + half)
    return ScoreRow(name=name, learned=learned, calls=values.size, means=means, ci95=interval)


def _table(
    problem: Problem, rounds: Sequence[Round], logged: Measures | None, *, cut: bool
) -> list[ScoreRow]:
    """The learned policies, all logged calls, and then each logged system, best first."""
    if logged is None:
        return []
    judge, score = next(iter(rounds[0].tests)), problem.score
    learned = [_row(name, True, _measures(rounds, judge, name, cut), score) for name in POLICIES]
    systems = np.array(problem.logged.systems)
    names = np.unique(systems).tolist()
    rows = [
        _row(name or "unnamed", False, {m: v[systems == name] for m, v in logged.items()}, score)
        for name in (names if 1 < len(names) <= _MOST_SYSTEMS else ())
    ]
    rows.sort(key=lambda row: -row.means[score])
    return [*learned, _row("all logged", False, logged, score), *rows]


def _comparisons(problem: Problem, rounds: Sequence[Round]) -> Iterator[Comparison]:
    users, logged = list(rounds[0].tests), problem.logged
    for user in users:
        hybrid, *others = (_measures(rounds, user, name)[problem.score] for name in POLICIES)
        for name, other in zip(POLICIES[1:], others, strict=True):
            over_calls = paired_difference(hybrid.reshape(1, -1), other.reshape(1, -1)).p_value
            difference = paired_difference(hybrid, other)
            yield Comparison(
                other=name, user=user, difference=difference, p_value_over_calls=over_calls
            )
        if user == users[0]:
            # A policy that closes at its first offer is compared with calls cut at the same place.
            fair = logged.until_offer if problem.closes_at_offer else None
            yield _against_logged(hybrid, (fair or logged.whole)[problem.score], user, bool(fair))


def _against_logged(hybrid: Floats, logged: Floats, user: str, cut: bool) -> Comparison:
    gap = float(hybrid.mean() - logged.mean())
    half = float(np.hypot(seed_margin(hybrid), margin(logged)))
    over_calls = _welch(hybrid.ravel(), logged)
    p_value = max(over_calls, _welch(hybrid.mean(axis=1), logged))
    return Comparison(
        other="logged, until the first offer" if cut else "logged",
        user=user,
        difference=Difference(mean=gap, ci95=(gap - half, gap + half), p_value=p_value),
        p_value_over_calls=over_calls,
    )


def _welch(first: Floats, second: Floats) -> float:
    """The two-sided p-value for equal means of independent samples."""
    sizes, gap = np.array([first.size, second.size]), abs(first.mean() - second.mean())
    variances = np.array([first.var(ddof=1), second.var(ddof=1)]) / sizes
    if variances.sum() == 0:
        return float(gap == 0)
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    return float(2 * stdtr(freedom, -gap / np.sqrt(variances.sum())))


def _cross_validation(rounds: Sequence[Round], score: str) -> CrossValidation:
    users, trials = list(rounds[0].tests), []
    supervised = _measures(rounds, users[0], SUPERVISED)[score]
    for rule in rounds[0].judged:
        tallies = [each.judged[rule].tally for each in rounds]
        decisions = max(sum(tally.decisions for tally in tallies), 1)
        met = [user for user in users if all(rule in each.tests[user] for each in rounds)]
        scores = {user: _measures(rounds, user, rule)[score] for user in met}
        trials.append(
            Trial(
                kind=rule.kind,
                value=rule.value + 0.0,
                departures=sum(tally.departures for tally in tallies) / decisions,
                fallbacks=sum(tally.fallbacks for tally in tallies) / decisions,
                scores={user: values.mean() for user, values in scores.items()},
                gain=paired_difference(scores[users[0]], supervised),
            )
        )
    chosen = tuple(str(each.chosen) for each in rounds)
    return CrossValidation(folds=len(rounds), trials=tuple(trials), chosen=chosen)
