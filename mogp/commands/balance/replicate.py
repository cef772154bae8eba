"""One seed of a run: its task, its learner and its budgets."""

import copy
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
from mogp.learners.planning import Costs
from mogp.learners.storage import pack_learner, unpack_learner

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
    costs: Costs
    least_steps: int | None = (
        None  # from here on, the sweep's training ends once it stops improving
    )
    kernel: Any = None  # the user's own, which their stored policies need
    keeps_policies: bool = True
    shows_samples: bool = False  # whether the report shows episodes of this seed's policy

    def with_budget(self, budget: int) -> "Replicate":
        """The same replicate with another training budget, in the same unit."""
        return replace(self, episodes=budget) if self.episodes else replace(self, steps=budget)

    def with_budget_share(self, numerator: int, denominator: int) -> "Replicate":
        """The same replicate with a share of its training budget, rounded up."""
        return self.with_budget(-(-self.budget * numerator // denominator))

    @property
    def for_one_weight(self) -> "Replicate":
        """The single-objective baseline's budget: the paper's 1,000 dialogues in 3,000."""
        return self.with_budget_share(1, 3)

    @property
    def for_retraining_batch(self) -> "Replicate":
        """One batch of retraining, whose whole budget is the paper's 4,000 dialogues to 3,000."""
        return self.with_budget_share(4, 3 * RETRAINING_BATCHES)

    @property
    def budget(self) -> int:
        """In episodes or in steps."""
        return self.episodes or self.steps or 0

    def used(self, learner: Learner) -> int:
        """How much a learner has trained, in the budget's unit."""
        return learner.episodes if self.episodes else learner.steps

    @property
    def training_seconds(self) -> float:
        """An estimate for the whole budget."""
        costs = self.costs._replace(is_estimate=True)
        length = costs.episode_steps(self.task.spec) if self.episodes else 1
        return self.budget * length * costs.training_step

    @property
    def test_seconds(self) -> float:
        """An estimate for the test episodes at one weight vector."""
        costs = self.costs._replace(is_estimate=True)
        return self.eval_episodes * costs.episode_steps(self.task.spec) * costs.test_step

    def copy_of(self, learner: Learner) -> Learner:
        """The learner as it would be after storing, or a plain copy if the run stores none."""
        if self.keeps_policies:
            return unpack_learner(pack_learner(learner), self.kernel)
        return copy.deepcopy(learner)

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
