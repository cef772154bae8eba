"""Masking of keys, tokens and passwords in whatever mogp shows or stores.

A secret is recognised by its name (`api_key=...`, `--token ...`, `"password": ...`), by its place
in a URL or a VARIABLE=, or by its shape. Once recognised, it is masked wherever else it occurs.
"""

import functools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, TypeVar

MASK = "***"
_Value = TypeVar("_Value")
_SHORTEST_ECHO = 6  # a shorter secret is masked only beside its name: it may be an ordinary word

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PASSWORD_WORD = re.compile(r"\w*(secret|password|passwd|passphrase|passcode)s?|pwd?|pin")
_KEY_WORD = re.compile(
    r"\w*(key|token)s?|credentials?|creds?|o?auth|authori[sz]ation|authentication|bearer|cookies?"
    r"|pass|pat|jwt|sig|signature|dsn|webhook"
)
# As the last word of a name, these say that its value only describes a secret.
_DESCRIPTIONS = {"error", "file", "path", "dir", "sock", "name", "type", "size", "length", "count"}

_QUOTE = r"""\\?["']"""
_NAMED = re.compile(
    rf"(?<![\w.-])(?P<name>[\w.-]++)(?:{_QUOTE})?\]?[ \t]*(?:=(?!=)|:(?!//))[ \t]*"
    rf"|(?<![\w.-])(?P<flag>--?\w[\w.-]*+)(?:{_QUOTE},?)?[ \t]+(?!--)"
)
_VALUE = re.compile(
    rf"b?(?P<quote>{_QUOTE})(?P<quoted>(?:\\.|.)*?)(?P=quote)"
    r"|(?P<group>\{[^}\n]{0,500}\}|\[[^\]\n]{0,500}\])"
    r"""|["']?(?i:(?:bearer|basic|token) +)?(?P<bare>[^\s"']+)"""
)
# As in 'PASSWORD=two words'. With a placeholder in it, it is a whole command for a shell.
_QUOTED_ASSIGNMENT = re.compile(r"""(["'])(?P<name>[\w.-]+)=(?P<value>[^{"'\n]{1,200})\1""")
_QUERY_VALUE = re.compile(r"""(?P<bare>[^\s"'&#]+)""")
# A reward term may be called `key` or `tokens`, and its weight or placeholder is no secret.
_NO_SECRET = re.compile(r"(?i)(true|false|none|null|\{\w+\}|\*+)?[,;)}\]]*")
_NUMBERS = re.compile(r"(?!\d{8})[(\[]?[-+.\d][-+.:\de]*([,;)}\]].*)?")
# Any variable or query parameter may hold a secret, unless it is short, a path or a template.
_OPAQUE = re.compile(r"(?![/.~])[^{]{8,}")
_MODULE = re.compile(r"(?![\w.]*(api|token|passw|access))[a-z_\d.]+:")  # as in door_key:Maze-v0
_BY_SHAPE = re.compile(
    r"""://[^\s/:@"']*:(?P<password>[^\s"']{1,200})@"""
    r"""|://(?P<user>[^\s/:@"']+)@"""
    r"""|(?<!\S)(?:-u|--user)[ =]["']?[^\s:]+:(?P<login>[^\s"']+)"""
    r"""|(?i:key|token|password|secret)(?: is | |\()["']?(?P<told>(?=[a-zA-Z_-]++\d)[\w-]{8,})"""
    r"|\b[Bb]earer +(?P<bearer>[\w.~+/=-]{8,})"
    r"|\b(?P<prefixed>(?:sk-|sk_live_|gh[opsu]_|github_pat_|glpat-|hf_|xox[abp]-|AKIA|AIza|eyJ)"
    r"(?=[\w.-]{0,80}[A-Z\d])[\w.-]{16,})"
    r"|(?<![A-Za-z\d])(?P<random>(?=[A-Za-z]*+\d)(?=\d*+[A-Za-z])[A-Za-z\d]{24,})"
)


def masked(value: _Value, *sources: object) -> _Value:
    """A copy of text, or of nested mappings and sequences, with `***` for each possible secret.

    The secrets in `sources` and in environment variables are masked too, even where they stand
    without a name. So `masked(output, command)` hides a key that a trainer prints back.
    """
    variables = {name: text for name, text in os.environ.items() if name != "PWD"}
    found = {*_secrets([value, *sources]), *_named_secrets(variables)}
    found |= {secret.rstrip(",;)") for secret in found}
    return _masked(value, [secret for secret in found if len(secret) >= _SHORTEST_ECHO])


@functools.lru_cache(maxsize=1024)  # a log repeats a few names on every line
def _kind_of_secret(name: str) -> Literal["password", "key"] | None:
    words = [word.lower() for word in _WORDS.findall(name)]
    if not words or words[-1] in _DESCRIPTIONS:
        return None
    if any(map(_PASSWORD_WORD.fullmatch, words)):
        return "password"
    return "key" if any(map(_KEY_WORD.fullmatch, words)) else None


def _is_secret(name: object, value: object) -> bool:
    """Whether a value that goes by this name may be a secret."""
    if not (kind := _kind_of_secret(str(name))) or _NO_SECRET.fullmatch(text := str(value)):
        return False
    return not _NUMBERS.fullmatch(text) or (kind == "password" and text[:4].isdigit())


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each secret in a text. They may overlap."""
    done = 0
    for named in _NAMED.finditer(text):
        name, in_query = named["name"] or named["flag"], text.endswith(("?", "&"), 0, named.start())
        is_variable = named[0] == f"{name}=" and (in_query or name.isupper())
        if named.end() < done or not (is_variable or _kind_of_secret(name)):
            continue
        value = (_QUERY_VALUE if in_query else _VALUE).match(text, named.end())
        if value is None or _MODULE.fullmatch(named[0]):
            continue
        content = value[part := str(value.lastgroup)]
        is_opaque = _OPAQUE.fullmatch(content) and not _NUMBERS.fullmatch(content)
        if _is_secret(name, content) or (is_variable and is_opaque and "://" not in content):
            yield value.span(part)
            done = value.end()
            if whole := _QUOTED_ASSIGNMENT.match(text, max(named.start() - 1, 0)):
                yield whole.span("value")
    for found in _BY_SHAPE.finditer(text):
        yield found.span(str(found.lastgroup))


def _named_items(value: Mapping[Any, Any] | Iterable[Any]) -> Iterator[tuple[object, Any]]:
    """Each item with its name: its key or, in a list of arguments, the flag before it."""
    if isinstance(value, Mapping):
        yield from value.items()
        return
    flag = ""
    for item in value:
        is_flag = isinstance(item, str) and bool(re.fullmatch(r"--?[A-Za-z][\w.-]*", item))
        yield "" if str(item).startswith("--") else flag, item
        flag = item if is_flag else ""


def _named_secrets(value: Mapping[Any, Any] | Iterable[Any]) -> Iterator[str]:
    for name, item in _named_items(value):
        if _is_secret(name, item):
            yield from _leaves(item)
        elif isinstance(item, str) and (whole := _QUOTED_ASSIGNMENT.fullmatch(f"'{item}'")):
            yield from _named_secrets({whole["name"]: whole["value"]})


def _leaves(value: object) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for _, item in _named_items(value):
            yield from _leaves(item)
    else:
        yield str(value)


def _secrets(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield from (value[start:end] for start, end in _spans(value))
    elif isinstance(value, Mapping | list | tuple):
        yield from _named_secrets(value)
        for _, item in _named_items(value):
            yield from _secrets(item)


def _masked(value: Any, known: list[str]) -> Any:
    if isinstance(value, str):
        return _masked_text(value, known)
    if not isinstance(value, Mapping | list | tuple):
        return value
    items = [
        MASK if _is_secret(name, item) else _masked(item, known)
        for name, item in _named_items(value)
    ]
    if isinstance(value, Mapping):
        return dict(zip(value, items, strict=True))
    return items if isinstance(value, list) else tuple(items)


def _masked_text(text: str, known: list[str]) -> str:
    echoes = [found.span() for secret in known for found in re.finditer(re.escape(secret), text)]
    pieces, done = [], 0
    for start, end in sorted([*_spans(text), *echoes]):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
