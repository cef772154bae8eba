"""From a user's arguments to a checked plan."""

from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mogp.api.tasks import require_dialogue
from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.core.task import Task
from mogp.dialogue.domain_summary import summarise
from mogp.dialogue.task import DialogueTask
from mogp.learners.registry import LearnerChoice, make_learner
from mogp.learners.warm_start import WarmStart
from mogp.sources.sweep.plan import BASELINES, Plan, run_settings


def make_plan(
    task: Task,
    *,
    learner: LearnerChoice,
    learner_settings: Mapping[str, Any],
    budgets: Mapping[str, Any],
    compare: str | Sequence[str],
    warm_start: str | PathLike[str] | None = None,
    **fields: Any,
) -> Plan:
    """`budgets` go to `run_settings`, and `fields` to the plan as they are."""
    new_learner = partial(make_learner, task.spec, learner, **learner_settings)
    blank = new_learner()
    names = baseline_names(compare)
    if "handcrafted" in names:
        require_dialogue(task, "the handcrafted policy")
    logs = None if warm_start is None else Path(warm_start)
    settings = run_settings(blank, **budgets, warm_start=None if logs is None else logs.name)
    return Plan(
        task=task,
        learner=blank.name,
        new_learner=new_learner,
        kernel=None if isinstance(learner, str) else learner,
        gamma=blank.settings.gamma,
        settings=settings,
        warm_start=None if logs is None else _read_warm_start(logs, task),
        compare=names,
        **fields,
    )


def _read_warm_start(logs: Path, task: Task) -> WarmStart:
    from mogp.api.collect import read_warm_start  # most runs need not import the offline learner

    return read_warm_start(logs, task.spec)


def domain_warnings(task: Task) -> tuple[str, ...]:
    """What `mogp domains show` would warn of, for users who went straight to `balance`."""
    if isinstance(task, DialogueTask) and task.spec.source == "file":
        return summarise(task.domain).warnings
    return ()


def baseline_names(compare: str | Sequence[str]) -> tuple[str, ...]:
    given = (compare if isinstance(compare, str) else ",".join(compare)).split(",")
    names = {name.strip().lower() for name in given} - {""}
    if unknown := sorted(names - set(BASELINES)):
        raise InputError(f"cannot compare with {unknown[0]!r}; choose from {', '.join(BASELINES)}")
    return tuple(name for name in BASELINES if name in names)


def reference_point(given: str | Sequence[float] | None, objectives: int) -> Floats | None:
    if given is None:
        return None
    fault = InputError(f"the reference point needs {objectives} numbers, as 0,-50, not {given!r}")
    try:
        point = np.array(
            given.replace(":", ",").split(",") if isinstance(given, str) else given, float
        )
    except (TypeError, ValueError):
        raise fault from None
    if point.shape != (objectives,) or not np.isfinite(point).all():
        raise fault
    return point
