"""For each kind of failed check, the variation on a run's command that is most likely to help."""

import shlex
from functools import partial

import numpy as np

from mogp.commands.balance.options import BalanceOptions
from mogp.commands.balance.results import RunSettings
from mogp.commands.options import keywords
from mogp.commands.task_flags import TaskFlags
from mogp.core.arrays import Floats
from mogp.core.commands import with_options
from mogp.core.weights import rounded
from mogp.decision.criteria import CONFIDENCE, make_criteria
from mogp.decision.evidence import Sweep
from mogp.decision.findings import Remedy, RemedyKind
from mogp.decision.results import Criteria

_MORE = 4  # times the training or the tests, which halves their noise


def remedies(
    command: str | None,
    settings: RunSettings,
    criteria: Criteria,
    sweep: Sweep,
    better_learner: str | None = None,
) -> dict[RemedyKind, Remedy]:
    """A command for each kind of remedy: the run's own `command`, with `criteria` and a change."""
    if command is None or shlex.split(command)[1:2] != ["balance"]:
        return {}
    asked = criteria.options()
    # Defaults are left out, to keep the command short.
    asked["confidence"] = None if criteria.confidence == CONFIDENCE else criteria.confidence
    if make_criteria(sweep.objectives, **asked | {"rule": None}) == criteria:
        asked["rule"] = None
    grid = sweep.grid
    varied = partial(with_options, with_options(command, **asked))
    budget = {"episodes": settings.episodes, "steps": settings.steps}
    longer = Remedy(command=varied(**{name: n and _MORE * n for name, n in budget.items()}))
    other = Remedy(
        f"The {better_learner} learner may suit this task better.",
        varied(learner=better_learner, episodes=None, steps=None, gamma=None),
    )
    commands = {
        RemedyKind.TESTS: varied(
            eval_episodes=_MORE * settings.eval_episodes, seeds=max(settings.seeds, 5)
        ),
        RemedyKind.SEEDS: varied(seeds=max(2 * settings.seeds, 5)),
        RemedyKind.WIDER: varied(refine=True)
        if len(grid) > grid.shape[1]
        else varied(weights=None, lattice=None),
        RemedyKind.HIGHER: varied(weights=_shifted(grid, 10), lattice=None),
        RemedyKind.LOWER: varied(weights=_shifted(grid, 0.1), lattice=None),
        RemedyKind.TASK: _check_command(command),
        RemedyKind.RERUN: varied(force=True),
    }
    return {kind: Remedy(command=each) for kind, each in commands.items()} | {
        RemedyKind.TRAINING: longer,
        RemedyKind.LEARNER: other
        if better_learner
        else longer._replace(advice=RemedyKind.TRAINING.value),
    }


def _shifted(grid: Floats, factor: float) -> list[float] | None:
    """With two objectives, the grid with the first one's reward multiplied."""
    if grid.shape[1] != 2:
        return None
    some = grid[np.linspace(0, len(grid) - 1, 9).round().astype(int)]
    return sorted({float(rounded(weights * [factor, 1], 2)[0]) for weights in some})


def _check_command(command: str) -> str:
    """`mogp check` on the same task: the command without the flags that only `balance` has."""
    others = keywords(BalanceOptions(""), but=TaskFlags)
    unset = {name: False if default is False else None for name, default in others.items()}
    return (with_options(command, **unset) or "").replace("mogp balance", "mogp check", 1)
