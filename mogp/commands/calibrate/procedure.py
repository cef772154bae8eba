"""Fit the simulator to some callers, and keep the parts of the fit that help on the others.

Error rates are counted, patience is fitted by maximum likelihood, and the user's other habits by
the method of simulated moments. In simulated calls, a behaviour-cloned logged system answers.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mogp.commands.calibrate.calls import TurnTable, logged_calls, simulated_calls
from mogp.commands.calibrate.channel import fit_channel
from mogp.commands.calibrate.checks import (
    LENGTH_TOLERANCE,
    compare_statistics,
    fit_notes,
    run_checks,
)
from mogp.commands.calibrate.distances import Comparison
from mogp.commands.calibrate.patience import UNBOUNDED, Patience, fit_patience, log_likelihood
from mogp.commands.calibrate.results import CalibrationResult, Distance
from mogp.commands.calibrate.user import fit_user, match_length
from mogp.core.streams import Phase
from mogp.core.task import TaskSummary
from mogp.corpora.corpus import Corpus, LoggedDialogue
from mogp.corpora.mapping.acts import ActMapper
from mogp.corpora.mapping.episodes import map_corpus
from mogp.decision.statistics import SIGNIFICANCE
from mogp.dialogue.settings import Setting, UserSetting
from mogp.dialogue.task import DialogueTask
from mogp.learners.hybrid.baseline import imitate

_FITTING_CALLS, _TEST_CALLS = 1500, 5000


class _Candidate(NamedTuple):
    """The starting setting with some parts of the fit, tested on the held-out callers."""

    parts: tuple[str, ...]
    setting: Setting
    calls: TurnTable
    distances: list[Distance]  # the overall one first


def calibrate(task: DialogueTask, logs: Corpus, held_out: Corpus, seed: int) -> CalibrationResult:
    """Fit to `logs`, starting from the task's own setting, and test on `held_out`."""
    start = _starting_setting(task)
    mapper = ActMapper(task.coded)
    training, test = logged_calls(logs, mapper), logged_calls(held_out, mapper)
    system = _LoggedSystem(task, logs)

    turns = (turn for call in logs.dialogues for turn in call.turns if turn.speaker == "user")
    patience = fit_patience(training)
    parts = {
        "channel": fit_channel(turns, mapper),
        "patience": _test_patience(patience, start, test),
    }
    parts["habits"] = _fit_habits(training, _with_parts(start, parts), system, seed)

    simulate = partial(system.calls, count=_TEST_CALLS, seed=seed, phase=Phase.TEST, like=test)
    unfitted = simulate(start)
    comparison = Comparison(test)
    candidates = []
    for subset in _subsets_to_try(start, parts):
        setting = _with_parts(start, {name: parts[name] for name in subset})
        calls = simulate(setting)
        candidates.append(_Candidate(subset, setting, calls, comparison.distances(unfitted, calls)))
    helpful = [each for each in candidates if _helps(each, test, unfitted)]
    best = min(helpful, key=lambda each: each.distances[0].fitted, default=candidates[0])

    statistics = tuple(compare_statistics(test, training, best.calls, unfitted))
    notes = [*system.notes, *held_out.notes]
    if not training.annotated.any():
        notes.append(_no_true_acts_note(start))
    if helpful:
        notes += fit_notes(statistics)
    if helpful and patience and parts["patience"]:
        notes += _patience_notes(*patience.plausible)
    informed = {*parts["channel"], *parts["habits"], *(["patience"] if patience else [])}
    callers = len(set(logs.users)), len(set(held_out.users))
    return CalibrationResult(
        task=TaskSummary.of(task),
        corpus=logs.name,
        test_corpus=None,
        calls=(len(logs.dialogues), len(held_out.dialogues)),
        callers=callers,
        setting=best.setting if helpful else start,
        start=start,
        fitted=best.setting,
        kept=best.parts if helpful else (),
        uninformed=tuple(
            f"{table}.{name}"
            for table in ("channel", "user")
            for name, _ in getattr(start, table)
            if name not in informed
        ),
        overall=best.distances[0],
        distances=tuple(best.distances[1:]),
        distributions=tuple(comparison.distributions(unfitted, best.calls)),
        statistics=statistics,
        checks=tuple(run_checks(statistics, callers, fit_is_kept=bool(helpful))),
        notes=tuple(notes),
    )


def _test_patience(patience: Patience | None, start: Setting, test: TurnTable) -> dict[str, Any]:
    """Keep the fitted patience if it makes the held-out calls likelier than the starting one does.

    It hardly shows in the distances, since a good system seldom repeats itself.
    """
    if patience is None:
        return {}
    gain = log_likelihood(test, patience.range) - log_likelihood(test, start.user.patience)
    return {"patience": patience.range} if gain > 0 else {}


def _subsets_to_try(start: Setting, parts: dict[str, dict[str, Any]]) -> Iterator[tuple[str, ...]]:
    """All the parts that change the setting; then those without the channel, or the habits."""
    changed = tuple(name for name in parts if _with_parts(start, {name: parts[name]}) != start)
    yield changed
    for left_out in ("channel", "habits"):
        if left_out in changed:
            yield tuple(name for name in changed if name != left_out)


def _fit_habits(
    training: TurnTable, setting: Setting, system: "_LoggedSystem", seed: int
) -> dict[str, Any]:
    """Fit every parameter of the user but patience."""
    rng = np.random.default_rng([seed, 1])

    def simulate(user: UserSetting, count: int, key: int) -> TurnTable:
        trial = setting.model_copy(update={"user": user})
        return system.calls(trial, count, key, Phase.TRAIN, like=training)

    habits = fit_user(
        training,
        setting.user,
        lambda user: simulate(user, _FITTING_CALLS, int(rng.integers(2**62))),
    )
    # The root search needs one function of the pace, so its simulations share their seed.
    return habits | match_length(
        training, setting.user, habits, lambda user: simulate(user, 2 * _FITTING_CALLS, seed)
    )


def _helps(candidate: _Candidate, real: TurnTable, unfitted: TurnTable) -> bool:
    """Whether it is closer overall, beyond chance, without spoiling the mean length.

    Length has its own limit because it sets the turn penalty that `balance` will recommend.
    """
    gain, length = candidate.distances[0].gain, real.mean_length
    before, after = (abs(each.lengths.mean() - length.mean) for each in (unfitted, candidate.calls))
    spoils_length = after > max(
        before + length.error, LENGTH_TOLERANCE * length.mean, length.margin()
    )
    return gain.mean > 0 and gain.p_value < SIGNIFICANCE and not spoils_length


def _with_parts(start: Setting, parts: dict[str, dict[str, Any]]) -> Setting:
    user = parts.get("patience", {}) | parts.get("habits", {})
    return start.changed(channel=parts.get("channel", {}), user=user)


def _starting_setting(task: DialogueTask) -> Setting:
    rate = {} if task.error_rate is None else {"error_rate": task.error_rate}
    return task.parameters.changed(channel=rate, user={})


class _LoggedSystem:
    """The logged system, behaviour-cloned and run in the simulator without action masks."""

    def __init__(self, task: DialogueTask, logs: Corpus) -> None:
        self._task = replace(task, error_rate=None, objectives=("success", "turns"))
        # Where the system never hung up, the imitation must not do so by chance.
        self._hangs_up = any(map(_hangs_up, logs.dialogues))
        steps = map_corpus(logs, self._task_in(Setting()))
        self._actor, self.notes = imitate(steps), steps.notes

    def calls(
        self, setting: Setting, count: int, seed: int, phase: Phase, *, like: TurnTable
    ) -> TurnTable:
        """Simulate calls. They show the true acts only if the logged calls in `like` do."""
        task, annotated = self._task_in(setting), like.is_annotated
        return simulated_calls(task, self._actor, count, seed, phase=phase, annotated=annotated)

    def _task_in(self, setting: Setting) -> DialogueTask:
        unmasked = setting.model_copy(update={"masks": False})
        return replace(self._task, setting=unmasked, hang_up=self._hangs_up)


def _hangs_up(dialogue: LoggedDialogue) -> bool:
    """Whether the system said goodbye before the caller had."""
    for turn in dialogue.turns:
        if any(act.intent in ("bye", "end_dialogue") for act in (*turn.acts, *(turn.said or ()))):
            return turn.speaker == "system"
    return False


def _no_true_acts_note(start: Setting) -> str:
    advice = " If the calls were typed, add --setting env1." * (start.channel.error_rate > 0)
    return (
        "The logs do not say what callers truly said (true_acts), so the channel is as it was, "
        f"and the user is fitted to what was heard.{advice}"
    )


def _patience_notes(least: float, most: float) -> Iterator[str]:
    if most >= UNBOUNDED:
        yield f"Few callers gave up, so patience is set to {least:g}, the least that fits the logs."
    elif most - least > 2:
        yield f"Any mean patience from {least:g} to {most:g} fits the logs about as well."
