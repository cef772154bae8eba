"""Builds the result of a search: the choice and its verdict, the curve, effects and notes."""

from collections.abc import Mapping, Sequence
from typing import Any

from threadpoolctl import threadpool_limits

from mogp.commands.tune.best import best_trial
from mogp.commands.tune.checks import select_checks
from mogp.commands.tune.confirmation import ConfirmationResults
from mogp.commands.tune.effects import find_effects, goal_without_margins
from mogp.commands.tune.model import CONVENTIONS, SearchModel
from mogp.commands.tune.results import BestTraining, TuneResult, TuneSettings
from mogp.commands.tune.rule import SurrogateRule
from mogp.commands.tune.search import Search
from mogp.commands.tune.selection import first_to_confirm
from mogp.commands.tune.trials import Trial
from mogp.core.commands import with_options
from mogp.core.secrets import redact
from mogp.core.text import format_count
from mogp.decision import wording
from mogp.decision.choice import decide
from mogp.decision.findings import Remedy, RemedyKind
from mogp.decision.results import Choice, Curve
from mogp.runs.versions import package_versions


def build_result(
    search: Search,
    name: str,
    command: str | None = None,
    notes: Sequence[str] = (),
    suggestions: Sequence[Trial] = (),
    seeded: bool = True,
    policies: Mapping[int, Any] | None = None,
) -> TuneResult:
    """Decide on the trials so far, and gather all that the report shows.

    `seeded` is False if the trainer was never given the seeds. `policies` are by trial number.
    """
    config, model = search.config, search.model
    trials = [
        trial.model_copy(update={"failure": redact(config.failure_of(trial))})
        for trial in search.trials
        if trial not in suggestions
    ]
    result = TuneResult(
        name=redact(name),
        terms=config.space.terms,
        trials=tuple(trials),
        suggestions=tuple(suggestions),
        notes=tuple(notes),
        settings=TuneSettings(
            start=config.space.start,
            ranges=config.space.ranges,
            trials=config.options.trials,
            confirm=config.options.confirm,
            seed=config.options.seed,
            eval_episodes=config.episodes,
        ),
        versions=package_versions(),
        command=command,
    )
    if model is None:
        return result
    with threadpool_limits(1):
        results = _confirmation_results(search, model, seeded)
        rule = SurrogateRule(results)
        remedies = _remedies(search, results, command)
        choice = decide(rule.evidence, model.criteria, select_checks(results), remedies, rule=rule)
        found = {
            "outcomes": model.outcomes,
            "discounted": tuple(at for at, trial in enumerate(trials) if trial in model.outliers),
            "choice": choice,
            "fresh": len(results.fresh),
            "broke": int(results.estimates.broke.sum()) if results.estimates else 0,
            "best": _best(search, policies or {}),
            "curve": _curve(model, choice),
            "effects": find_effects(model, results.position),
            "relax": results.relaxations,
            "notes": (*notes, *_notes(results)),
        }
    return result.model_copy(update=found)


def _confirmation_results(search: Search, model: SearchModel, seeded: bool) -> ConfirmationResults:
    confirmations, fresh = search.confirmations, search.fresh
    weights = confirmations.weights or first_to_confirm(model) or model.recommendation.weights
    seeded = seeded and all(trial.seed is not None for trial in fresh)
    return ConfirmationResults(
        model, weights, fresh, confirmations.failures, seeded, search.last_stored
    )


def _best(search: Search, policies: Mapping[int, Any]) -> BestTraining | None:
    if (trial := best_trial(search)) is None:
        return None
    fields = trial.model_dump(include={"number", "weights", "seed", "outcomes", "folder"})
    return BestTraining(
        **fields, policy=None if trial.stage == "earlier" else policies.get(trial.number)
    )


def _remedies(
    search: Search, results: ConfirmationResults, command: str | None
) -> dict[RemedyKind, Remedy]:
    """The advice and the command for each kind of failed check."""
    trials = 2 * max(search.config.options.trials, search.searched, results.model.least_trials)
    longer = f"Search for longer, with --trials {trials}: the trainings so far are kept."
    seeds = max(2 * len(results.fresh), 10)
    return {
        RemedyKind.TRAINING: Remedy(
            " ".join(filter(None, (longer, results.relax_advice))),
            with_options(command, trials=trials),
        ),
        RemedyKind.TESTS: _more_confirmations(search, results, command),
        RemedyKind.SEEDS: Remedy(
            "A seed can fail at these weights, so test each policy before you use it. To see how "
            f"often, give --confirm {seeds}.",
            with_options(command, confirm=seeds),
        ),
    }


def _more_confirmations(
    search: Search, results: ConfirmationResults, command: str | None
) -> Remedy:
    fresh, confirmations = results.estimates, search.confirmations
    advice, confirm = "Test the weights on more seeds", 3
    if fresh and fresh.unproven and (needed := fresh.trainings_needed()):
        advice = f"If the means stay as they are, {needed} fresh trainings in all will do"
        more = needed - len(results.fresh)
        confirm = len(confirmations.of_answer) - confirmations.spare + more
    return Remedy(f"{advice}: give --confirm {confirm}.", with_options(command, confirm=confirm))


def _curve(model: SearchModel, choice: Choice) -> Curve:
    points = model.predictions([trial.weights for trial in model.trials]).points()
    distinct = {point.weights: point for point in (*points, choice.point) if point}
    return tuple(distinct[weights] for weights in sorted(distinct))


def _notes(results: ConfirmationResults) -> list[str]:
    model, notes = results.model, []
    if outliers := len(model.outliers):
        notes.append(
            f"Of {format_count(len(model.trials), 'training')}, {outliers} did much worse "
            "than others "
            "at similar weights. Another seed may too, so test each policy before you use it."
        )
    as_predicted = results.fresh and not results.refutes_model
    if as_predicted and (bolder := goal_without_margins(model, results.position)):
        notes.append(
            "These weights keep a margin inside the bounds, so that a few seeds can show them to "
            "be met. With none, as at --confidence 0.5, the model expects "
            f"{wording.means(bolder, CONVENTIONS)}."
        )
    if results.estimates and results.estimates.is_exact:
        notes.append("Every seed gave the same outcomes, so they are taken to be exact.")
    return notes
