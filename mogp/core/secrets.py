"""Redacts API keys, tokens and passwords in whatever mogp shows or stores.

A secret is recognised by its name (`api_key=...`, `--token ...`, `"password": ...`), by its place
in a URL or a VARIABLE=, or by its format. It is then redacted wherever else it occurs.
"""

import functools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, TypeVar

REDACTED = "***"
_Value = TypeVar("_Value")
_MIN_SEARCH_LENGTH = 6  # a shorter secret is redacted only beside its name: it may be a word

_NAME_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")  # myAPIKey: my, API, Key
_PASSWORD_WORD = re.compile(r"\w*(secret|password|passwd|passphrase|passcode)s?|pwd?|pin")
_CREDENTIAL_WORD = re.compile(
    r"\w*(key|token)s?|credentials?|creds?|o?auth|authori[sz]ation|authentication|bearer|cookies?"
    r"|pass|pat|jwt|sig|signature|dsn|webhook"
)
# A name that ends in one of these, such as `token_file`, only describes a secret.
_META_WORDS = {"error", "file", "path", "dir", "sock", "name", "type", "size", "length", "count"}

_QUOTE = r"""\\?["']"""
_NAME_BEFORE_VALUE = re.compile(  # `name=`, `"name": `, `env["name"] = ` or `--flag `
    rf"(?<![\w.-])(?P<name>[\w.-]++)(?:{_QUOTE})?\]?[ \t]*(?:=(?!=)|:(?!//))[ \t]*"
    rf"|(?<![\w.-])(?P<flag>--?\w[\w.-]*+)(?:{_QUOTE},?)?[ \t]+(?!--)"
)
_VALUE = re.compile(  # `"a b"`, `{...}`, `[...]`, `abc` or `Bearer abc`
    rf"b?(?P<quote>{_QUOTE})(?P<quoted>(?:\\.|.)*?)(?P=quote)"
    r"|(?P<group>\{[^}\n]{0,500}\}|\[[^\]\n]{0,500}\])"
    r"""|["']?(?i:(?:bearer|basic|token) +)?(?P<bare>[^\s"']+)"""
)
# As in 'PASSWORD=two words'. With a placeholder in it, it is a whole command for a shell.
_QUOTED_ASSIGNMENT = re.compile(r"""(["'])(?P<name>[\w.-]+)=(?P<value>[^{"'\n]{1,200})\1""")
_QUERY_VALUE = re.compile(r"""(?P<bare>[^\s"'&#]+)""")  # the `abc` of `?key=abc&page=2`
# A reward term may be called `key` or `tokens`, so `key={key}` and `key=0.5` are no secrets.
_PLACEHOLDER = re.compile(r"(?i)(true|false|none|null|\{\w+\}|\*+)?[,;)}\]]*")
_NUMBERS = re.compile(r"(?!\d{8})[(\[]?[-+.\d][-+.:\de]*([,;)}\]].*)?")  # 8 digits are no weight
# Any variable or query parameter may hold a secret, unless it is short, a path or a template.
_OPAQUE = re.compile(r"(?![/.~])[^{]{8,}")
_MODULE = re.compile(r"(?![\w.]*(api|token|passw|access))[a-z_\d.]+:")  # as in door_key:Maze-v0
_SECRET_FORMATS = re.compile(
    r"""://[^\s/:@"']*:(?P<password>[^\s"']{1,200})@"""  # https://me:PASSWORD@host
    r"""|://(?P<user>[^\s/:@"']+)@"""  # https://TOKEN@host
    r"""|(?<!\S)(?:-u|--user)[ =]["']?[^\s:]+:(?P<login>[^\s"']+)"""  # curl -u me:PASSWORD
    # In prose, as in "the key is abc12345":
    r"""|(?i:key|token|password|secret)(?: is | |\()["']?(?P<told>(?=[a-zA-Z_-]++\d)[\w-]{8,})"""
    r"|\b[Bb]earer +(?P<bearer>[\w.~+/=-]{8,})"  # an Authorization header
    r"|\b(?P<prefixed>(?:sk-|sk_live_|gh[opsu]_|github_pat_|glpat-|hf_|xox[abp]-|AKIA|AIza|eyJ)"
    r"(?=[\w.-]{0,80}[A-Z\d])[\w.-]{16,})"  # a known prefix, as in sk-Abc123...
    # 24 or more mixed letters and digits:
    r"|(?<![A-Za-z\d])(?P<random>(?=[A-Za-z]*+\d)(?=\d*+[A-Za-z])[A-Za-z\d]{24,})"
)


def redact(value: _Value, *also_scan: object) -> _Value:
    """A copy of text, or of nested mappings and sequences, with `***` for each possible secret.

    The secrets in `also_scan` and in environment variables are redacted too, even where they stand
    without a name. So `redact(output, command)` hides a key that a trainer prints back.
    """
    variables = {name: text for name, text in os.environ.items() if name != "PWD"}  # not a password
    found = {*_find_secrets([value, *also_scan]), *_find_named_secrets(variables)}
    found |= {secret.rstrip(",;)") for secret in found}
    return _redact_nested(value, [secret for secret in found if len(secret) >= _MIN_SEARCH_LENGTH])


@functools.lru_cache(maxsize=1024)  # a log repeats a few names on every line
def _kind_of_secret(name: str) -> Literal["password", "key"] | None:
    words = [word.lower() for word in _NAME_WORDS.findall(name)]
    if not words or words[-1] in _META_WORDS:
        return None
    if any(map(_PASSWORD_WORD.fullmatch, words)):
        return "password"
    return "key" if any(map(_CREDENTIAL_WORD.fullmatch, words)) else None


def _may_be_secret(name: object, value: object) -> bool:
    if not (kind := _kind_of_secret(str(name))) or _PLACEHOLDER.fullmatch(text := str(value)):
        return False
    return not _NUMBERS.fullmatch(text) or (kind == "password" and text[:4].isdigit())


def _secret_spans(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each secret in a text. They may overlap."""
    last_end = 0
    for named in _NAME_BEFORE_VALUE.finditer(text):
        name = named["name"] or named["flag"]
        in_query = text.endswith(("?", "&"), 0, named.start())
        is_variable = named[0] == f"{name}=" and (in_query or name.isupper())
        if named.end() < last_end or not (is_variable or _kind_of_secret(name)):
            continue
        value = (_QUERY_VALUE if in_query else _VALUE).match(text, named.end())
        if value is None or _MODULE.fullmatch(named[0]):
            continue
        content = value[part := str(value.lastgroup)]
        is_opaque = _OPAQUE.fullmatch(content) and not _NUMBERS.fullmatch(content)
        if _may_be_secret(name, content) or (is_variable and is_opaque and "://" not in content):
            yield value.span(part)
            last_end = value.end()
            if whole := _QUOTED_ASSIGNMENT.match(text, max(named.start() - 1, 0)):
                yield whole.span("value")
    for found in _SECRET_FORMATS.finditer(text):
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


def _find_named_secrets(value: Mapping[Any, Any] | Iterable[Any]) -> Iterator[str]:
    for name, item in _named_items(value):
        if _may_be_secret(name, item):
            yield from _leaves(item)
        elif isinstance(item, str) and (whole := _QUOTED_ASSIGNMENT.fullmatch(f"'{item}'")):
            yield from _find_named_secrets({whole["name"]: whole["value"]})


def _leaves(value: object) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for _, item in _named_items(value):
            yield from _leaves(item)
    else:
        yield str(value)


def _find_secrets(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield from (value[start:end] for start, end in _secret_spans(value))
    elif isinstance(value, Mapping | list | tuple):
        yield from _find_named_secrets(value)
        for _, item in _named_items(value):
            yield from _find_secrets(item)


def _redact_nested(value: Any, known: list[str]) -> Any:
    if isinstance(value, str):
        return _redact_text(value, known)
    if not isinstance(value, Mapping | list | tuple):
        return value
    items = [
        REDACTED if _may_be_secret(name, item) else _redact_nested(item, known)
        for name, item in _named_items(value)
    ]
    if isinstance(value, Mapping):
        return dict(zip(value, items, strict=True))
    return items if isinstance(value, list) else tuple(items)


def _redact_text(text: str, known: list[str]) -> str:
    repeats = [found.span() for secret in known for found in re.finditer(re.escape(secret), text)]
    pieces, last_end = [], 0
    for start, end in sorted([*_secret_spans(text), *repeats]):
        if start >= last_end:
            pieces += [text[last_end:start], REDACTED]
        last_end = max(last_end, end)
    return "".join([*pieces, text[last_end:]])
