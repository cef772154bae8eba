"""Checked outputs, atomic writes, and the versioned container that holds arrays without pickle."""

import io
import json
import os
import shutil
import sys
import tempfile
import uuid
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tokenize import TokenError
from typing import Any, TypeAlias, overload

import numpy as np

from mogp.core.errors import InputError

if sys.platform == "win32":
    from filelock import FileLock
else:
    import fcntl

MAX_UNPACKED_BYTES = 4 * 2**30
_CORRUPT_FILE_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),  # the zip layer
    *(ValueError, TypeError, KeyError, SyntaxError, TokenError, MemoryError),  # array headers
)

File: TypeAlias = str | os.PathLike[str]


@overload
def absolute_path(path: File) -> Path: ...
@overload
def absolute_path(path: None) -> None: ...
def absolute_path(path: File | None) -> Path | None:
    """Expand `~` and make the path absolute. Do so before any user code can call `os.chdir`."""
    return None if path is None else Path(os.path.expanduser(path)).absolute()  # noqa: PTH111


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace a file whole. After any failure it is as it was, and the error names it.

    The file keeps its permissions, and a symbolic link to it stays a link.
    """
    data = content.encode() if isinstance(content, str) else content
    try:
        if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
            path.write_bytes(data)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def _replace(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            copy_permissions(path, partial)  # first, so that a private file is never readable
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def copy_permissions(old: Path, new: Path) -> None:
    """Give `new` the mode, group and owner of the file that it replaces, where permitted."""
    if not old.exists():
        return
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)
    with suppress(PermissionError):  # some file systems have no modes
        shutil.copymode(old, new)


@contextmanager
def lock_file(path: Path) -> Iterator[None]:
    """Hold an exclusive lock on a file, if it exists, against other processes and threads."""
    if not path.is_file():
        yield
    elif sys.platform == "win32":  # where a file that is open cannot be replaced
        with FileLock(f"{os.path.realpath(path)}.lock"):
            yield
    else:
        while True:
            with path.open("r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                # The last holder of the lock may have replaced the file that we opened.
                if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    yield
                    return


def check_output(path: File, *, force: bool = False, inputs: Iterable[object] = ()) -> Path:
    """The absolute path of an output file. It raises now if the file could not be written later.

    Only `force` replaces a file, and nothing replaces one of the command's `inputs`.
    """
    path = absolute_path(path)
    require_not_input(path, inputs)
    require_writable(path)
    if path.is_file() and not force:
        raise InputError(f"{path} exists: choose another --out, or replace it with --force")
    return path


def require_not_input(output: Path, inputs: Iterable[object]) -> None:
    """Refuse an output that is an input under any name. Inputs that are not files are ignored."""
    for given in inputs:
        try:
            is_same = isinstance(given, str | os.PathLike) and output.samefile(given)
        except (OSError, ValueError):
            continue
        if is_same:
            raise InputError(
                f"{output} is read by this command, and would be replaced by its output: choose "
                "another --out, or give a copy of the file"
            )


def require_writable(path: Path) -> None:
    """Find out before the work, not after, whether `write_atomically` could write this file."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file in it")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"{path} cannot be written: it is read-only")
        if path.exists() and not path.is_file():
            return
        target = Path(os.path.realpath(path))
        nearest = next(parent for parent in target.parents if os.path.lexists(parent))
        if not nearest.is_dir():
            raise InputError(f"{path} cannot be written: {nearest} is not a folder")
        # Only a trial write reveals a read-only or full disk, or too long a name.
        with tempfile.TemporaryDirectory(dir=nearest) as trial:
            write_atomically(Path(trial, target.name), b"\0")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from error


def check_format(found: object, newest: int, where: object) -> None:
    """Refuse a stored format version that this release does not know."""
    if not isinstance(found, int) or found < 1:
        raise InputError(f"{where} has no valid format version")
    if found > newest:
        raise InputError(f"{where} has format {found}, but this mogp reads up to {newest}: upgrade")


def pack_arrays(
    kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> bytes:
    """An `.npz` archive of the arrays, with a JSON header that says what it is."""
    text = json.dumps({"kind": kind, "format": version, **header})
    members: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    buffer = io.BytesIO()
    np.savez(buffer, **members)
    return buffer.getvalue()


def stored_kind(path: Path) -> str | None:
    """The kind that a file's header states. None if it has none: `unpack_arrays` then says why."""
    with suppress(*_CORRUPT_FILE_ERRORS), zipfile.ZipFile(path) as archive:
        if archive.getinfo("header.npy").file_size <= MAX_UNPACKED_BYTES:
            header = np.load(io.BytesIO(archive.read("header.npy")))
            return str(json.loads(header.tobytes())["kind"])
    return None


def unpack_arrays(
    source: Path | bytes, kind: str, newest: int
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Read what `pack_arrays` made: the header, without kind and format, and the arrays."""
    where = source if isinstance(source, Path) else f"the {kind}"
    if isinstance(source, Path) and not source.is_file():
        raise InputError(f"there is no {kind} file at {source}")
    try:
        with zipfile.ZipFile(source if isinstance(source, Path) else io.BytesIO(source)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES // 2**30} GiB")
            arrays = {
                name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)))
                for name in archive.namelist()
            }
        if not all(isinstance(array, np.ndarray) for array in arrays.values()):
            raise ValueError("it holds something other than arrays")
        header = dict(json.loads(arrays.pop("header").tobytes()))
    except _CORRUPT_FILE_ERRORS as error:
        raise InputError(f"{where} is damaged, or is no mogp {kind} file ({error})") from error
    if (found := header.pop("kind", None)) != kind:
        raise InputError(f"{where} holds a {found}, not a {kind}")
    check_format(header.pop("format", None), newest, where)
    return header, arrays
