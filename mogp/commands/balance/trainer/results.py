"""What a run with the user's own trainer or policies adds to its results."""

from mogp.core.records import Record
from mogp.decision.results import Difference, Point
from mogp.envs.wrappers.weight_space import WeightSpace

LEARNER = "trainer"  # the name of the chosen policy's curve
ALL_POLICIES = "all policies"  # the name of the curve of their means, where there are several


class PolicyOutcome(Record):
    """How one of the policies does at the chosen weights, on its test and fresh episodes."""

    point: Point
    meets: bool  # whether it meets every requirement by itself, with the confidence asked for


class CarryOver(Record):
    """Policies that were trained at the chosen weights alone, against the chosen policy."""

    point: Point
    differences: dict[str, Difference]  # fixed minus conditioned
    holds: bool | None  # None if the trainings are too few to tell
    message: str


class TrainerResult(Record):
    name: str | None  # of the trainer; None if the policies were trained elsewhere
    weight_space: WeightSpace
    seeds: tuple[int, ...]  # the number of each policy, from 0; a seed that failed is left out
    policies: tuple[PolicyOutcome, ...] = ()  # one for each seed, if weights were chosen
    best: int = 0  # the index of the policy that the choice and the first curve are about
    carry_over: CarryOver | None = None  # only with `retrain`
