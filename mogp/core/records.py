"""The base of every settings object and stored record."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from mogp.core.errors import InputError


class Record(BaseModel):
    """An immutable, validated value that round-trips through JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, data: Any, where: str) -> Self:
        """Validate what a user gave; an error is an `InputError` that starts with `where`."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            first_error = error.errors()[0]
            field = ".".join(str(part) for part in first_error["loc"])
            message = first_error["msg"].removeprefix("Value error, ")
            raise InputError(": ".join(filter(None, (where, field, message)))) from error
