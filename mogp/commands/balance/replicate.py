"""One seed of a run: its task, its learner and its budgets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from mogp.core.arrays import Floats
from mogp.core.episodes import Outcomes
from mogp.core.policy import Actor
from mogp.core.streams import Phase
from mogp.core.task import Task
from mogp.learners.base import Learner
from mogp.learners.loop import evaluate, train

RETRAINING_BATCHES = 10


@dataclass(frozen=True)
class Replicate:
    """All the policies of one replicate are tested on the same episodes, so gaps are paired."""

    task: Task
    new_learner: Callable[[], Learner]
    gamma: float
    seed: int
    episodes: int | None  # the training budget; one of these two is None
    steps: int | None
    eval_episodes: int
    kernel: Any = None  # the user's own, which their stored policies need
    keeps_policies: bool = True
    shows_samples: bool = False  # whether the report shows episodes of this seed's policy

    def with_budget_share(self, numerator: int, denominator: int) -> "Replicate":
        """The same replicate with a share of its training budget, rounded up."""
        episodes, steps = (
            budget and -(-budget * numerator // denominator)
            for budget in (self.episodes, self.steps)
        )
        return replace(self, episodes=episodes, steps=steps)

    @property
    def for_one_weight(self) -> "Replicate":
        """The single-objective baseline's budget: the paper's 1,000 dialogues in 3,000."""
        return self.with_budget_share(1, 3)

    @property
    def for_retraining_batch(self) -> "Replicate":
        """One batch of retraining, whose whole budget is the paper's 4,000 dialogues to 3,000."""
        return self.with_budget_share(4, 3 * RETRAINING_BATCHES)

    def share_used(self, learner: Learner) -> float:
        """The share of the budget that a learner has trained on."""
        if self.episodes:
            return learner.episodes / self.episodes
        return learner.steps / (self.steps or 1)

    def train(self, learner: Learner, weights: Floats | None = None, **hooks: Any) -> None:
        """Train for the whole budget, over random weights unless `weights` fixes them."""
        budget: dict[str, Any] = {"episodes": self.episodes, "steps": self.steps}
        train(self.task, learner, seed=self.seed, weights=weights, **budget, **hooks)

    def test(self, actor: Actor, grid: Floats, phase: Phase = Phase.TEST) -> Outcomes:
        """Play the test episodes at each row of `grid`."""
        episodes, gamma = self.eval_episodes, self.gamma
        return evaluate(
            self.task, actor, grid, seed=self.seed, episodes=episodes, gamma=gamma, phase=phase
        )
