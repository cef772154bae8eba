"""For each kind of doubt, the variation on a run's command that is most likely to settle it."""

import shlex
from functools import partial

import numpy as np

from mogp.commands.balance.results import RunSettings
from mogp.core.arrays import Floats
from mogp.core.commands import with_options
from mogp.core.weights import rounded
from mogp.decision.criteria import CONFIDENCE, make_criteria
from mogp.decision.evidence import Sweep
from mogp.decision.findings import Remedy, RemedyKind
from mogp.decision.results import Criteria

_MORE = 4  # times the training or the tests, which halves their noise
_TASK_FLAGS = (
    "--objectives",
    "--setting",
    "--error-rate",
    "--constraints",
    "--name-column",
    "--max-steps",
)


def remedies(
    command: str | None,
    settings: RunSettings,
    criteria: Criteria,
    sweep: Sweep,
    better_learner: str | None = None,
) -> dict[RemedyKind, Remedy]:
    """`command` is the run's own, if it has one. Its rule may have been another."""
    if command is None or shlex.split(command)[1:2] != ["balance"]:
        return {}
    asked = criteria.options()
    # Leave out what goes without saying.
    asked["confidence"] = None if criteria.confidence == CONFIDENCE else criteria.confidence
    if make_criteria(sweep.objectives, **asked | {"rule": None}) == criteria:
        asked["rule"] = None
    grid = sweep.grid
    varied = partial(with_options, with_options(command, **asked))
    budget = {"episodes": settings.episodes, "steps": settings.steps}
    longer = Remedy(command=varied(**{name: n and _MORE * n for name, n in budget.items()}))
    other = Remedy(
        f"The {better_learner} learner suits this task better.",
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
    return {cure: Remedy(command=each) for cure, each in commands.items()} | {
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
    words = shlex.split(command)
    kept = [
        part for at, word in enumerate(words) if word in _TASK_FLAGS for part in words[at : at + 2]
    ]
    return shlex.join(["mogp", "check", *words[2:3], *kept])
