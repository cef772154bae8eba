"""A search's folder, in which each trial is stored as it ends."""

import json
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from mogp.commands.tune.trainers.base import Logs
from mogp.commands.tune.trainers.saving import POLICY_FILES
from mogp.commands.tune.trials import TRIAL_FORMAT, Trial
from mogp.core.files import check_format
from mogp.runs.folder import RunFolder, figure_files, open_run

_RECORDS = "trials/[0-9][0-9][0-9][0-9].json"
_OUTPUTS = (
    *("trials.csv", _RECORDS, "trials/[0-9][0-9][0-9][0-9].std*.txt"),
    *(f"trials/[0-9][0-9][0-9][0-9]/{name}" for name in POLICY_FILES),
    *figure_files("tradeoff", "trials", "weights"),
)


def open_search(
    out: Path | None, identity: Mapping[str, object], table: Path | None, force: bool = False
) -> AbstractContextManager[RunFolder]:
    """Check and lock the folder. If every trial there failed, a mended trainer may start anew."""
    trials = [] if force or out is None else stored_trials(out)
    all_failed = bool(trials) and all(trial.failure for trial in trials)
    return open_run(
        out, identity, outputs=_OUTPUTS, inputs=[table], force=force, restart=all_failed
    )


def stored_trials(path: Path) -> list[Trial]:
    """The trials in a folder. One whose file was cut short is left out, to be made up for."""
    trials = []
    for file in sorted(path.glob(_RECORDS)):
        try:
            record = dict(json.loads(file.read_bytes()))
        except (ValueError, TypeError, RecursionError):
            continue
        check_format(record.get("format"), TRIAL_FORMAT, file)
        trials.append(Trial.checked(record, str(file)))
    return trials


def store(trial: Trial, folder: RunFolder) -> None:
    folder.claim([record_name(trial)])
    folder.write(record_name(trial), trial.model_dump_json(indent=1))


def store_policy(trial: Trial, files: Mapping[str, bytes], folder: RunFolder) -> Trial:
    """Write the files of a trial's policy, and return the trial with their folder."""
    if not (files and trial.outcomes and folder.is_kept):
        return trial
    own = f"trials/{trial.number:04}"
    folder.claim(f"{own}/{name}" for name in files)
    for name, content in files.items():
        folder.write(f"{own}/{name}", content)
    return trial.model_copy(update={"folder": trial.folder or str(folder.path / own)})


def discard(trials: Iterable[Trial], folder: RunFolder) -> None:
    """Delete the records of these trials. Their logs stay until their numbers are used again."""
    for trial in trials:
        (folder.path / record_name(trial)).unlink(missing_ok=True)


def record_name(trial: Trial) -> str:
    return f"trials/{trial.number:04}.json"


def log_names(trial: Trial) -> list[str]:
    return [f"trials/{trial.number:04}.{stream}.txt" for stream in ("stdout", "stderr")]


def logs_of(trial: Trial, path: Path) -> Logs:
    return Logs(*(path / name for name in log_names(trial)))
