"""Atomic writes, and the versioned container that holds arrays without pickle."""

import io
import json
import os
import tempfile
import uuid
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from mogp.core.errors import InputError

MAX_UNPACKED_BYTES = 4 * 2**30
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),  # the zip layer
    *(ValueError, TypeError, KeyError, SyntaxError, TokenError, MemoryError),  # array headers
)


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace a file whole. After any failure it is as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def require_writable(path: Path) -> None:
    """Find out before the work, not after, whether `write_atomically` could write this file."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file in it")
        nearest = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
        if not nearest.is_dir():
            raise InputError(f"{path} cannot be written: {nearest} is not a folder")
        # Only trying shows a read-only disk or too long a name.
        with tempfile.TemporaryDirectory(dir=nearest) as trial:
            write_atomically(Path(trial, path.name), b"")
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


def unpack_arrays(
    source: Path | bytes, kind: str, newest: int
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Read what `pack_arrays` made: the header, less kind and format, and the arrays."""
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
    except _DAMAGE as error:
        raise InputError(f"{where} is damaged, or is no mogp {kind} file ({error})") from error
    if (found := header.pop("kind", None)) != kind:
        raise InputError(f"{where} holds a {found}, not a {kind}")
    check_format(header.pop("format", None), newest, where)
    return header, arrays
