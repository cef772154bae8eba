"""A run's folder: checked before any work, locked while in use, and given its reports together."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mogp.core.digests import short_digest
from mogp.core.errors import InputError
from mogp.core.files import (
    File,
    absolute_path,
    check_format,
    copy_permissions,
    require_not_input,
    write_atomically,
)
from mogp.runs.manifest import CODE as CODE
from mogp.runs.manifest import MANIFEST_FORMAT, Manifest

MANIFEST, RESULTS, PAGE, POLICY = "run.json", "results.json", "report.html", "policy.npz"
_LOCK, _STAGING = ".mogp.lock", ".mogp.staging"
_MACHINE_SUFFIXES = (".json", ".npz")  # a change to one is corruption, not a user's edit
_ADVICE = "Choose another --out, or replace it with --force"


class RunFolder:
    """A locked folder, from `open_run`. `path` is absolute, and temporary unless `is_kept`."""

    def __init__(self, path: Path, manifest: Manifest, *, force: bool, is_kept: bool) -> None:
        self.path, self.is_kept = path, is_kept
        self.resumed = bool(manifest.jobs)
        self._manifest, self._force = manifest, force
        self._modes: dict[str, int] = {}  # deleted files' permissions, for their replacements

    @property
    def resuming_note(self) -> str:
        return f"Reusing the finished jobs in {self.path}."

    def claim(self, names: Iterable[str]) -> None:
        """Add the files that jobs will write to the manifest. Raise if one is the user's."""
        if new := set(names) - set(self._manifest.jobs):
            if not self._force:
                _require_absent(self.path, new)
            with _explain_write_errors(self.path):
                self._delete(new)  # or another run's job would pass for ours
            self._update_manifest(jobs=tuple(sorted({*self._manifest.jobs, *new})))

    def write(self, name: str, content: bytes | str) -> None:
        """Write a file that was claimed."""
        with _explain_write_errors(self.path):
            write_atomically(self.path / name, content)
            self._restore_mode(name)

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """Give a staging folder. Once all is written there, its files replace the last reports."""
        staging = self.path / _STAGING
        try:
            with _explain_write_errors(self.path):
                yield staging
            files = (path for path in staging.rglob("*") if path.is_file())
            self._replace_reports(staging, {path.relative_to(staging).as_posix() for path in files})
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def _replace_reports(self, staging: Path, names: set[str]) -> None:
        earlier = set(self._manifest.reports)
        if not self._force:
            _require_absent(self.path, names - earlier)
            _require_unedited(self.path, self._manifest)
        digests = {
            name: short_digest((staging / name).read_bytes())
            for name in sorted(names)
            if not name.endswith(_MACHINE_SUFFIXES)
        }
        self._update_manifest(reports=tuple(sorted(earlier | names)), report_digests={})
        with _explain_write_errors(self.path):
            for name in sorted(names, key=lambda name: name == RESULTS):  # results.json goes last
                _move(staging / name, self.path / name)
                self._restore_mode(name)
            self._delete(earlier - names)
        self._update_manifest(reports=tuple(sorted(names)), report_digests=digests)

    def _delete(self, names: Iterable[str]) -> None:
        for name in names:
            file = self.path / name
            if file.parent.resolve().is_relative_to(self.path.resolve()):  # not through a link
                if file.exists():
                    self._modes[name] = file.stat().st_mode
                file.unlink(missing_ok=True)

    def _restore_mode(self, name: str) -> None:
        if name in self._modes:
            (self.path / name).chmod(self._modes.pop(name))

    def _update_manifest(self, **fields: Any) -> None:
        self._manifest = self._manifest.model_copy(update=fields)
        self.write(MANIFEST, self._manifest.model_dump_json(indent=1))


@contextmanager
def open_run(
    out: File | None,
    identity: Mapping[str, Any],
    *,
    outputs: Iterable[str] = (),
    inputs: Iterable[object] = (),
    force: bool = False,
    restart: bool = False,
) -> Iterator[RunFolder]:
    """Check and lock the folder for a run: a new one, or one that holds some of its jobs already.

    Args:
        out: The folder. With None, the run uses a temporary one.
        identity: Every setting that affects the results. Its secrets are stored only as digests.
        outputs: Names or glob patterns of what the run may write, beside the results and the page.
        inputs: The files that the run reads. Not even `force` replaces one of them.
        force: Delete the files of an earlier run, and replace the user's where names clash.
        restart: Delete the files of an earlier run, but none that the user wrote or edited.
    """
    wanted = Manifest.of(identity)
    outputs, inputs = [RESULTS, PAGE, *outputs], list(inputs)

    def is_resumed(stored: Manifest) -> bool:
        """A run that failed before it wrote anything has no claim on the folder."""
        return not (force or restart) and any((path / name).exists() for name in stored.files)

    def check_folder() -> Manifest | None:
        stored = _read_manifest(path, force)
        _check_outputs(path, stored or wanted, outputs, inputs, force)
        if stored and is_resumed(stored) and (difference := wanted.difference_from(stored)):
            raise InputError(f"{path} holds a different run ({difference}). {_ADVICE}")
        return stored

    with ExitStack() as stack:
        path = absolute_path(
            stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out
        )
        check_folder()  # a refusal must not even leave a lock file
        stack.enter_context(_lock_folder(path))
        stored = check_folder()  # again, as another run may have written before we held the lock
        manifest = wanted
        if stored and is_resumed(stored):
            written = stored.model_dump(include={"jobs", "reports", "report_digests"})
            manifest = wanted.model_copy(update=written)
        folder = RunFolder(path, manifest, force=force, is_kept=out is not None)
        with _explain_write_errors(path):
            _remove_partial_files(path, stored or wanted)
            if stored and not is_resumed(stored):
                folder._delete(stored.files)
        if manifest != stored:
            folder._update_manifest()
        yield folder


def figure_files(*names: str) -> list[str]:
    """The files that a report writes for these figures, for the `outputs` of `open_run`."""
    return [f"{name}.{ending}" for name in names for ending in ("png", "svg")]


def read_json(path: Path, newest_format: int) -> dict[str, Any]:
    """A stored JSON object whose format this release knows."""
    try:
        data = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"cannot read {path} ({error})") from error
    check_format(data.get("format") if isinstance(data, dict) else None, newest_format, path)
    return data


@contextmanager
def _lock_folder(path: Path) -> Iterator[None]:
    lock = FileLock(path / _LOCK, blocking=False)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"another run is writing to {path}: wait, or change --out") from None
    except OSError as error:
        raise InputError(f"cannot use the folder {path} ({error.strerror})") from error
    try:
        yield
    finally:
        lock.release()


def _read_manifest(path: Path, force: bool) -> Manifest | None:
    if os.path.isfile(path):  # noqa: PTH113 (pathlib's can raise OSError)
        raise InputError(f"{path} is a file, and the results need a folder")
    if not os.path.lexists(path / MANIFEST):
        return None
    try:
        return Manifest.checked(read_json(path / MANIFEST, MANIFEST_FORMAT), str(path / MANIFEST))
    except InputError as error:
        if force:
            return None
        raise InputError(f"{error}. {_ADVICE}") from error


def _check_outputs(
    path: Path, manifest: Manifest, outputs: list[str], inputs: list[object], force: bool
) -> None:
    """Refuse a folder in which the run would replace an input or, unless forced, a user's file."""
    if not os.path.isdir(path):  # noqa: PTH112 (pathlib's can raise OSError)
        return
    present = {file.relative_to(path).as_posix() for each in outputs for file in path.glob(each)}
    for name in sorted({MANIFEST, *present, *manifest.files}):
        require_not_input(path / name, inputs)
        if (path / name).is_dir():
            raise InputError(f"{path / name} is a folder, and the run writes a file of that name")
    for folder in {path / parent for each in outputs for parent in Path(each).parents}:
        if folder.is_file():
            raise InputError(f"{folder} is a file, and the run needs a folder of that name")
    if not force:
        _require_absent(path, present - manifest.files)
        _require_unedited(path, manifest)


def _require_absent(path: Path, names: Iterable[str]) -> None:
    for name in sorted(names):
        if os.path.lexists(path / name):
            raise InputError(f"{path / name} is not part of this run. {_ADVICE}")


def _require_unedited(path: Path, manifest: Manifest) -> None:
    for name in manifest.reports:
        file, digest = path / name, manifest.report_digests.get(name)
        if digest and file.is_file() and short_digest(file.read_bytes()) != digest:
            raise InputError(
                f"{file} has been edited since mogp wrote it, and this run would replace it. "
                "Rename or delete it, and give the same command again"
            )


def _move(source: Path, target: Path) -> None:
    if target.resolve() != target:  # a link may lead to another disk
        write_atomically(target, source.read_bytes())
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    copy_permissions(target, source)
    source.replace(target)


def _remove_partial_files(path: Path, manifest: Manifest) -> None:
    """Remove the half-written files of a run that was killed."""
    shutil.rmtree(path / _STAGING, ignore_errors=True)
    ours = {path / name for name in (MANIFEST, *manifest.files)}
    for folder in {file.parent for file in ours}:
        for partial in folder.glob(".*.*.partial"):
            if folder / partial.name[1:].rsplit(".", 2)[0] in ours:
                partial.unlink()


@contextmanager
def _explain_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(
            f"cannot write to {path} ({error.strerror or error}). What was finished is kept: mend "
            "that, and give the same command again"
        ) from error
