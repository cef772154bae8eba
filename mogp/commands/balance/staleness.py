"""Refusing to reuse stored jobs that no longer describe today's task."""

from contextlib import suppress

from mogp.commands.balance.job_result import JobResult
from mogp.commands.balance.plan import Plan
from mogp.commands.balance.recording import Recording, find_change
from mogp.core.errors import InputError, NotFiniteError
from mogp.core.files import pack_arrays, unpack_arrays
from mogp.core.policy import random_actor
from mogp.runs.folder import RunFolder

_RECORDING_FORMAT = 1


def recording_file(plan: Plan) -> str:
    return f"jobs/{plan.prefix}recording.npz"


def require_same_task(plan: Plan, folder: RunFolder) -> None:
    """Replay the folder's recordings, and refuse it if the task behaves differently today.

    Each finished sweep holds a recording of its policy. A new folder gets one of random actions
    before any job starts, so that every stored job is covered by at least that.
    """
    first, name = plan.replicates[0], recording_file(plan)
    folder.claim([name])
    recordings = []
    with suppress(InputError):  # a missing or damaged file is made again
        _, arrays = unpack_arrays(folder.path / name, "recording", _RECORDING_FORMAT)
        recordings.append((first, Recording.from_arrays(arrays)))
    is_recorded = bool(recordings)
    for replicate, job in zip(plan.replicates, plan.sweep_jobs(), strict=True):
        with suppress(InputError):
            if recording := JobResult.read(folder.path / job.findings).recording:
                recordings.append((replicate, recording))
    if recordings and (change := find_change(recordings)):
        raise InputError(
            f"{folder.path} holds a different run: {plan.task.spec.name} has changed since "
            f"({change}). The cause may be a file, a variable or a package that it uses. Choose "
            "another --out, or replace it with --force"
        )
    if not is_recorded:
        with suppress(NotFiniteError):  # a rare NaN must stop only the seeds that meet it
            arrays = Recording.of(first, random_actor(plan.task.spec), plan.grid).arrays()
            folder.write(name, pack_arrays("recording", _RECORDING_FORMAT, {}, arrays))
