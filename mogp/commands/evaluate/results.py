"""What `evaluate` returns."""

from mogp.commands.evaluate.report import points_text
from mogp.core.records import Record
from mogp.core.task import TaskSummary
from mogp.core.text import format_count
from mogp.decision.results import Curve


class Evaluation(Record):
    """How one policy does at each weight vector, on the same episodes. It prints as a table."""

    format: int = 2  # which added `episodes`
    task: TaskSummary
    episodes: int  # at each weight vector
    gamma: float  # the discount of each point's utility
    points: Curve
    notes: tuple[str, ...] = ()  # cautions to show with the result

    @property
    def basis(self) -> str:
        return (
            f"Means of {format_count(self.episodes, 'episode')} at each weight, "
            "with 95% intervals. "
            f"Utility has a discount of {self.gamma:g}."
        )

    def __str__(self) -> str:
        notes = (f"Note: {note}" for note in self.notes)
        return points_text(self.task, self.points, self.basis, *notes)

    __repr__ = __str__
