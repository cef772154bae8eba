"""Read a corpus from a path, with the reader that its suffix or content calls for."""

import itertools
from dataclasses import replace
from pathlib import Path, PurePosixPath

from mogp.core.errors import InputError
from mogp.core.files import check_format
from mogp.core.rows import require_file
from mogp.corpora import convlab, dstc2
from mogp.corpora.archives import ARCHIVE_SUFFIXES, MAX_FILE_BYTES, read_members
from mogp.corpora.corpus import Corpus, LoggedDialogue
from mogp.corpora.dialogue_logs import read_csv_log, read_json_log
from mogp.corpora.json_lines import LOG_FORMAT, Line, read_lines
from mogp.corpora.step_logs import StepLog, StepLogHeader, read_step_log

_JSON_LINES = (".jsonl", ".ndjson")


def read_logs(path: Path, outcome: str | None = None) -> Corpus | StepLog:
    """Read DSTC2 or ConvLab-3 data, as a folder or an archive, or a log in mogp's own format.

    `outcome` names the field or column that says whether a dialogue succeeded.
    """
    try:
        return _read(path, outcome)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def read_calls(path: Path, outcome: str | None = None) -> Corpus:
    """As `read_logs`, but of a collected log it takes the acts, and not the observations."""
    if not path.exists():
        raise InputError(f"there is no file or folder at {path}")
    if path.is_file() and path.suffix.lower() in _JSON_LINES:
        lines = read_lines(path)
        if (first := next(lines, None)) and first.header and "task" in first.header:
            check_format(first.header["format"], LOG_FORMAT, first.where)
            episodes = map(_require_acts, lines)
            return replace(read_json_log(path, episodes, outcome), synthetic=True, notes=())
    logs = read_logs(path, outcome)
    assert isinstance(logs, Corpus)
    return logs


def _require_acts(line: Line) -> Line:
    if isinstance(line.data, dict) and "turns" not in line.data:
        raise InputError(f"{line.where} holds no dialogue acts: collect again, on a dialogue task")
    return line


def _read(path: Path, outcome: str | None) -> Corpus | StepLog:
    suffix = path.suffix.lower()
    if not (path.is_dir() or path.is_file()):
        raise InputError(f"there is no file or folder at {path} (the built-in corpus is flights)")
    if path.is_dir() or suffix in ARCHIVE_SUFFIXES:
        return Corpus.of(path.resolve().name, _read_data_set(path, outcome))
    if suffix in _JSON_LINES:
        return _read_json_lines(path, outcome)
    if suffix in (".csv", ".tsv", ".txt"):
        return read_csv_log(path, outcome)
    if suffix == ".json":
        require_file(path, MAX_FILE_BYTES)
        where = f"{path} (as ConvLab-3 data)"
        return Corpus.of(path.name, convlab.read_dialogues(path.read_bytes(), where, outcome))
    raise InputError(f"{path} is no log: give a .jsonl, .csv or .json file, an archive or a folder")


def _read_json_lines(path: Path, outcome: str | None) -> Corpus | StepLog:
    lines = read_lines(path)
    for first in itertools.islice(lines, 1):
        if (header := first.header) is None:
            return read_json_log(path, itertools.chain([first], lines), outcome)
        check_format(header["format"], LOG_FORMAT, first.where)
        if "task" in header:
            if outcome is not None:
                raise InputError(f"{path} carries its own rewards, so takes no --outcome")
            return read_step_log(path.name, StepLogHeader.checked(header, first.where), lines)
    return read_json_log(path, lines, outcome)


def _read_data_set(path: Path, outcome: str | None) -> list[LoggedDialogue]:
    """DSTC2 or ConvLab-3 data. Each file is parsed at once, as most of a DSTC2 log is not kept."""
    unified: dict[PurePosixPath, list[LoggedDialogue]] = {}
    calls: dict[PurePosixPath, LoggedDialogue] = {}
    labels: dict[PurePosixPath, dstc2.Label] = {}
    for member, content in read_members(path, ("dialogues.json", "log.json", "label.json")):
        where, folder = f"{path}/{member}", member.parent
        if member.name == "dialogues.json":
            unified[member] = convlab.read_dialogues(content, where, outcome)
        elif outcome is not None:
            raise InputError(f"{path} has its callers' own verdicts, so takes no --outcome")
        elif member.name == "log.json":
            calls[folder] = dstc2.read_call(content, where)
        else:
            labels[folder] = dstc2.Label.parsed(content, where)
        if folder in calls and folder in labels:
            calls[folder] = labels.pop(folder).applied_to(calls[folder], f"{path}/{folder}")
    if len(unified) + bool(calls) > 1:
        raise InputError(f"{path} holds several corpora: name one, such as {path}/{min(unified)}")
    if not unified and not calls:
        raise InputError(
            f"{path} holds neither DSTC2's log.json files nor ConvLab-3's dialogues.json. "
            "If it holds a data.zip or a log file, name that"
        )
    return [calls[folder] for folder in sorted(calls)] or next(iter(unified.values()))
