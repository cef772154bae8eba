"""Questions about Python source: what defines a name, and which names a definition uses."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_MUTATORS = {"append", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "clear"}


class Import(NamedTuple):
    """`from module import name as alias`. Importing the module itself has no name."""

    module: str
    name: str | None
    alias: str


def normalise(node: object) -> str:
    """A definition as text, without its layout, comments or docstrings.

    Unlike `ast.dump`, it leaves out empty fields, as each version of Python adds more.
    """
    if isinstance(node, list):
        return "".join(map(normalise, node))
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return ""
    if not isinstance(node, ast.AST):
        return f"{node!r},"
    fields = [(name, value) for name, value in ast.iter_fields(node) if value not in (None, [])]
    return f"{type(node).__name__}({''.join(name + normalise(value) for name, value in fields)})"


def find_classes(tree: ast.Module, name: str) -> list[ast.AST]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.ClassDef) and node.name == name]


def find_functions(tree: ast.Module, name: str, first_line: int) -> list[ast.AST]:
    """The functions that a code object may have come from. Two lambdas can share a line."""
    return [
        node
        for node in ast.walk(tree)
        if isinstance(node, _FUNCTIONS)
        and getattr(node, "name", "<lambda>") == name
        and first_line in [each.lineno for each in (node, *getattr(node, "decorator_list", ()))]
    ]


def find_definitions(tree: ast.Module, name: str) -> list[ast.AST]:
    """The top-level statements, other than imports, that bind a name or change its value."""
    return [statement for statement in _top_level(tree) if name in _defined_names(statement)]


def top_names(tree: ast.Module) -> set[str]:
    names = {name for statement in _top_level(tree) for name in _defined_names(statement)}
    return names | {each.alias for each in top_imports(tree)}


def top_imports(tree: ast.Module) -> list[Import]:
    statements = (each for each in _top_level(tree) if not isinstance(each, _DEFINITIONS))
    return [each for statement in statements for each in find_imports(statement)]


def find_imports(node: ast.AST) -> Iterator[Import]:
    for each in ast.walk(node):
        if isinstance(each, ast.Import):
            for alias in each.names:
                yield Import(alias.name, None, alias.asname or alias.name.partition(".")[0])
        elif isinstance(each, ast.ImportFrom):
            module = "." * each.level + (each.module or "")
            for alias in each.names:
                yield Import(module, alias.name, alias.asname or alias.name)


def free_names(node: ast.AST) -> set[str]:
    """The names that a definition takes from outside itself."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    names = {name for child in ast.iter_child_nodes(node) for name in free_names(child)}
    if not isinstance(node, _FUNCTIONS):
        return names
    inside = list(ast.walk(node))
    local = {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
    local |= {each.id for each in inside if isinstance(each, ast.Name) and _is_stored(each)}
    local -= {name for each in inside if isinstance(each, ast.Global) for name in each.names}
    return (names - local) | free_names(node.args)


def changed_names(node: ast.AST) -> set[str]:
    """The outer names whose values a definition changes when it runs."""
    names: set[str] = set()
    for each in ast.walk(node):
        if isinstance(each, ast.Global | ast.Nonlocal):
            names.update(each.names)
        elif isinstance(each, ast.Subscript | ast.Attribute) and _is_stored(each):
            names |= _base_name(each)
            if isinstance(each, ast.Attribute) and _base_name(each) != {"self"}:
                names.add(each.attr)  # as in `Machine.count += 1`
        elif isinstance(each, ast.Attribute) and each.attr in _MUTATORS:
            names |= _base_name(each)
    return names


def _top_level(node: ast.AST) -> Iterator[ast.AST]:
    """Definitions and simple statements, including those under an `if`, `for`, `with` or `try`."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, _DEFINITIONS) and hasattr(child, "body"):
            yield from _top_level(child)
        elif isinstance(child, ast.stmt | ast.withitem):
            yield child


def _defined_names(statement: ast.AST) -> set[str]:
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    target = getattr(statement, "target", None) or getattr(statement, "optional_vars", None)
    targets = getattr(statement, "targets", None) or [target or ast.Pass()]
    names = (each for target in targets for each in ast.walk(target) if isinstance(each, ast.Name))
    return {each.id for each in names if _is_stored(each)} | changed_names(statement)


def _is_stored(node: ast.Name | ast.Subscript | ast.Attribute) -> bool:
    return isinstance(node.ctx, ast.Store)


def _base_name(node: ast.expr) -> set[str]:
    """The `a` of `a.b[c]`."""
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()
