"""Digests of the user's code behind a task, so that a run does not resume after an edit.

From the task's classes and functions, we follow each name that their source uses to the statements
that define it, in any of the user's files. So comments, layout and the rest of a script may change.
"""

import ast
import hashlib
import inspect
import linecache
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from gymnasium.envs.registration import EnvSpec, WrapperSpec, load_env_creator

from mogp.core.digests import short_digest
from mogp.runs import syntax
from mogp.runs.data_files import DataFiles

_LIBRARIES = {"mogp", "gymnasium", "numpy", "torch", *sys.stdlib_module_names}
_INSTALLED = {"site-packages", "dist-packages"}
_SCALARS = (str, bytes, int, float, type(None))


def code_digests(*roots: object) -> dict[str, str]:
    """A digest for each definition that these objects depend on, by name. Libraries are left out.

    Data files that the code can be seen to read have digests too. Environment variables, installed
    packages and databases have none, so a caller must also check behaviour.
    """
    collector = _DefinitionCollector(roots)
    for name, value in collector.values:
        if name not in collector.changed:  # a counter or a cache is not a setting
            collector.texts[name].add(value)
    digests = {name: short_digest(repr(sorted(texts))) for name, texts in collector.texts.items()}
    return dict(sorted((digests | collector.data_files.digests()).items()))


def data_files(*roots: object) -> list[Path]:
    """The absolute paths of the data files that `code_digests` covers."""
    return sorted(set().union(*_DefinitionCollector(roots).data_files.paths().values()))


class _Source(NamedTuple):
    """A module or a notebook's cell, and the live names that it ran with, if we have them."""

    tree: ast.Module
    folder: Path
    package: str
    namespace: Mapping[str, Any]


class _DefinitionCollector:
    """Collects the normalised source of each definition that some objects depend on."""

    def __init__(self, roots: object) -> None:
        self.texts: dict[str, set[str]] = defaultdict(set)
        self.values: set[tuple[str, str]] = set()  # (name, value), where no statement defines it
        self.changed: set[str] = set()  # names that the code changes as it runs
        self.data_files = DataFiles()
        self._seen: dict[int, object] = {}  # holding an object stops its id from being reused
        self._imported: set[tuple[str, str | None]] = set()
        self._trees: dict[str, ast.Module] = {}
        self.follow(roots)

    def follow(self, value: Any) -> None:
        """Read the code of a live object, and of all that it holds."""
        if isinstance(value, _SCALARS) or not self._first_visit(value):
            return
        if isinstance(value, ModuleType):
            self._follow_module(value.__name__, None)
        elif isinstance(value, type):
            self._follow_class(value)
        elif isinstance(value, FunctionType):
            self._follow_function(value)
        elif isinstance(value, partial):
            self.follow(value.func)
            self._follow_variable("arguments", (value.args, value.keywords))
            self.data_files.bind("arguments", value.keywords)
        elif isinstance(value, EnvSpec | WrapperSpec):
            creator = value.entry_point
            self.follow(load_env_creator(creator) if isinstance(creator, str) else creator)
            self.follow(getattr(value, "additional_wrappers", None))
            self._follow_variable("arguments", value.kwargs)
        else:
            for part in _held_objects(value):
                self.follow(part)

    def _first_visit(self, value: object) -> bool:
        is_new = id(value) not in self._seen
        self._seen[id(value)] = value
        return is_new

    def _follow_variable(self, name: str, value: object) -> None:
        if (literal := _literal_text(value)) is not None:
            self.values.add((name, literal))
        self.data_files.bind(name, value)
        self.follow(value)

    def _follow_class(self, cls: type) -> None:
        if _is_library(cls.__module__):
            return
        namespace = getattr(sys.modules.get(cls.__module__), "__dict__", {})
        path = namespace.get("__file__") or ""
        file = self._parse_file(path, namespace)
        found = syntax.find_classes(file.tree, cls.__name__)
        for node in found:
            self._follow_definition(cls.__name__, node, file)
        self.follow(cls.__bases__)
        for name, member in list(vars(cls).items()):
            if found:  # but its methods may also close over a function's variables
                if inspect.isfunction(member) and member.__code__.co_filename == path:
                    self.follow(member)
            elif callable(member) or not name.startswith("__"):
                self._follow_variable(name, member)  # a notebook keeps the source of methods only

    def _follow_function(self, function: FunctionType) -> None:
        code = function.__code__
        label = code.co_qualname.rpartition("<locals>.")[2].partition(".")[0]
        from_library = _is_library(function.__globals__.get("__name__"))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # the cell is empty
                if from_library:  # it may be a decorator around the user's function
                    self.follow(cell.cell_contents)
                else:
                    self._follow_variable(name, cell.cell_contents)
        if from_library:
            return
        if function.__defaults__:  # as in `lambda size=size: Maze(size)`
            self._follow_variable(label, function.__defaults__)
        file = self._parse_file(code.co_filename, function.__globals__)
        if found := syntax.find_functions(file.tree, code.co_name, code.co_firstlineno):
            for node in found:
                self._follow_definition(label, node, file, skip=code.co_freevars)
        else:  # typed at a prompt, so there is no source
            self._follow_bytecode(label, code, file)

    def _follow_bytecode(self, label: str, code: CodeType, file: _Source) -> None:
        self.texts[label].add(repr((code.co_code, code.co_names, _literal_text(code.co_consts))))
        for name in code.co_names:
            self._follow_name(name, file)
        for nested in filter(inspect.iscode, code.co_consts):
            self._follow_bytecode(label, nested, file)

    def _follow_definition(
        self, label: str, node: ast.AST, file: _Source, skip: tuple[str, ...] = ()
    ) -> None:
        if not self._first_visit(node):
            return
        self.texts[label].add(syntax.normalise(node))
        self.data_files.scan(node, file.folder)
        self.changed |= syntax.changed_names(node)
        for name in syntax.free_names(node).difference(skip):
            self._follow_name(name, file)
        for each in syntax.find_imports(node):
            self._follow_import(each, file)

    def _follow_name(self, name: str, file: _Source) -> None:
        """Read what defines a global name."""
        statements = syntax.find_definitions(file.tree, name)
        for statement in statements:
            self._follow_definition(name, statement, file)
        imports = [each for each in syntax.top_imports(file.tree) if each.alias in (name, "*")]
        for each in imports:
            if each.alias == name:
                self.texts[name].add(f"{each.module} {each.name}")
            self._follow_import(each._replace(name=name) if each.alias == "*" else each, file)
        # In a notebook, a later cell may have redefined it.
        is_defined_in_file = (statements or imports) and "__file__" in file.namespace
        if name in file.namespace and not (is_defined_in_file or name.startswith("__")):
            self._follow_variable(name, file.namespace[name])

    def _follow_import(self, each: syntax.Import, file: _Source) -> None:
        with suppress(ImportError):
            self._follow_module(resolve_name(each.module, file.package), each.name)

    def _follow_module(self, module: str, name: str | None) -> None:
        """Read one name of a module of the user's own, or else all of it."""
        if (module, name) in self._imported or (file := self._find_module(module)) is None:
            return
        self._imported.add((module, name))
        for each in syntax.top_names(file.tree) if name is None else [name]:
            self._follow_name(each, file)
        if name is not None and file.package == module:
            self._follow_module(f"{module}.{name}", None)

    def _find_module(self, name: str) -> _Source | None:
        package = name.partition(".")[0]
        if _is_library(package) or (package != name and self._find_module(package) is None):
            return None
        try:
            spec = find_spec(name)
        except (ImportError, ValueError):
            return None
        if spec is None:
            return None
        places = [spec.origin or "", *(spec.submodule_search_locations or ())]
        if any(_INSTALLED.intersection(Path(place).parts) for place in places):
            return None
        return self._parse_file(spec.origin or "", {"__package__": spec.parent})

    def _parse_file(self, path: str, namespace: Mapping[str, Any]) -> _Source:
        if path not in self._trees:
            linecache.checkcache(path)
            try:
                self._trees[path] = ast.parse("".join(linecache.getlines(path)))
            except (SyntaxError, ValueError):  # compiled, or in the middle of an edit
                self._trees[path] = ast.parse("")
        package = namespace.get("__package__") or ""
        return _Source(self._trees[path], Path(path).parent, package, namespace)


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


def _held_objects(value: Any) -> Iterator[object]:
    """What an object holds that may be, or may lead to, the user's code."""
    if isinstance(value, dict):
        yield from list(value.values())
    elif isinstance(value, list | tuple):
        yield from value
    elif inspect.ismethod(value):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, property):
        yield value.fget
    else:
        yield type(value)
        yield inspect.getattr_static(value, "__wrapped__", None)
        if type(value).__module__.startswith(("mogp.", "gymnasium.")) or (
            callable(value) and not _is_library(type(value).__module__)
        ):
            yield from list(getattr(value, "__dict__", {}).values())


def _literal_text(value: object, depth: int = 8) -> str | None:
    """Plain data as text. None for other objects, which would print differently in each process."""
    if isinstance(value, _SCALARS):
        return repr(value)
    if isinstance(value, Path):
        return repr(str(value))
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, dict):
        value = list(value.items())
    if not depth or not isinstance(value, list | tuple | set | frozenset):
        return None
    entries = [str(_literal_text(entry, depth - 1)) for entry in value]
    return f"[{','.join(entries if isinstance(value, list | tuple) else sorted(entries))}]"
