"""Which calls the simulator is fitted to, and which are held out to test it."""

from dataclasses import replace
from itertools import compress

import numpy as np

from mogp.core.errors import InputError
from mogp.core.text import format_count
from mogp.corpora.corpus import Corpus

MIN_CALLS, MIN_CALLERS, MAX_CALLS = 50, 8, 6000
MIN_TEST_CALLS, MIN_TEST_CALLERS = 15, 2
_MIN_HELD_OUT = 4  # with fewer callers, even a large gain is not significant


def split_callers(logs: Corpus, test_logs: Corpus | None, seed: int) -> tuple[Corpus, Corpus]:
    """The calls to fit, and those to test on: `test_logs`, or else a random third of the callers.

    No caller is in both, since one person's calls are alike and would flatter the fit.
    """
    rng = np.random.default_rng(seed)
    if test_logs is not None:
        training = _select_calls(_without_callers_of(test_logs, logs), MIN_CALLS, MIN_CALLERS, rng)
        return training, _select_calls(test_logs, MIN_TEST_CALLS, MIN_TEST_CALLERS, rng)
    logs = _select_calls(logs, MIN_CALLS, MIN_CALLERS, rng)
    callers = rng.permutation(logs.users.max() + 1)
    held_out = np.isin(logs.users, callers[: max(len(callers) // 3, _MIN_HELD_OUT)])
    return (
        replace(logs, dialogues=list(compress(logs.dialogues, ~held_out))),
        replace(logs, dialogues=list(compress(logs.dialogues, held_out)), notes=()),
    )


def _without_callers_of(test_logs: Corpus, logs: Corpus) -> Corpus:
    callers = {call.user for call in test_logs.dialogues} - {""}
    calls = [call for call in logs.dialogues if call.user not in callers]
    # Without names, only identical calls show an overlap. A few short ones can agree by chance.
    fitted = {call.turns for call in calls}
    if sum(call.turns in fitted for call in test_logs.dialogues) > len(test_logs.dialogues) / 2:
        raise InputError(
            f"most calls of {test_logs.name} are in {logs.name} too, so they cannot test the fit: "
            "give other calls, or leave out --test-logs"
        )
    if not (shared := len(logs.dialogues) - len(calls)):
        return logs
    note = (
        f"The fit leaves out {format_count(shared, 'call')} of {logs.name}, by callers who are in "
        f"{test_logs.name} too."
    )
    return replace(logs, dialogues=calls, notes=(*logs.notes, note))


def _select_calls(
    logs: Corpus, min_calls: int, min_callers: int, rng: np.random.Generator
) -> Corpus:
    """The calls in which a caller speaks, or a random sample of them. Refuses too few."""
    calls = [call for call in logs.dialogues if any(turn.speaker == "user" for turn in call.turns)]
    logs = replace(logs, dialogues=calls)
    if len(calls) < min_calls or len(set(logs.users)) < min_callers:
        raise InputError(
            f"calibration needs {min_calls} calls by {min_callers} callers, and {logs.name} has "
            f"{len(calls)} in which a caller speaks, by {len(set(logs.users))}."
            + "".join(f" {note}" for note in logs.notes)
        )
    if len(calls) <= MAX_CALLS:
        return logs
    note = f"A random {MAX_CALLS:,} of the {len(calls):,} calls of {logs.name} were used."
    sample = [calls[at] for at in sorted(rng.choice(len(calls), MAX_CALLS, replace=False))]
    return replace(logs, dialogues=sample, notes=(*logs.notes, note))
