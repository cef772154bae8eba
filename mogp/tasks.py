"""Turn a TASK argument into a dialogue task or a Gymnasium task."""

import re
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, Unpack

import gymnasium

from mogp.core.errors import InputError
from mogp.core.task import Task
from mogp.core.text import comma_list
from mogp.dialogue.domain_files import BUILT_IN, files_of, load_domain
from mogp.dialogue.domain_files.sources import TABLE_SUFFIXES
from mogp.dialogue.settings import Setting
from mogp.dialogue.task import DialogueTask
from mogp.dialogue.transcript import Objective
from mogp.envs.task import gym_task

# A built-in domain, a domain file, a Gymnasium id, or a function that makes an environment.
TaskName: TypeAlias = str | PathLike[str] | Callable[..., gymnasium.Env]


class TaskOptions(TypedDict, total=False):
    """The keyword arguments that shape a task. Every command that takes a task takes these."""

    objectives: Sequence[str | Objective]
    # Dialogue tasks
    setting: str | PathLike[str] | Setting
    error_rate: float
    hang_up: bool
    constraints: Sequence[str]
    name_column: str
    # Other environments
    features: Callable[[Any], Any]
    max_steps: int
    env_options: Mapping[str, Any]
    action_range: Any


_GYMNASIUM_ID = re.compile(r":|-v\d+$")
# The last three are not read, but the domain reader says what to give instead.
_FILE_SUFFIXES = (".toml", *TABLE_SUFFIXES, ".xlsx", ".xls", ".ods")
_DOMAIN_OPTIONS = ("constraints", "name_column")
_DIALOGUE_OPTIONS = ("objectives", "setting", "error_rate", "hang_up", *_DOMAIN_OPTIONS)
_ENVIRONMENT_OPTIONS = ("objectives", "features", "max_steps", "env_options", "action_range")


def resolve_task(
    task: TaskName, *, own_policy: bool = False, **options: Unpack[TaskOptions]
) -> Task:
    """`own_policy` says that only a policy of the user's will act: see `gym_task`."""
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if isinstance(given.get("objectives"), str):
        given["objectives"] = comma_list(given["objectives"])
    if isinstance(task, str | PathLike) and (source := _domain_source(task)) is not None:
        _require_options(given, _DIALOGUE_OPTIONS, "a dialogue task")
        reading = {name: given.pop(name) for name in _DOMAIN_OPTIONS if name in given}
        return DialogueTask(load_domain(source, **reading), **given)
    if not (isinstance(task, str) or callable(task)):
        raise InputError(f"a task is a name, a path or a function that makes an env, not {task!r}")
    if isinstance(task, str) and not _GYMNASIUM_ID.search(task) and task not in gymnasium.registry:
        raise InputError(
            f"there is no task {task!r}. Give a domain file, a Gymnasium id such as "
            f"deep-sea-treasure-v0, or one of {', '.join(BUILT_IN)}"
        )
    _require_options(given, _ENVIRONMENT_OPTIONS, "a Gymnasium environment")
    return gym_task(task, own_policy=own_policy, **given)


def task_files(task: TaskName, setting: object = None) -> list[Path]:
    """The absolute paths of a dialogue task's domain files, and of its setting's file."""
    source = _domain_source(task) if isinstance(task, str | PathLike) else None
    files = [] if source is None else files_of(source)
    return [*files, Path(setting).absolute()] if isinstance(setting, str | PathLike) else files


def resolve_dialogue(task: TaskName, purpose: str, **options: Unpack[TaskOptions]) -> DialogueTask:
    return require_dialogue(resolve_task(task, **options), purpose)


def require_dialogue(task: Task, purpose: str) -> DialogueTask:
    if not isinstance(task, DialogueTask):
        raise InputError(f"{purpose} needs a dialogue task, and {task.spec.name} is not one")
    return task


def _domain_source(task: str | PathLike[str]) -> str | Path | None:
    if isinstance(task, PathLike):
        return Path(task)
    built_in = task.casefold() in {name.casefold() for name in BUILT_IN}
    is_file = Path(task).suffix.lower() in _FILE_SUFFIXES
    return task if built_in or is_file else None


def _require_options(given: Mapping[str, Any], known: Sequence[str], what: str) -> None:
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"{what} has no option {unknown[0]}; it takes {', '.join(known)}")
