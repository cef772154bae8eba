"""Finds, by static analysis, the data and settings files that the user's code only reads.

A file that the code writes, such as a log or a checkpoint, changes with every run, and must not
make a run look stale. So a file counts only if its name reaches a call that reads.
"""

import ast
import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

_DATA_SUFFIX = re.compile(r"(?i)\.(jsonl?|ya?ml|toml|ini|cfg|gin|xml|[ct]sv|parquet|np[yz])$")
_READER = re.compile(r"open|load|loadtxt|genfromtxt|read(_\w+)?|from_xml_path")
_WRITER = re.compile(r"(write|save|dump|to_)\w*|replace|rename|unlink|remove|touch")


class DataFiles:
    """Collects file names from source code, following them through assignments by name alone."""

    def __init__(self) -> None:
        self._folders = {Path()}
        self._assigned: dict[str, set[str]] = defaultdict(set)  # variable -> its value's words
        self._read: set[str] = set()
        self._written: set[str] = set()

    def scan(self, definition: ast.AST, folder: Path) -> None:
        """Note the reads, writes and assignments of code that is stored in `folder`."""
        self._folders.add(folder)
        for node in ast.walk(definition):
            match node:
                case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                    for target, item in zip(targets, values, strict=False):
                        self._assigned[_name(target)] |= _words(item)
                case ast.Assign([target], value) | ast.AnnAssign(target, _, value):
                    self._assigned[_name(target)] |= _words(value)
                case ast.arguments(args=parameters, defaults=defaults):
                    for parameter, value in zip(parameters[::-1], defaults[::-1], strict=False):
                        self._assigned[parameter.arg] |= _words(value)
                case ast.Call():
                    self._scan_call(node)

    def bind(self, name: str, value: object) -> None:
        """Note the live value of a variable, or of keyword arguments."""
        if isinstance(value, str | os.PathLike):
            self._assigned[name].add(str(value))
        elif isinstance(value, dict):
            for key, item in list(value.items()):
                if isinstance(item, str | os.PathLike):
                    self.bind(str(key), item)

    def paths(self) -> dict[str, set[Path]]:
        """The absolute files that each name in the code may stand for. Most have just one."""
        only_read = self._follow_assignments(self._read) - self._follow_assignments(self._written)
        names = filter(_DATA_SUFFIX.search, only_read)
        candidates = {name: [folder / name for folder in self._folders] for name in sorted(names)}
        found = {name: set(filter(os.path.isfile, each)) for name, each in candidates.items()}
        return {name: {path.absolute() for path in each} for name, each in found.items() if each}

    def digests(self) -> dict[str, str]:
        """A digest of each file's content, by the name that the code gives it."""
        paths = self.paths()
        return {name: "".join(sorted(set(map(file_digest, paths[name])))) for name in paths}

    def _scan_call(self, call: ast.Call) -> None:
        function = _name(call.func)
        values = [*call.args, *(each.value for each in call.keywords)]
        # The path is the first argument or, as in `path.read_text()`, the receiver.
        path = _words(call.func).union(*map(_words, values[:1]))
        modes = (each.value for each in values if isinstance(each, ast.Constant))
        opens_to_write = any(re.fullmatch(r"[rbt]*[wax+][bt+]*", str(mode)) for mode in modes)
        if _WRITER.fullmatch(function) or (function == "open" and opens_to_write):
            self._written |= path
        elif _READER.fullmatch(function):
            self._read |= path

    def _follow_assignments(self, words: Iterable[str]) -> set[str]:
        reached, pending = set(), list(words)
        while pending:
            if (word := pending.pop()) not in reached:
                reached.add(word)
                pending += self._assigned.get(word, ())
        return reached


def file_digest(path: Path) -> str:
    """A short digest of a file's bytes. It is empty if no such file can be read."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:12]
    except OSError:
        return ""


def _name(node: ast.AST) -> str:
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def _words(node: ast.AST | None) -> set[str]:
    """The strings, variables and attributes in an expression, except inside a call that reads."""
    if node is None or (isinstance(node, ast.Call) and _READER.fullmatch(_name(node.func))):
        return set()
    if isinstance(node, ast.Constant):
        return {node.value} if isinstance(node.value, str) else set()
    return {_name(node)}.union(*map(_words, ast.iter_child_nodes(node))) - {""}
