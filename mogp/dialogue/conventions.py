"""How dialogue research speaks of a balance: a success reward, at a turn penalty of -1."""

from mogp.core.conventions import Conventions
from mogp.core.task import TaskSpec, TaskSummary

SUCCESS, TURNS = "success", "turns"
_ORIGINS = {"synthetic": "synthetic domain", "file": "domain read from a file"}
_IF_FLAT = "Let the system give up (leave out --no-hang-up)"


def stored_conventions(task: TaskSpec | TaskSummary) -> Conventions:
    """The conventions of a task known only by its description, as in a log or an older file."""
    return dialogue_conventions(task) if task.source in _ORIGINS else Conventions()


def dialogue_conventions(task: TaskSpec | TaskSummary) -> Conventions:
    names, details = task.objectives.names, task.details
    hang_up = bool(details.get("hang_up"))
    usual = (SUCCESS, TURNS) if {SUCCESS, TURNS} <= set(names) else names
    return Conventions(
        origin=f"{_ORIGINS[task.source]}, setting {details.get('setting')}, "
        f"{float(details.get('error_rate') or 0) * 100:g}% error rate, "
        f"{'with' if hang_up else 'without'} hang-up",
        episode="dialogue",
        shares=(SUCCESS,) if SUCCESS in names else (),
        step_cost=TURNS if TURNS in names else None,
        labels={SUCCESS: "success reward", TURNS: "turn penalty"},
        standard=tuple((name in usual) / len(usual) for name in names),
        giving_up={SUCCESS: 0, TURNS: 1} if hang_up and set(names) == {SUCCESS, TURNS} else None,
        if_flat=None if hang_up or details.get("last_named") else _IF_FLAT,
    )
