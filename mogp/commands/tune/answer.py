"""Builds the result of a search: the choice and its verdict, the curve, effects and notes."""

from collections.abc import Mapping, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from mogp.commands.tune.checks import ConfirmationResults
from mogp.commands.tune.effects import effects, relaxations, without_margins
from mogp.commands.tune.model import CONVENTIONS, SearchModel
from mogp.commands.tune.results import Relaxation, TuneResult, TuneSettings
from mogp.commands.tune.search import Search
from mogp.commands.tune.space import Weights, format_weights
from mogp.commands.tune.trials import Trial
from mogp.core.commands import amended
from mogp.core.text import counted
from mogp.decision import wording
from mogp.decision.choice import decide
from mogp.decision.findings import Remedy, RemedyKind
from mogp.decision.results import Choice, Curve, Point
from mogp.runs.versions import package_versions


def conclude(
    search: Search,
    name: str,
    command: str | None = None,
    notes: Sequence[str] = (),
    suggestions: Sequence[Trial] = (),
    seeded: bool = True,
) -> TuneResult:
    """The answer as it stands. `seeded` is False if the trainer was never given the seeds."""
    config, model = search.config, search.model
    trials = [
        trial if trial.pending else trial.model_copy(update={"failure": search.problem_with(trial)})
        for trial in search.trials
        if trial not in suggestions
    ]
    result = TuneResult(
        name=name,
        terms=config.space.terms,
        trials=tuple(trials),
        suggestions=tuple(suggestions),
        notes=tuple(notes),
        settings=TuneSettings(
            start=config.space.start,
            ranges=config.space.ranges,
            trials=config.trials,
            confirm=config.confirm,
            seed=config.seed,
            eval_episodes=config.episodes,
        ),
        versions=package_versions(),
        command=command,
    )
    if model is None:
        return result
    tests = [trial for trial in search.confirmations if not trial.pending]
    fresh = [trial for trial in tests if search.problem_with(trial) is None]
    with threadpool_limits(1):
        weights = tests[0].weights if tests else model.recommendation.weights
        crashes = list(filter(None, map(search.problem_with, tests)))
        seeded = seeded and all(trial.seed is not None for trial in fresh)
        results = ConfirmationResults(model, weights, fresh, crashes, seeded)
        is_infeasible = model.has_explored and not model.problem().is_met(results.position)
        relax = relaxations(model) if is_infeasible and not results.refutes_model else ()
        choice = _choose(results, relax, _remedies(search, command))
        outliers = [
            t
            for t, chance in zip(
                model.trials, model.surrogate.response.outlier_probability, strict=True
            )
            if chance > 0.5
        ]
        found = {
            "outcomes": model.outcomes,
            "discounted": tuple(at for at, trial in enumerate(trials) if trial in outliers),
            "choice": choice,
            "curve": _curve(model, choice),
            "effects": effects(model, results.position),
            "relax": relax,
            "notes": (*notes, *_notes(search, results)),
        }
    return result.model_copy(update=found)


def _choose(
    results: ConfirmationResults, relax: Sequence[Relaxation], remedies: Mapping[RemedyKind, Remedy]
) -> Choice:
    model, weights = results.model, results.weights
    rows = [trial.weights for trial in model.trials] if model.target.goal.any() else model.front
    rows = [weights, *(each for each in rows if each != weights)]
    sound = [trial for trial in results.fresh if trial not in results.collapsed]
    tested = [trial.model_copy(update={"weights": weights}) for trial in sound]
    fresh = model.observed(tested, results.deterministic) if tested else None
    pick = model.pick(rows, weights, tested=bool(tested or results.crashes))
    choice = decide(
        model.evidence(rows, fresh), model.criteria, results.checks, remedies, pick=pick
    )
    # A range or a mixture would rest on predictions alone.
    found: dict[str, object] = {"range": None, "mixture": None}
    (expected,) = _points(model, [weights])
    outcomes = wording.means(expected.mean, CONVENTIONS)
    advice = _relax_advice(relax)
    if pick.row is None:
        message = f"The model comes closest at {format_weights(weights)} ({outcomes})."
        advice = " ".join(filter(None, (choice.advice, advice)))
        advice = advice or "No one requirement is to blame: relax several, or widen --range."
        return choice.model_copy(update=found | {"message": message, "advice": advice})
    vector = tuple(weights.values())
    found |= {
        "weights": vector,
        "rewards": dict(weights),
        "point": expected,
        "edge": None if pick.edge is None else tuple(rows[pick.edge].values()),
        "message": f"By a model of {counted(len(model.trials), 'training')}, "
        f"{_reason(model, choice)}. It expects {outcomes}.",
    }
    if choice.verdict != "supported" and advice:
        found["advice"] = " ".join(filter(None, (choice.advice, advice)))
    if (confirmation := choice.confirmation) is not None:
        point = confirmation.point.model_copy(update={"weights": vector})
        holds = confirmation.holds and all(
            c.passed for c in choice.checks if c.name == "holds afresh"
        )
        message = (
            f"{counted(len(tested), 'fresh training')} at these weights gave "
            f"{wording.means(point.mean, CONVENTIONS)}"
            + (f", and {len(results.collapsed)} more failed." if results.collapsed else ".")
        )
        changes = {"point": point, "holds": holds, "message": message}
        found |= {"point": point, "confirmation": confirmation.model_copy(update=changes)}
    return choice.model_copy(update=found)


def _reason(model: SearchModel, choice: Choice) -> str:
    limits = [str(requirement) for requirement in model.criteria.require]
    within = f" with {wording.listing(limits)}" if limits else ""
    if not model.target.goal.any():
        found = "is" if choice.status == "chosen" else "only stands in for"
        return f"this {found} the {choice.rule} of the front{within}"
    aims = [
        f"{'highest' if model.target.signs[row] > 0 else 'lowest'} {model.target.outcomes[row]}"
        for row in np.flatnonzero(model.target.goal)
    ]
    return f"these weights should give the {wording.listing(aims)}{within}"


def _relax_advice(relax: Sequence[Relaxation]) -> str | None:
    ways = [f"{each.requirement} to about {wording.short(each.reachable)}" for each in relax]
    return f"By the model, it would do to relax {', or '.join(ways)}." if ways else None


def _remedies(search: Search, command: str | None) -> dict[RemedyKind, Remedy]:
    trials = 2 * max(search.config.trials, search.searched)
    confirm = max(2 * search.config.confirm, 3)
    more = amended(command, confirm=confirm)
    return {
        RemedyKind.TRAINING: Remedy(
            f"Search for longer, with --trials {trials}: the trainings so far are kept.",
            amended(command, trials=trials),
        ),
        RemedyKind.TESTS: Remedy(
            f"Test the weights on more seeds, with --confirm {confirm}.", more
        ),
        RemedyKind.SEEDS: Remedy(
            "A seed can fail at these weights, so test each policy before you use it. To see how "
            f"often, give --confirm {confirm}.",
            more,
        ),
    }


def _points(model: SearchModel, weights: Sequence[Weights]) -> list[Point]:
    positions, names = model.positions(weights), model.outcomes.names
    columns = (
        each.T.tolist()
        for each in (model.surrogate.means(positions), *model.surrogate.band(positions))
    )
    return [
        Point(
            weights=tuple(each.values()),
            mean=dict(zip(names, mean, strict=False)),
            ci95=dict(zip(names, zip(low, high, strict=True), strict=False)),
            utility=0,  # outcomes need not be reward terms, so they have no weighted sum
        )
        for each, mean, low, high in zip(weights, *columns, strict=True)
    ]


def _curve(model: SearchModel, choice: Choice) -> Curve:
    points = _points(model, [trial.weights for trial in model.trials])
    distinct = {point.weights: point for point in (*points, choice.point) if point}
    return tuple(distinct[weights] for weights in sorted(distinct))


def _notes(search: Search, results: ConfirmationResults) -> list[str]:
    model, notes = results.model, []
    signs = dict(zip(model.outcomes.names, model.outcomes.scales, strict=True))
    if guessed := [
        name for name in model.guessed if list(signs).index(name) in model.surrogate.used
    ]:
        ways = [f"{'more' if signs[name] > 0 else 'less'} {name}" for name in guessed]
        notes.append(
            f"It is taken to be better to have {wording.listing(ways)}. If not, say so with "
            "--costs, --objectives, --maximize or --minimize."
        )
    if stale := sum(trial.code not in (None, search.code) for trial in model.trials):
        notes.append(
            f"Your trainer has changed since {counted(stale, 'training')} that the model "
            "uses. If its outcomes have too, start afresh with --force."
        )
    if outliers := int((model.surrogate.response.outlier_probability > 0.5).sum()):
        notes.append(
            f"The model took {outliers} of {counted(len(model.trials), 'training')} for failed "
            "seeds. The answer is for seeds that do not fail, so test each policy before use."
        )
    as_predicted = results.fresh and not results.refutes_model
    if as_predicted and (bolder := without_margins(model, results.position)):
        notes.append(
            "These weights leave room inside the bounds, so that a few seeds can show them to be "
            "met. With none, as at --confidence 0.5, the model expects "
            f"{wording.means(bolder, CONVENTIONS)}."
        )
    if results.fresh and results.deterministic:
        notes.append("Every seed gave the same outcomes, so they are taken to be exact.")
    return notes
