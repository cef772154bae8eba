"""From the folds of cross-validation to scores, comparisons and a model-based balance."""

from collections.abc import Iterator, Sequence

import numpy as np

from mogp.commands.hybrid.results import (
    CombinationScore,
    Comparison,
    CrossValidation,
    HybridResult,
    ModelFit,
    ScoreRow,
)
from mogp.commands.hybrid.verdicts import (
    FOLDS,
    IMITATION_NAME,
    LOGGED,
    LOGGED_UNTIL_OFFER,
    cautions,
    compare_with_logs,
    model_based_choice,
)
from mogp.core.arrays import Floats
from mogp.decision.results import Criteria
from mogp.decision.statistics import Design, estimate, pooled_estimate
from mogp.learners.hybrid.cross_validation import Fold, HeldOutFit, HybridSettings
from mogp.learners.hybrid.dataset import Dataset, Measures
from mogp.learners.hybrid.models.combination import (
    IMITATION,
    REINFORCEMENT,
    SUPERVISED,
    Combination,
)

_MAX_SYSTEMS = 20


def summarise(
    dataset: Dataset,
    runs: Sequence[Sequence[Fold]],
    grid: Floats | None,
    settings: HybridSettings,
    criteria: Criteria,
) -> HybridResult:
    """Gather cross-validation runs into the stored result. The last run gives the tables."""
    folds, logged, score = runs[-1], dataset.logged, dataset.score
    policies = _list_policies(dataset)
    by_user = {
        user: {name: float(_stack(folds, user, each)[score].mean()) for name, each in policies}
        for user in folds[0].tests
    }
    sizes, *columns = np.transpose([fold.fit for fold in folds])
    held_out = HeldOutFit(int(sizes.sum()), *np.average(columns, axis=1, weights=sizes))
    surprisals = [fold.user_surprisal for fold in folds if fold.user_surprisal is not None]
    validations = [_summarise_folds(run, score) for run in runs if dataset.has_outcome]
    result = HybridResult(
        corpus=dataset.name,
        synthetic=dataset.synthetic,
        logging_policies=dataset.logging_policies,
        dialogues=len(logged.users),
        users=len(np.unique(logged.users)),
        decisions=len(dataset.decisions.actions),
        features=dataset.decisions.features.shape[1],
        actions=dataset.decisions.masks.shape[1],
        perplexity=np.exp(held_out.surprisal),
        fit=ModelFit(
            unigram_perplexity=np.exp(held_out.unigram_surprisal),
            q_error=np.sqrt(held_out.squared_error) if dataset.has_outcome else None,
            mean_error=np.sqrt(held_out.return_variance) if dataset.has_outcome else None,
            user_perplexity=np.exp(np.mean(surprisals)) if surprisals else None,
        ),
        score=score,
        scores={"logged": float(logged.whole[score].mean()), **next(iter(by_user.values()))},
        scores_by_user=by_user,
        success_correlations=logged.correlations,
        whole=_tabulate(dataset, folds, logged.whole, cut=False),
        until_offer=_tabulate(dataset, folds, logged.until_offer, cut=True),
        comparisons=tuple(_compare_policies(dataset, folds)),
        cross_validations=tuple(validations),
        policy_rule=str(best_combination(folds)),
        objectives=dataset.objectives,
        curves={},
        choice=None,
        reward=dataset.reward_weights,
        settings=settings,
        notes=dataset.notes,
        conventions=dataset.conventions,
    )
    verdicts = {
        "against_logged": compare_with_logs(result),
        "notes": (*result.notes, *cautions(result)),
    }
    if grid is not None:
        verdicts["curves"], verdicts["choice"] = model_based_choice(dataset, folds, grid, criteria)
    return result.model_copy(update=verdicts)


def best_combination(folds: Sequence[Fold]) -> Combination:
    def total(combination: Combination) -> float:
        return sum(fold.validation_scores[combination] for fold in folds)

    return max(folds[0].validation_scores, key=total, default=SUPERVISED)


def _list_policies(dataset: Dataset) -> list[tuple[str, Combination | None]]:
    """The learned policies, the recommended one first. None is each fold's own choice."""
    if not dataset.has_outcome:
        return [("supervised", SUPERVISED)]
    return [("hybrid", None), ("supervised", SUPERVISED), ("reinforcement", REINFORCEMENT)]


def _stack(
    folds: Sequence[Fold], user: str, combination: Combination | None, cut: bool = False
) -> Measures:
    """Each measure as (folds, calls). With `cut`, calls stop at their first offer."""
    tests = [fold.tests[user][combination or fold.chosen] for fold in folds]
    parts = [(cut and test.until_offer) or test.measures for test in tests]
    return {name: np.stack([part[name] for part in parts]) for name in parts[0]}


def _row(name: str, measures: Measures, score: str, design: Design) -> ScoreRow:
    values = measures[score]
    return ScoreRow(
        name=name,
        learned=design is FOLDS,
        calls=values.size,
        means={measure: float(each.mean()) + 0.0 for measure, each in measures.items()},
        ci95=estimate(values, design).difference().ci95,
    )


def _tabulate(
    dataset: Dataset, folds: Sequence[Fold], logged: Measures | None, *, cut: bool
) -> tuple[ScoreRow, ...]:
    """The learned policies, all logged calls, and then each logged system, best first."""
    if logged is None:
        return ()
    main_user, score = next(iter(folds[0].tests)), dataset.score
    learned = [
        _row(name, _stack(folds, main_user, combination, cut), score, FOLDS)
        for name, combination in _list_policies(dataset)
    ]
    systems, users = np.array(dataset.logged.systems), dataset.logged.users
    names, rows = np.unique(systems).tolist(), []
    for name in names if 1 < len(names) <= _MAX_SYSTEMS else ():
        own = {measure: values[systems == name] for measure, values in logged.items()}
        rows.append(_row(name or "unnamed", own, score, Design(clusters=users[systems == name])))
    rows.sort(key=lambda row: -row.means[score])
    return (*learned, _row("all logged", logged, score, Design(clusters=users)), *rows)


def _compare_policies(dataset: Dataset, folds: Sequence[Fold]) -> Iterator[Comparison]:
    """The recommended policy against the others, call for call, and against the logged calls."""
    (_, recommended), *others = _list_policies(dataset)
    logged, score = dataset.logged, dataset.score
    for rank, user in enumerate(folds[0].tests):
        own = _stack(folds, user, recommended)[score]
        gaps = {
            name: own - _stack(folds, user, combination)[score]
            for name, combination in (*others, (IMITATION_NAME, IMITATION))
        }
        tests = {name: (estimate(g, FOLDS), pooled_estimate(g)) for name, g in gaps.items()}
        if rank == 0:
            # A policy that closes at its first offer is compared with calls cut at the same place.
            cut = logged.until_offer if dataset.closes_at_offer else None
            real = estimate((cut or logged.whole)[score], Design(clusters=logged.users))
            against = estimate(own, FOLDS).minus(real), pooled_estimate(own).minus(real)
            imitation = tests.pop(IMITATION_NAME)
            tests |= {LOGGED_UNTIL_OFFER if cut else LOGGED: against, IMITATION_NAME: imitation}
        for name, (gap, over_calls) in tests.items():
            difference, p_value = gap.difference(), over_calls.p_value
            yield Comparison(
                other=name, user=user, difference=difference, p_value_over_calls=p_value
            )


def _summarise_folds(folds: Sequence[Fold], score: str) -> CrossValidation:
    users, trials = list(folds[0].tests), []
    supervised = _stack(folds, users[0], SUPERVISED)[score]
    for combination in folds[0].main_tests:
        if combination.kind == "imitation":
            continue
        counts = [fold.main_tests[combination].counts for fold in folds]
        decisions = max(sum(each.decisions for each in counts), 1)
        tested = [user for user in users if all(combination in fold.tests[user] for fold in folds)]
        scores = {user: _stack(folds, user, combination)[score] for user in tested}
        trials.append(
            CombinationScore(
                kind=combination.kind,
                value=combination.value + 0.0,
                departures=sum(each.departures for each in counts) / decisions,
                fallbacks=sum(each.fallbacks for each in counts) / decisions,
                scores={user: float(values.mean()) for user, values in scores.items()},
                gain=estimate(scores[users[0]] - supervised, FOLDS).difference(),
            )
        )
    chosen = tuple(str(fold.chosen) for fold in folds)
    return CrossValidation(folds=len(folds), trials=tuple(trials), chosen=chosen)
