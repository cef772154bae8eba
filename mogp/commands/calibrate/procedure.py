"""Fit the simulator to some callers, and test it against the others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from mogp.commands.calibrate.calls import TurnTable, logged_calls, simulated_calls
from mogp.commands.calibrate.channel import fit_channel
from mogp.commands.calibrate.patience import UNBOUNDED, fit_patience
from mogp.commands.calibrate.results import CalibrationResult, Statistic
from mogp.commands.calibrate.statistics import ERROR_RATE, SUCCESS, TURNS, Sample, samples
from mogp.commands.calibrate.user import MIN_CASES, fit_user
from mogp.core.arrays import Bools, Floats
from mogp.core.errors import InputError
from mogp.core.policy import Actor
from mogp.core.streams import Phase
from mogp.core.task import TaskSummary
from mogp.corpora.corpus import Corpus, LoggedDialogue
from mogp.corpora.mapping.acts import ActMapper
from mogp.corpora.mapping.episodes import map_corpus
from mogp.decision.results import Check
from mogp.decision.statistics import Design, interval
from mogp.dialogue.settings import Setting, UserSetting
from mogp.dialogue.task import DialogueTask
from mogp.learners.hybrid.baseline import imitate

MIN_CALLS, MIN_CALLERS, MAX_CALLS = 50, 8, 6000
_HELD_OUT = 3  # one caller in so many
_FITTING_CALLS, _TEST_CALLS = 1500, 5000
_LENIENT, _SLACK = 0.2, 0.03  # less than these is not worth a note
_TOLERANCES = {ERROR_RATE: 0.03, SUCCESS: 0.05, TURNS: 0.15}  # of turns, as a share of them


def calibrate(task: DialogueTask, corpus: Corpus, seed: int) -> CalibrationResult:
    """The task's own setting is where the fit starts."""
    rng, start = np.random.default_rng(seed), _starting_setting(task)
    corpus, mapper = _usable(corpus, rng), ActMapper(task.coded)
    callers, success = corpus.users, _outcomes(corpus)
    held_out = _held_out(logged_calls(corpus.dialogues, callers, success, mapper), rng)[callers]

    def part(chosen: Bools) -> tuple[Corpus, TurnTable]:
        dialogues = list(compress(corpus.dialogues, chosen))
        calls = logged_calls(dialogues, callers[chosen], success[chosen], mapper)
        return replace(corpus, dialogues=dialogues), calls

    (known, training), (_, test) = part(~held_out), part(held_out)
    system = _LoggedSystem(task, known, annotated=training.annotated.mean() > 0.5)
    turns = (turn for each in known.dialogues for turn in each.turns if turn.speaker == "user")
    channel, patience = fit_channel(turns, mapper), fit_patience(training)
    user = {"patience": patience.range} if patience else {}
    setting = start.changed(channel=channel, user=user)

    def simulate(trial: UserSetting) -> TurnTable:
        changed = setting.model_copy(update={"user": trial})
        return system.calls(changed, _FITTING_CALLS, int(rng.integers(2**62)), Phase.TRAIN)

    user |= fit_user(training, setting.user, simulate)
    setting = start.changed(channel=channel, user=user)
    runs = (system.calls(each, _TEST_CALLS, seed, Phase.TEST) for each in (setting, start))
    statistics = tuple(_compared(*map(samples, (test, training, *runs))))
    informed = {"channel": set(channel), "user": set(user)}
    return CalibrationResult(
        task=TaskSummary.of(task),
        corpus=corpus.name,
        calls=((~held_out).sum(), held_out.sum()),
        callers=(len(set(callers[~held_out])), len(set(callers[held_out]))),
        setting=setting,
        start=start,
        uninformed=tuple(
            f"{part}.{name}"
            for part, fitted in informed.items()
            for name, _ in getattr(start, part)
            if name not in fitted
        ),
        statistics=statistics,
        checks=tuple(_check(name, statistics) for name in _TOLERANCES),
        notes=(
            *system.notes,
            *_cautions(training, setting, statistics),
            *(_vague_patience(*patience.plausible) if patience else ()),
        ),
    )


def _held_out(calls: TurnTable, rng: np.random.Generator) -> Bools:
    """One of every three callers whose calls were about as long, and as often misheard.

    Callers differ so much that a plain draw of forty moves the error rate by two points. The test
    would then be of the draw, and not of the simulator.
    """
    excess = np.zeros(calls.caller.max() + 1)
    for values in (calls.misheard, ~calls.last):
        sums = np.bincount(calls.caller, values - values.mean())
        excess += sums / (sums.std() or 1)
    order = np.lexsort((rng.random(len(excess)), excess))
    starts = np.arange(0, len(order) - _HELD_OUT + 1, _HELD_OUT)
    return np.isin(np.arange(len(order)), order[starts + rng.integers(_HELD_OUT, size=len(starts))])


class _LoggedSystem:
    """An imitation of the logged system, which obeys none of our masks, in the simulator."""

    def __init__(self, task: DialogueTask, corpus: Corpus, annotated: bool) -> None:
        self._annotated = annotated
        self._task = replace(task, error_rate=None, objectives=("success", "turns"))
        # Where the system never hung up, the imitation must not do so by chance.
        self._hangs_up = any(map(_hangs_up, corpus.dialogues))
        log = map_corpus(corpus, self._in(Setting()))
        self._actor: Actor = imitate(log)
        self.notes = log.notes

    def _in(self, setting: Setting) -> DialogueTask:
        unmasked = setting.model_copy(update={"masks": False})
        return replace(self._task, setting=unmasked, hang_up=self._hangs_up)

    def calls(self, setting: Setting, count: int, seed: int, phase: Phase) -> TurnTable:
        task = self._in(setting)
        return simulated_calls(
            task, self._actor, count, seed, phase=phase, annotated=self._annotated
        )


def _hangs_up(dialogue: LoggedDialogue) -> bool:
    """Whether the system said goodbye before the caller had."""
    for turn in dialogue.turns:
        if any(act.intent in ("bye", "end_dialogue") for act in (*turn.acts, *(turn.said or ()))):
            return turn.speaker == "system"
    return False


def _starting_setting(task: DialogueTask) -> Setting:
    rate = {} if task.error_rate is None else {"error_rate": task.error_rate}
    return task.parameters.changed(channel=rate, user={})


def require_enough(corpus: Corpus) -> Corpus:
    """The calls in which a caller speaks. Refuses a corpus with too few."""
    calls = [each for each in corpus.dialogues if any(t.speaker == "user" for t in each.turns)]
    corpus = replace(corpus, dialogues=calls)
    if len(calls) < MIN_CALLS or corpus.users.max() + 1 < MIN_CALLERS:
        raise InputError(
            f"calibration needs {MIN_CALLS} calls by {MIN_CALLERS} callers, and {corpus.name} "
            f"has {len(calls)} in which a caller speaks, by {len(set(corpus.users))}"
        )
    return corpus


def _usable(corpus: Corpus, rng: np.random.Generator) -> Corpus:
    calls = (corpus := require_enough(corpus)).dialogues
    if len(calls) <= MAX_CALLS:
        return corpus
    note = f"A random {MAX_CALLS:,} of the {len(calls):,} calls were used."
    some = [calls[at] for at in sorted(rng.choice(len(calls), MAX_CALLS, replace=False))]
    return replace(corpus, dialogues=some, notes=(*corpus.notes, note))


def _outcomes(corpus: Corpus) -> Floats:
    """Each call's success, or else its caller's verdict; NaN with neither."""
    outcomes = (each.outcome for each in corpus.dialogues)
    return np.array([o.get("success", o.get("perceived_success")) for o in outcomes], float)


def _compared(test: dict[str, Sample], *others: dict[str, Sample]) -> Iterator[Statistic]:
    for name in dict.fromkeys([*_TOLERANCES, *test]):
        sample, rest = test[name], [each[name].values for each in others]
        if len(sample.values) > 1:
            training, fitted, unfitted = (each.mean() if len(each) else None for each in rest)
            yield Statistic(
                name=name,
                share=sample.share,
                parameters=sample.parameters if len(rest[0]) >= MIN_CASES else (),
                cases=len(sample.values),
                logged=sample.values.mean(),
                ci95=_interval(sample),
                training=training,
                fitted=fitted,
                unfitted=unfitted,
            )


def _interval(sample: Sample) -> tuple[float, float]:
    return interval(sample.values, Design(clusters=sample.callers), share=sample.share)


def _check(name: str, statistics: Sequence[Statistic]) -> Check:
    label = "error rate" if name == ERROR_RATE else name.lower()
    found = next((each for each in statistics if each.name == name), None)
    if found is None or found.fitted is None:
        return Check(name=label, passed=None, detail="The logs do not give it.")
    tolerance, (low, high) = _TOLERANCES[name], found.ci95
    allowed = tolerance if found.share else tolerance * found.logged
    form, within = (
        (".1%", f"{100 * tolerance:g} points") if found.share else (".1f", f"{tolerance:.0%}")
    )
    passed: bool | None = abs(found.fitted - found.logged) <= allowed
    ending = f"{'within' if passed else 'not within'} {within}"
    if not passed and low <= found.fitted <= high:
        passed, ending = None, f"{ending}, but the held-out callers are too few to tell"
    detail = (
        f"Simulated {found.fitted:{form}}, against {found.logged:{form}} logged "
        f"({low:{form}} to {high:{form}}): {ending}."
    )
    return Check(name=label, passed=passed, detail=detail)


def _cautions(
    training: TurnTable, setting: Setting, statistics: Sequence[Statistic]
) -> Iterator[str]:
    if not training.annotated.any():
        advice = " If it was typed, add --setting env1." * (setting.channel.error_rate > 0)
        yield (
            "The logs do not say what callers truly said (true_acts), so the channel is as it was, "
            f"and the user is fitted to what was heard.{advice}"
        )
    if (lenient := np.mean(setting.user.overlook)) > _LENIENT:
        yield (
            "Calls often count as a success although the last offer misses a wish. So "
            f"{lenient:.0%} of simulated users overlook that, and a policy can learn to rely on "
            "it. To reward only goals that are met, set overlook = 0 in the file."
        )
    if apart := [each.name.lower() for each in statistics if _is_apart(each)]:
        yield f"The fitted simulator still differs from the callers in: {'; '.join(apart)}."


def _is_apart(statistic: Statistic) -> bool:
    """Plainly outside the held-out interval, and as far from the callers of the fit."""
    fitted, training, (low, high) = statistic.fitted, statistic.training, statistic.ci95
    if fitted is None or training is None or statistic.cases < MIN_CASES:
        return False
    slack = _SLACK * (1 if statistic.share else 3 * max(training, 1))
    return not low - slack <= fitted <= high + slack and abs(fitted - training) > slack


def _vague_patience(least: float, most: float) -> Iterator[str]:
    if most >= UNBOUNDED:
        yield f"Few callers gave up, so patience is set to {least:g}, the least that fits the logs."
    elif most - least > 2:
        yield f"Any mean patience from {least:g} to {most:g} fits the logs about as well."
