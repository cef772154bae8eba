"""A finished run's results and test episodes, on disk."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from mogp.commands.balance.procedure import balance_procedure
from mogp.commands.balance.results import RESULTS_FORMAT, BalanceResult
from mogp.commands.balance.run import Run
from mogp.commands.balance.stored_plan import StoredPlan
from mogp.core.errors import InputError
from mogp.core.files import pack_arrays, unpack_arrays, write_atomically
from mogp.core.records import Record
from mogp.core.task import Diagnosis
from mogp.decision.evidence import Evidence, Sweep, Trivial
from mogp.decision.rules import RULES
from mogp.decision.statistics import Design
from mogp.learners.base import checked_array
from mogp.runs.data_files import file_digest
from mogp.runs.folder import MANIFEST, RESULTS, read_json
from mogp.runs.jobs import is_stored

EPISODES = "episodes.npz"
_EPISODES_FORMAT = 3
_NOT_FINISHED = "the run in {} is not finished, nor is any seed: give its command again to carry on"


class _Header(Record):
    """The header of `episodes.npz`. In format 1 it is empty, and only two sweeps are stored."""

    diagnosis: Diagnosis | None = None
    actions_change_state: bool = True
    better_learner: str | None = None
    # From format 3: the digest of each file that the task reads, by its path from the folder.
    data_files: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)


def save_run(run: Run, folder: Path, data_files: Mapping[str, str] | None = None) -> None:
    """Write the result and its episodes."""
    save_episodes(run, folder, data_files)
    write_atomically(folder / RESULTS, run.result.model_dump_json(indent=1) + "\n")


def file_digests(files: Iterable[Path], folder: Path) -> dict[str, str]:
    """Each file's digest, by its path from a run's folder, which may move with it."""
    on_same_drive = (file for file in files if file.anchor == folder.anchor)
    return {os.path.relpath(file, folder.resolve()): file_digest(file) for file in on_same_drive}


def save_episodes(run: Run, folder: Path, data_files: Mapping[str, str] | None = None) -> None:
    """Write every test episode that another rule would need, and the task's `file_digests`."""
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
        data_files=dict(data_files or {}),
    ).model_dump(mode="json")
    write_atomically(folder / EPISODES, pack_arrays("episodes", _EPISODES_FORMAT, header, arrays))


def load_run(folder: Path) -> Run:
    """The run that a folder holds: its results, or else what its finished seeds give."""
    plan = StoredPlan.read(folder)
    if plan is not None and not (folder / RESULTS).is_file():
        return _unfinished_run(plan, folder)
    result = _load_result(folder)
    budget = (None, None) if result.stopping else (result.settings.episodes, result.settings.steps)
    if plan is not None and plan.asked_budget not in ((None, None), budget):
        with suppress(InputError):  # it is training further, and may have replaced some policies
            return _unfinished_run(plan, folder)
    fields, arrays = unpack_arrays(folder / EPISODES, "episodes", _EPISODES_FORMAT)
    try:
        header = _Header.checked(fields, "its header")
        evidence = _evidence(result, header, arrays)
    except InputError as error:
        raise InputError(
            f"{folder / EPISODES} does not match {RESULTS} ({error}): run `mogp balance` again"
        ) from error
    changed = _changed_files(header.data_files, folder)
    return Run(result, evidence, header.better_learner, changed_files=changed)


def _changed_files(digests: Mapping[str, str], folder: Path) -> tuple[str, ...]:
    """Name the files whose digests differ. A missing file is none: the folder may have moved."""
    changed = (name for name in digests if file_digest(folder / name) not in ("", digests[name]))
    return tuple(Path(name).name for name in changed)


def _unfinished_run(stored: StoredPlan, folder: Path) -> Run:
    """A run of the seeds whose sweeps are stored. It lacks the weights that are added later."""
    plan = stored.as_plan()
    jobs, seeds = [plan.trivial_job(), *plan.sweep_jobs()], plan.settings.seeds
    left_out = frozenset(job.seed for job in jobs if not is_stored(job, folder))
    if not (finished := seeds - len(left_out - {None})):
        raise InputError(_NOT_FINISHED.format(folder))
    gap = f"The run is not finished, and this answer is from {finished} of its {seeds} seeds."
    procedure = balance_procedure(replace(plan, left_out=left_out, gaps=(gap,)), folder)
    try:
        while True:
            next(procedure)  # every job that it asks for is stored
    except StopIteration as stop:
        run: Run = stop.value
    policies = tuple(f"policies/seed-{seed}.npz" for seed in range(seeds) if seed not in left_out)
    result = run.result.model_copy(update={"policies": policies})
    return replace(run, result=result, changed_files=_changed_files(stored.data_files, folder))


def _evidence(result: BalanceResult, header: _Header, arrays: Mapping[str, np.ndarray]) -> Evidence:
    """Rebuild the evidence from the arrays of `episodes.npz`, and check it against the result."""
    task, settings, diagnosis = result.task, result.settings, header.diagnosis
    design = Design(deterministic=diagnosis is not None and diagnosis.randomness == "none")

    terms = task.objectives.names if task.conventions.weight_signs else ()

    def read(prefix: str, episodes: int | None = settings.eval_episodes) -> Sweep:
        name, count = f"{prefix}grid", len(task.objectives)
        grid = checked_array(arrays, name if name in arrays else "grid", (None, count))
        totals = checked_array(
            arrays, f"{prefix}totals", (settings.seeds, len(grid), episodes, count)
        )
        returns = checked_array(arrays, f"{prefix}returns", (settings.seeds, len(grid), count))
        if not totals.size:
            raise InputError("it holds no episodes")
        return Sweep(task.objectives, grid, totals, returns, task.conventions, design, terms)

    sweep, choice = read(""), result.choice
    swept = [point.weights for point in result.curve]
    chosen = {choice.weights, choice.edge} - {None}
    if list(map(tuple, sweep.grid.tolist())) != swept or not chosen <= set(swept):
        raise InputError("its weights differ")
    trivial = None
    if "trivial_grid" in arrays:
        trivial = Trivial(read("trivial_", None), header.actions_change_state)
    return Evidence(
        sweep=sweep,
        fresh=read("fresh_"),
        reference=read("ladder_") if "ladder_grid" in arrays else None,
        stages=tuple(read(f"stage{at}_", None) for at in range(3) if "stage0_grid" in arrays),
        trivial=trivial,
        diagnosis=diagnosis,
    )


def _load_result(folder: Path) -> BalanceResult:
    path = folder / RESULTS
    if not path.is_file():
        unfinished = (folder / MANIFEST).is_file()
        raise InputError(
            _NOT_FINISHED.format(folder)
            if unfinished
            else f"there is no run in {folder}: give the --out folder of `mogp balance`"
        )
    if (folder / "runs").is_dir() and not (folder / EPISODES).exists():
        raise InputError(f"{folder} holds a study: give one of the folders in {folder / 'runs'}")
    data = read_json(path, RESULTS_FORMAT)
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
