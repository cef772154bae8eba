"""One options record for each command, from which its library call and its flags are both made.

A record is a frozen dataclass in the command's `options.py`. To add an option, add a field:

    patience: Annotated[int, Option(help="Stop after this many rounds without a gain.")] = 3

That gives the call the keyword `patience=`, and the command the flag `--patience`. A field without
Typer's `Option` or `Argument` is for Python alone. Options that commands share are base classes,
in `run_flags.py` and `task_flags.py`.

`--help` imports every record, so quote a type that is slow to import, under `TYPE_CHECKING`.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any, ForwardRef, NamedTuple, ParamSpec, TypeVar, get_args, get_origin

from typer.models import ParameterInfo

Keywords = ParamSpec("Keywords")
Options = TypeVar("Options")
Result = TypeVar("Result")


class OnCommandLine(NamedTuple):
    """Marks a field whose flag has another type than its keyword, such as text for a list.

    `parse` turns the flag's value into the keyword's. A flag that is left out leaves the default.
    """

    type: Any
    parse: Callable[[Any], Any] = lambda value: value


def library_call(
    record: Callable[Keywords, Options],
) -> Callable[[Callable[[Options], Result]], Callable[Keywords, Result]]:
    """Turn a function of one options record into a function of that record's fields."""
    parameters = [each.replace(annotation=_plain_type(each)) for each in _parameters(record)]

    def decorate(function: Callable[[Options], Result]) -> Callable[Keywords, Result]:
        @functools.wraps(function)
        def call(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Result:
            try:
                signature.bind(*arguments, **keywords)
            except TypeError as error:  # name the call, since its user has never seen the record
                raise TypeError(f"{function.__name__}() {error}") from None
            return function(record(*arguments, **keywords))

        signature = _set_parameters(call, parameters)
        return call

    return decorate


def command(record: type) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Turn a function of one options record into a Typer command with that record's flags.

    Any further parameters of the function are flags that only the command line has.
    """
    with_flags = [each for each in _parameters(record) if _marker(each, ParameterInfo)]
    parsed = {each.name: form for each in with_flags if (form := _marker(each, OnCommandLine))}

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        _, *own = inspect.signature(function).parameters.values()

        @functools.wraps(function)
        def run(**given: Any) -> None:
            others = {each.name: given.pop(each.name) for each in own}
            for name, form in parsed.items():
                if (value := given.pop(name)) is not None:
                    given[name] = form.parse(value)
            function(record(**given), **others)

        flags = [*map(_as_flag, with_flags), *own]
        _set_parameters(run, [each.replace(kind=each.KEYWORD_ONLY) for each in flags])
        return run

    return decorate


def keywords(options: Any, of: type | None = None, but: type | None = None) -> dict[str, Any]:
    """A record's fields by name: all, or those `of` one base class, or all `but` those of one."""
    left_out = {field.name for field in fields(but)} if but else set()
    names = [field.name for field in fields(of or options) if field.name not in left_out]
    return {name: getattr(options, name) for name in names}


def _parameters(record: Any) -> list[inspect.Parameter]:
    """A record's fields: the positional ones, then its own, then each base class's in turn."""
    declared = inspect.signature(record).parameters
    positional = [each for each in declared.values() if each.kind is not each.KEYWORD_ONLY]
    names = dict.fromkeys(name for kind in record.__mro__ for name in inspect.get_annotations(kind))
    fields_in_order = (declared[name] for name in names if name in declared)
    return [*positional, *(each for each in fields_in_order if each.kind is each.KEYWORD_ONLY)]


def _marker(parameter: inspect.Parameter, kind: type[Options]) -> Options | None:
    markers = getattr(parameter.annotation, "__metadata__", ())
    return next((marker for marker in markers if isinstance(marker, kind)), None)


def _plain_type(parameter: inspect.Parameter) -> Any:
    """The type that `help()` shows for a field, without the description of its flag."""
    annotation = parameter.annotation
    plain = get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation
    return plain.__forward_arg__ if isinstance(plain, ForwardRef) else plain


def _as_flag(parameter: inspect.Parameter) -> inspect.Parameter:
    if (form := _marker(parameter, OnCommandLine)) is None:
        return parameter
    return parameter.replace(
        annotation=Annotated[form.type | None, _marker(parameter, ParameterInfo)],
        default=parameter.empty if parameter.default is parameter.empty else None,
    )


def _set_parameters(function: Any, parameters: list[inspect.Parameter]) -> inspect.Signature:
    """Typer, `help()` and editors read a function's parameters from these two attributes."""
    signature = inspect.signature(function).replace(parameters=parameters)
    function.__signature__ = signature
    function.__annotations__ = {each.name: each.annotation for each in parameters}
    function.__annotations__["return"] = signature.return_annotation
    return signature
