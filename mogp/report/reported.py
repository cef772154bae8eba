"""The base class of every command's result."""

from abc import ABC, abstractmethod

from mogp.report import writer
from mogp.report.document import Report


class Reported(ABC):
    """A result that prints as its report's headline and reasons, and as HTML in a notebook."""

    @abstractmethod
    def _report(self) -> Report: ...

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._report().headline}>"

    def __str__(self) -> str:
        return writer.summary(self._report())

    def _repr_html_(self) -> str:
        return writer.notebook_html(self._report())
