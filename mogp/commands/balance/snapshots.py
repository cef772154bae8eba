"""Copies of a policy from earlier in its training, to compare the final policy with."""

from mogp.commands.balance.replicate import Replicate
from mogp.learners.base import Learner

STAGES = (4, 2)  # the policy is also tested as it was after a quarter and a half of its training
_MAX_RATIO = 1.4  # a snapshot stands for a stage if their amounts of training are this close


class Snapshots:
    """Amounts of training are in the unit of the replicate's budget: episodes or steps."""

    def __init__(self, replicate: Replicate, learners: list[Learner]) -> None:
        self._replicate = replicate
        self.by_amount = {replicate.amount_trained(each): each for each in learners}
        ends = [*early_stopping_points(replicate), replicate.budget]
        self._wanted = [end / stage for end in ends for stage in STAGES]

    def take_if_due(self, learner: Learner) -> None:
        """Copy the learner if it has just passed a quarter or a half of any possible end."""
        trained, latest = self._replicate.amount_trained(learner), max(self.by_amount, default=0)
        if any(latest < wanted <= trained <= _MAX_RATIO * wanted for wanted in self._wanted):
            earliest_needed = trained / max(STAGES) / _MAX_RATIO
            kept = {at: each for at, each in self.by_amount.items() if at >= earliest_needed}
            self.by_amount = kept | {trained: self._replicate.copy_of(learner)}

    def nearest(self, amount: float) -> Learner | None:
        """Return the snapshot that can stand for this amount of training, if there is one."""
        by_ratio = {max(at / amount, amount / at): each for at, each in self.by_amount.items()}
        close = [ratio for ratio in by_ratio if ratio <= 1.01 * _MAX_RATIO]  # 1.4 x 1.4 is below 2
        return by_ratio[min(close)] if close else None


def early_stopping_points(replicate: Replicate) -> list[int]:
    """Return `min_steps` and its doublings, up to shortly before the end of the budget."""
    if replicate.min_steps is None:
        return []
    doublings = (replicate.min_steps * 2**power for power in range(32))
    return [steps for steps in doublings if steps * _MAX_RATIO < replicate.budget]
