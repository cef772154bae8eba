"""A finished run's results and test episodes, on disk."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mogp.commands.balance.procedure import Run
from mogp.commands.balance.results import RESULTS_FORMAT, BalanceResult
from mogp.core.errors import InputError
from mogp.core.files import pack_arrays, unpack_arrays, write_atomically
from mogp.core.records import Record
from mogp.core.task import Diagnosis
from mogp.decision.evidence import Evidence, Sweep, Trivial
from mogp.decision.rules import RULES
from mogp.decision.statistics import Design
from mogp.learners.base import checked_array
from mogp.runs.folder import MANIFEST, RESULTS, read_json

EPISODES = "episodes.npz"
_EPISODES_FORMAT = 2


class _Header(Record):
    """Format 1 has none of this, and only the sweep and its fresh tests."""

    diagnosis: Diagnosis | None = None
    actions_change_state: bool = True
    better_learner: str | None = None


def save_run(run: Run, folder: Path) -> None:
    """Write the result, and every test episode that another rule would need."""
    evidence, trivial = run.evidence, run.evidence.trivial
    sweeps = {"": evidence.sweep, "fresh_": evidence.fresh, "ladder_": evidence.reference}
    sweeps |= {f"stage{at}_": stage for at, stage in enumerate(evidence.stages)}
    sweeps["trivial_"] = trivial.sweep if trivial else None
    arrays = {
        prefix + name: getattr(sweep, name)
        for prefix, sweep in sweeps.items()
        if sweep is not None
        for name in ("grid", "totals", "returns")
    }
    header = _Header(
        diagnosis=evidence.diagnosis,
        actions_change_state=trivial is None or trivial.actions_change_state,
        better_learner=run.better_learner,
    ).model_dump(mode="json")
    write_atomically(folder / EPISODES, pack_arrays("episodes", _EPISODES_FORMAT, header, arrays))
    write_atomically(folder / RESULTS, run.result.model_dump_json(indent=1) + "\n")


def load_run(folder: Path) -> Run:
    result = _load_result(folder)
    fields, arrays = unpack_arrays(folder / EPISODES, "episodes", _EPISODES_FORMAT)
    try:
        header = _Header.checked(fields, "its header")
        evidence = _evidence(result, header, arrays)
    except InputError as error:
        raise InputError(
            f"{folder / EPISODES} does not match {RESULTS} ({error}): run `mogp balance` again"
        ) from error
    return Run(result, evidence, header.better_learner)


def _evidence(result: BalanceResult, header: _Header, arrays: Mapping[str, np.ndarray]) -> Evidence:
    task, settings, diagnosis = result.task, result.settings, header.diagnosis
    design = Design(deterministic=diagnosis is not None and diagnosis.randomness == "none")

    def read(prefix: str, episodes: int | None = settings.eval_episodes) -> Sweep:
        name, count = f"{prefix}grid", len(task.objectives)
        grid = checked_array(arrays, name if name in arrays else "grid", (None, count))
        totals = checked_array(
            arrays, f"{prefix}totals", (settings.seeds, len(grid), episodes, count)
        )
        returns = checked_array(arrays, f"{prefix}returns", (settings.seeds, len(grid), count))
        if not totals.size:
            raise InputError("it holds no episodes")
        return Sweep(task.objectives, grid, totals, returns, task.conventions, design)

    sweep, choice = read(""), result.choice
    swept = [point.weights for point in result.curve]
    if list(map(tuple, sweep.grid.tolist())) != swept or {choice.weights, choice.edge} - {
        None,
        *swept,
    }:
        raise InputError("its weights differ")
    has_trivial = "trivial_grid" in arrays
    return Evidence(
        sweep=sweep,
        fresh=read("fresh_"),
        reference=read("ladder_") if "ladder_grid" in arrays else None,
        stages=tuple(read(f"stage{at}_", None) for at in range(3) if "stage0_grid" in arrays),
        trivial=Trivial(read("trivial_", None), header.actions_change_state)
        if has_trivial
        else None,
        diagnosis=diagnosis,
    )


def _load_result(folder: Path) -> BalanceResult:
    path = folder / RESULTS
    if not path.is_file():
        unfinished = (folder / MANIFEST).is_file()
        raise InputError(
            f"the run in {folder} is not finished: give its command again to carry on"
            if unfinished
            else f"there is no run in {folder}: give the --out folder of `mogp balance`"
        )
    data = read_json(path, RESULTS_FORMAT)
    if "domains" in data:
        raise InputError(f"{folder} holds a study: give one of the folders in {folder / 'runs'}")
    if "approaches" not in data:
        raise InputError(
            f"{path} was not written by `mogp balance`. For another rule, give its flags to the "
            "command that wrote it"
        )
    result = BalanceResult.checked(data, str(path))
    drawn = {name for name, curve in result.curves.items() if curve}
    if result.learner not in drawn or not drawn == result.curves.keys() == result.approaches.keys():
        raise InputError(f"{path} is damaged: a curve is missing")
    criteria, objectives = result.choice.criteria, result.task.objectives
    named = {criteria.minimize, criteria.maximize, *(each.objective for each in criteria.require)}
    rule = RULES.get(criteria.rule)
    if rule is None or rule.objection(objectives, criteria) or named - {None, *objectives.names}:
        raise InputError(f"{path} is damaged: its rule does not fit its objectives")
    return result
