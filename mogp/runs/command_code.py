"""Digests of the scripts and settings behind a command, found without running or importing it."""

import ast
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from mogp.core.digests import short_digest
from mogp.runs import syntax
from mogp.runs.data_files import DataFiles, file_digest

_FILE_NAME = re.compile(r"(?i).+\.(py|sh|r|jl|js|json|ya?ml|toml|ini|cfg|gin|xml)")
_OUTPUT_FLAG = re.compile(r"(?i)-.*(out|log|save|result|metric|checkpoint).*")  # as in --log-file


def command_digests(arguments: Sequence[str], folder: Path = Path()) -> dict[str, str]:
    """A digest for each file that a command run in `folder` visibly depends on, by its path.

    These are the scripts and settings that it names, the user's modules that they import, and the
    data files that those read. Comments and layout in Python may change.
    """
    digests: dict[str, str] = {}
    data = DataFiles()
    roots = [folder]  # where imports are looked up
    pending = list(_named_files(arguments, folder))
    while pending:
        path = pending.pop()
        name = os.path.relpath(path, folder) if path.is_relative_to(folder) else str(path)
        if name in digests or not (digest := file_digest(path)):
            continue
        digests[name] = digest
        if path.suffix == ".sh":
            pending += _named_files([path.read_text(errors="replace")], folder)
        elif path.suffix == ".py" and (tree := _try_parse(path)):
            digests[name] = short_digest(syntax.normalise(tree))
            roots.append(path.parent)
            for each in (path.parent, folder):
                data.scan(tree, each)
            pending += _imported_files(tree, path, roots)
    return dict(sorted((data.digests() | digests).items()))


def _named_files(arguments: Sequence[str], folder: Path) -> Iterator[Path]:
    # An argument may be a whole line for a shell, or a path with spaces in it.
    words = [word for each in arguments for word in re.findall(r"""[^\s="';]+""", each)]
    for sequence in (words, arguments):
        for before, word in zip(["", *sequence], sequence, strict=False):
            if before == "-m":
                yield from _module_files([*word.split("."), "__main__"], folder)
            elif _FILE_NAME.fullmatch(word) and not _OUTPUT_FLAG.fullmatch(before):
                yield folder / word


def _try_parse(path: Path) -> ast.Module | None:
    try:
        return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return None


def _imported_files(tree: ast.Module, path: Path, roots: Sequence[Path]) -> Iterator[Path]:
    for statement in syntax.find_imports(tree):
        module = statement.module.lstrip(".")
        parts = [part for part in (*module.split("."), statement.name) if part]
        level = len(statement.module) - len(module)
        for root in {path.parent.joinpath(*[".."] * (level - 1))} if level else set(roots):
            yield from (Path(os.path.normpath(file)) for file in _module_files(parts, root))


def _module_files(parts: Sequence[str], root: Path) -> Iterator[Path]:
    """The files that importing a dotted name may run. Most do not exist."""
    for count in range(1, len(parts) + 1):
        yield root.joinpath(*parts[:count], "__init__.py")
        yield root.joinpath(*parts[: count - 1], f"{parts[count - 1]}.py")
