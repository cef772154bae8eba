"""Checks on the environment: that it works, and that its test episodes are a real sample."""

import numpy as np

from mogp.decision.case import Case
from mogp.decision.findings import Finding, RemedyKind

_NO_COINCIDENCE = 8  # so many unusual episodes do not fall in the same places twice by chance


def sound(case: Case) -> Finding | None:
    """Report the first fault or doubt that probing the environment found, if there is one."""
    diagnosis = case.evidence.diagnosis
    if diagnosis is None or not (found := diagnosis.faults + diagnosis.doubts):
        return None
    return Finding("task", False, found[0], RemedyKind.TASK, fatal=bool(diagnosis.faults))


def episodes_differ(case: Case) -> Finding:
    """Check that the test episodes differ, unless the task is known to be deterministic."""
    name, diagnosis, noun = "episodes differ", case.evidence.diagnosis, case.noun
    totals, fresh = case.sweep.totals, case.evidence.fresh
    unusual = (totals != np.median(totals, axis=2, keepdims=True)).any(axis=3).sum(axis=(0, 2))
    if fresh and unusual.max() >= _NO_COINCIDENCE and np.array_equal(totals, fresh.totals):
        repeated = f"The fresh {noun}s repeat the first ones exactly, so the task ignores its seed."
        return Finding(name, False, repeated, RemedyKind.TASK, fatal=True)
    if np.ptp(totals, axis=2).any():
        return Finding(name, True, f"The outcomes vary from one test {noun} to the next.")
    if diagnosis is None:
        unknown = f"No outcome varies between {noun}s, and the run does not record whether any can."
        return Finding(name, None, unknown, RemedyKind.RERUN)
    if diagnosis.randomness == "none":
        return Finding(name, True, f"The task is deterministic, so one {noun} stands for all.")
    if diagnosis.randomness == "seen":
        return Finding(name, True, f"The {noun}s differ, though their outcomes here do not.")
    same = (
        f"No two test {noun}s differ, yet the task's code has a source of chance, so rare events "
        "may have been missed."
    )
    advice = "If chance plays no part, give the environment the attribute deterministic = True."
    return Finding(name, False, same, advice=advice)
