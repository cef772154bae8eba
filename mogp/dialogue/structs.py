"""Fixed-size records that compiled code can edit in place, declared as annotated classes."""

from operator import itemgetter
from typing import Annotated, ClassVar, Protocol, TypeVar, cast, get_args, get_origin

import numpy as np

from mogp.core.arrays import Floats, Ints, Keys

_NUMBERS: dict[object, type] = {Floats: np.float64, Ints: np.int64, Keys: np.uint64}


class Struct:
    """The layout of a NumPy record whose fields are attributes, in Python as in compiled code.

    A field is a number, a `Struct`, or an array with its shape: `Annotated[Floats, 5]`.
    """

    dtype: ClassVar[np.dtype]
    scalar: ClassVar[type]  # the type of one record; pickle looks for it here

    def __init_subclass__(cls) -> None:
        formats = [_dtype(annotation) for annotation in cls.__annotations__.values()]
        # Give each field whole 8-byte words, so that all are aligned however records nest.
        ends = np.cumsum([-(-field.itemsize // 8) * 8 for field in formats]).tolist()
        layout = {"names": [*cls.__annotations__], "formats": formats, "offsets": [0, *ends[:-1]]}
        # np.record would do, but its attributes take five times as long as properties.
        fields = {name: _field(name) for name in cls.__annotations__}
        address = {"__module__": cls.__module__, "__qualname__": f"{cls.__name__}.scalar"}
        cls.scalar = type(cls.__name__, (np.void,), {**fields, **address})
        cls.dtype = np.dtype((cls.scalar, layout | {"itemsize": ends[-1]}))


StructT = TypeVar("StructT", bound=Struct)


class Array(Protocol[StructT]):
    """A NumPy array of records, which NumPy's own annotations cannot describe."""

    def __len__(self) -> int: ...
    def __getitem__(self, at: int, /) -> StructT: ...
    def __setitem__(self, at: int, value: StructT, /) -> None: ...


def zeros(kind: type[StructT], count: int) -> Array[StructT]:
    return cast(Array[StructT], np.zeros(count, kind.dtype))


def new(kind: type[StructT]) -> StructT:
    return zeros(kind, 1)[0]


def as_array(record: StructT) -> Array[StructT]:
    """An array of one record, which is quicker to pass to compiled code than the record."""
    return cast(Array[StructT], np.array([record], record.dtype))


def _field(name: str) -> property:
    return property(itemgetter(name), lambda record, value: record.__setitem__(name, value))


def _dtype(annotation: type) -> np.dtype:
    if get_origin(annotation) is not Annotated:
        return np.dtype(annotation)  # NumPy reads a class's `dtype`
    array, *shape = get_args(annotation)
    return np.dtype((_NUMBERS.get(array) or get_args(array)[0], tuple(shape)))
