"""A finished run's results and test episodes, on disk."""

from pathlib import Path

import numpy as np

from mogp.core.errors import InputError
from mogp.core.files import pack_arrays, unpack_arrays, write_atomically
from mogp.decision.evidence import Sweep
from mogp.learners.base import checked_array
from mogp.runs.folder import MANIFEST, RESULTS, read_json
from mogp.sources.sweep.procedure import Evidence, Run
from mogp.sources.sweep.results import RESULTS_FORMAT, BalanceResult

EPISODES = "episodes.npz"
_EPISODES_FORMAT = 1


def save_run(run: Run, folder: Path) -> None:
    sweep, fresh = run.evidence.sweep, run.evidence.fresh
    arrays = {
        "grid": sweep.grid,
        "totals": sweep.totals,
        "returns": sweep.returns,
        "fresh_totals": fresh.totals,
        "fresh_returns": fresh.returns,
    }
    write_atomically(folder / EPISODES, pack_arrays("episodes", _EPISODES_FORMAT, {}, arrays))
    write_atomically(folder / RESULTS, run.result.model_dump_json(indent=1) + "\n")


def load_run(folder: Path) -> Run:
    result = _load_result(folder)
    _, arrays = unpack_arrays(folder / EPISODES, "episodes", _EPISODES_FORMAT)
    objectives, settings = result.task.objectives, result.settings
    shape = (settings.seeds, len(result.curve), settings.eval_episodes, len(objectives))
    try:
        grid = checked_array(arrays, "grid", (shape[1], shape[3]))
        if 0 in shape or grid.tolist() != [list(point.weights) for point in result.curve]:
            raise InputError("its weights differ")
        sweep, fresh = (
            Sweep(
                objectives,
                grid,
                checked_array(arrays, f"{prefix}totals", shape),
                checked_array(arrays, f"{prefix}returns", tuple(np.delete(shape, 2))),
            )
            for prefix in ("", "fresh_")
        )
    except InputError as error:
        raise InputError(
            f"{folder / EPISODES} does not match {RESULTS} ({error}): run `mogp balance` again"
        ) from error
    return Run(result, Evidence(sweep, fresh))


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
        raise InputError(f"{path} was not written by `mogp balance`")
    result = BalanceResult.checked(data, str(path))
    if result.learner not in result.curves or result.curves.keys() != result.approaches.keys():
        raise InputError(f"{path} is damaged: a curve is missing")
    return result
