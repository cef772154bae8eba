"""Masking of keys, tokens and passwords in whatever mogp shows or stores.

A secret is recognised by its name (`api_key=...`, `--token ...`, `"password": ...`), by its place
in a URL, or by its shape. Once recognised, it is masked wherever else it occurs.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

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
    r"|(?P<group>\{[^}\n]*\}|\[[^\]\n]*\])"
    r"""|["']?(?i:(?:bearer|basic|token) +)?(?P<bare>[^\s"']+)"""
)
_QUERY_VALUE = re.compile(r"""(?P<bare>[^\s"'&#]+)""")
# A reward term may be called `key` or `tokens`, and its weight or placeholder is no secret.
_NO_SECRET = re.compile(r"(?i)(true|false|none|null|\{\w+\}|\*+)?[,;)}\]]*")
_NUMBERS = re.compile(r"(?!\d{8})[-+.\d][-+.:\de]*([,;)}\]].*)?")
_BY_SHAPE = re.compile(
    r"""://[^\s/:@"']*:(?P<password>[^\s"']+)@"""
    r"""|://(?P<user>[^\s/:@"']+)@"""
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
    known = [secret for secret in found if len(secret) >= _SHORTEST_ECHO]
    return _masked(value, sorted(known, key=lambda secret: (-len(secret), secret)))


def _is_secret(name: object, value: object) -> bool:
    """Whether a value that goes by this name may be a secret."""
    words = [word.lower() for word in _WORDS.findall(str(name))]
    if not words or words[-1] in _DESCRIPTIONS or _NO_SECRET.fullmatch(str(value)):
        return False
    if any(map(_PASSWORD_WORD.fullmatch, words)):
        return True
    return any(map(_KEY_WORD.fullmatch, words)) and not _NUMBERS.fullmatch(str(value))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each secret in a text. They may overlap."""
    for named in _NAMED.finditer(text):
        name = named["name"] or named["flag"]
        if not _is_secret(name, "any value"):
            continue
        in_query = text.endswith(("?", "&"), 0, named.start())
        if value := (_QUERY_VALUE if in_query else _VALUE).match(text, named.end()):
            part = str(value.lastgroup)
            if _is_secret(name, value[part]):
                yield value.span(part)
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
    pieces, done = [], 0
    for start, end in sorted(_spans(text)):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    text = "".join([*pieces, text[done:]])
    for secret in known:
        text = text.replace(secret, MASK)
    return text
