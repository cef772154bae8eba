"""What a CORPUS path holds."""

import itertools
from dataclasses import replace
from pathlib import Path, PurePosixPath

from mogp.core.errors import InputError
from mogp.core.files import check_format
from mogp.sources.logs.readers import convlab, dstc2
from mogp.sources.logs.readers.archives import ARCHIVE_SUFFIXES, MAX_FILE_BYTES, read_members
from mogp.sources.logs.readers.corpus import Corpus, Dialogue
from mogp.sources.logs.readers.logs import LOG_FORMAT, csv_dialogues, json_dialogues, read_lines
from mogp.sources.logs.readers.step_logs import Header, StepLog, read_step_log


def read_logs(path: Path) -> Corpus | StepLog:
    """Read DSTC2 or ConvLab-3 data, as a folder or an archive, or a log in mogp's own format."""
    try:
        return _read(path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def _read(path: Path) -> Corpus | StepLog:
    suffix = path.suffix.lower()
    if not (path.is_dir() or path.is_file()):
        raise InputError(f"there is no file or folder at {path} (the built-in corpus is flights)")
    if path.is_dir() or suffix in ARCHIVE_SUFFIXES:
        return Corpus(path.resolve().name, _published(path))
    if suffix in (".jsonl", ".ndjson"):
        return _json_lines(path)
    if suffix in (".csv", ".tsv", ".txt"):
        return Corpus(path.name, csv_dialogues(path))
    if suffix == ".json":
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MiB")
        return Corpus(
            path.name, convlab.read_dialogues(path.read_bytes(), f"{path} (as ConvLab-3 data)")
        )
    raise InputError(f"{path} is no log: give a .jsonl, .csv or .json file, an archive or a folder")


def _json_lines(path: Path) -> Corpus | StepLog:
    lines = read_lines(path)
    for where, first in lines:
        if not isinstance(first, dict) or "format" not in first or "turns" in first:
            return Corpus(path.name, json_dialogues(itertools.chain([(where, first)], lines)))
        check_format(first["format"], LOG_FORMAT, where)
        if "task" in first:
            return read_step_log(path.name, Header.checked(first, where), lines)
        break
    return Corpus(path.name, json_dialogues(lines))


def _published(path: Path) -> list[Dialogue]:
    """Each file is reduced as it is read, since DSTC2's logs are mostly recogniser output."""
    unified: dict[PurePosixPath, list[Dialogue]] = {}
    calls: dict[PurePosixPath, Dialogue] = {}
    outcomes: dict[PurePosixPath, dict[str, float]] = {}
    for member, content in read_members(path, ("dialogues.json", "log.json", "label.json")):
        where = f"{path}/{member}"
        if member.name == "dialogues.json":
            unified[member] = convlab.read_dialogues(content, where)
        elif member.name == "log.json":
            calls[member.parent] = dstc2.read_call(content, where)
        else:
            outcomes[member.parent] = dstc2.read_outcome(content, where)
    if len(unified) + bool(calls) > 1:
        raise InputError(f"{path} holds several corpora: name one, such as {path}/{min(unified)}")
    if not unified and not calls:
        raise InputError(
            f"{path} holds neither DSTC2's log.json files nor ConvLab-3's dialogues.json. "
            "If it holds a data.zip or a log file, name that"
        )
    dialogues = [replace(calls[at], outcome=outcomes.get(at, {})) for at in sorted(calls)]
    return dialogues or next(iter(unified.values()))
