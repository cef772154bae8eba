"""The terms and customary weights of a task's field, so that reports need not know the task."""

import numpy as np

from mogp.core.records import Record


class Conventions(Record):
    """Stored with results, which are read without their task. The defaults suit any task."""

    origin: str = "Gymnasium environment"  # where the task came from, and how it was set
    episode: str = "episode"  # what one test is called
    shares: tuple[str, ...] = ()  # the objectives whose means are shares of episodes
    step_cost: str | None = None  # the objective whose reward is -1 when a balance is quoted
    labels: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it); what each reward is called
    standard: tuple[float, ...] | None = None  # the usual weights, where the field has any
    giving_up: dict[str, float] | None = None  # the outcomes of giving up at once, if allowed
    if_flat: str | None = None  # what to advise the user if the curve is flat
    # Set where weights are in the user's own units, and do not sum to 1. They are then stored as
    # sizes, and these are their signs.
    weight_signs: tuple[float, ...] | None = None

    def standard_weights(self, objectives: int) -> np.ndarray:
        """The usual weights, or else equal ones."""
        return np.array(self.standard or [1 / objectives] * objectives).round(12)
