"""Builds the result of a search: the choice and its verdict, the curve, effects and notes."""

from collections.abc import Sequence

from threadpoolctl import threadpool_limits

from mogp.commands.tune.checks import search_checks
from mogp.commands.tune.confirmation import ConfirmationResults
from mogp.commands.tune.effects import effects, without_margins
from mogp.commands.tune.model import CONVENTIONS, SearchModel
from mogp.commands.tune.results import TuneResult, TuneSettings
from mogp.commands.tune.rule import SurrogateRule
from mogp.commands.tune.search import Search
from mogp.commands.tune.trials import Trial
from mogp.core.commands import with_options
from mogp.core.secrets import masked
from mogp.core.text import counted
from mogp.decision import wording
from mogp.decision.choice import decide
from mogp.decision.findings import Remedy, RemedyKind
from mogp.decision.results import Choice, Curve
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
        trial
        if trial.pending
        else trial.model_copy(update={"failure": masked(search.problem_with(trial))})
        for trial in search.trials
        if trial not in suggestions
    ]
    result = TuneResult(
        name=masked(name),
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
        results = ConfirmationResults(model, weights, fresh, crashes, seeded, search.last_stored)
        rule, remedies = SurrogateRule(results), _remedies(search, command, results.relax_advice)
        choice = decide(rule.evidence, model.criteria, search_checks(results), remedies, rule=rule)
        found = {
            "outcomes": model.outcomes,
            "discounted": tuple(at for at, trial in enumerate(trials) if trial in model.outliers),
            "choice": choice,
            "curve": _curve(model, choice),
            "effects": effects(model, results.position),
            "relax": results.relaxations,
            "notes": (*notes, *_notes(results)),
        }
    return result.model_copy(update=found)


def _remedies(search: Search, command: str | None, relax: str | None) -> dict[RemedyKind, Remedy]:
    trials = 2 * max(search.config.trials, search.searched)
    confirm = max(2 * search.config.confirm, 3)
    more = with_options(command, confirm=confirm)
    return {
        RemedyKind.TRAINING: Remedy(
            f"Search for longer, with --trials {trials}: the trainings so far are kept."
            + (f" {relax}" if relax else ""),
            with_options(command, trials=trials),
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


def _curve(model: SearchModel, choice: Choice) -> Curve:
    points = model.predictions([trial.weights for trial in model.trials]).points()
    distinct = {point.weights: point for point in (*points, choice.point) if point}
    return tuple(distinct[weights] for weights in sorted(distinct))


def _notes(results: ConfirmationResults) -> list[str]:
    model, notes = results.model, []
    if outliers := len(model.outliers):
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
