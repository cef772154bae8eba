"""The files in a folder or an archive. Nothing is unpacked to disk, and sizes are limited."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from mogp.core.errors import InputError

MAX_FILE_BYTES = 2**29
MAX_ARCHIVE_BYTES = 2**31
MAX_MEMBERS = 500_000

_TAR_OPENERS: dict[str, Callable[..., Any]] = {
    ".tar": open,
    ".gz": gzip.open,
    ".tgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
ARCHIVE_SUFFIXES = (".zip", *_TAR_OPENERS)
_READ_ERRORS = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, RuntimeError, ValueError),
)


def read_members(path: Path, names: Collection[str]) -> Iterator[tuple[PurePosixPath, bytes]]:
    """The path within `path`, and the content, of each file that has one of these names."""
    read_archive = _read_zip if path.suffix.lower() == ".zip" else _read_tar
    try:
        yield from (_read_folder if path.is_dir() else read_archive)(path, names)
    except _READ_ERRORS as error:
        raise InputError(f"cannot read {path}: {error}") from error


def _require_within(size: int, limit: int, what: object) -> None:
    if not 0 <= size <= limit:
        raise ValueError(f"{what} unpacks to over {limit // 2**20:,} MiB")


def _read_folder(path: Path, names: Collection[str]) -> Iterator[tuple[PurePosixPath, bytes]]:
    for file in path.rglob("*.json"):
        if file.name in names and file.is_file():
            _require_within(file.stat().st_size, MAX_FILE_BYTES, file.name)
            yield PurePosixPath(file.relative_to(path).as_posix()), file.read_bytes()


def _read_zip(path: Path, names: Collection[str]) -> Iterator[tuple[PurePosixPath, bytes]]:
    with zipfile.ZipFile(path) as archive:
        wanted = [item for item in archive.infolist() if PurePosixPath(item.filename).name in names]
        _require_within(sum(item.file_size for item in wanted), MAX_ARCHIVE_BYTES, "it")
        for item in wanted:
            _require_within(item.file_size, MAX_FILE_BYTES, repr(item.filename))
            with archive.open(item) as file:  # a bounded read, in case the stated size is false
                yield PurePosixPath(item.filename), file.read(item.file_size + 1)


class _SizeLimited:
    """A stream that refuses to give more than the limit, tar's own headers included."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file

    def read(self, size: int) -> bytes:
        _require_within(self.file.tell(), MAX_ARCHIVE_BYTES, "it")
        return self.file.read(size)


def _read_tar(path: Path, names: Collection[str]) -> Iterator[tuple[PurePosixPath, bytes]]:
    total = 0
    with (
        _TAR_OPENERS[path.suffix.lower()](path, "rb") as stream,
        tarfile.open(fileobj=cast(IO[bytes], _SizeLimited(stream)), mode="r|") as archive,
    ):
        for count, item in enumerate(archive, 1):
            total += item.size
            _require_within(total, MAX_ARCHIVE_BYTES, "it")
            if count > MAX_MEMBERS:
                raise ValueError(f"it holds over {MAX_MEMBERS:,} files")
            if item.isfile() and PurePosixPath(item.name).name in names:
                _require_within(item.size, MAX_FILE_BYTES, repr(item.name))
                yield PurePosixPath(item.name), cast(IO[bytes], archive.extractfile(item)).read()
