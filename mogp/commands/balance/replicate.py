"""A replicate is one seed of a run: its task, its learner and its budgets."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from mogp.core.arrays import Floats
from mogp.core.episodes import Outcomes
from mogp.core.policy import Actor
from mogp.core.streams import Phase
from mogp.core.task import Task
from mogp.learners.base import Learner
from mogp.learners.costs import Costs
from mogp.learners.loop import evaluate, train
from mogp.learners.storage import pack_learner, unpack_learner

RETRAINING_ROUNDS = 10  # a retrained policy is tested after each


@dataclass(frozen=True)
class Replicate:
    """All the policies of one replicate are tested on the same episodes, so gaps are paired."""

    task: Task
    new_learner: Callable[[], Learner]
    gamma: float
    seed: int
    episodes: int | None  # the training budget is one of these two, and the other is None
    steps: int | None
    eval_episodes: int  # at each weight vector
    costs: Costs  # these decide where segments end
    measured_costs: Costs  # these only drive the progress bar
    min_steps: int | None = None  # if set, the sweep's training may stop early after this
    kernel: Any = None  # a kernel class of the user's own, needed to read their stored policies
    keeps_policies: bool = True
    makes_checkpoints: bool = False
    shows_samples: bool = False  # whether the report shows episodes of this seed's policy

    @property
    def budget(self) -> int:
        """The training budget, in episodes or in steps."""
        return self.episodes or self.steps or 0

    def amount_trained(self, learner: Learner) -> int:
        """Return how much a learner has trained, in the budget's unit."""
        return learner.episodes if self.episodes else learner.steps

    def with_budget(self, budget: int) -> Self:
        """Return the same replicate with another training budget, in the same unit."""
        return replace(self, episodes=budget) if self.episodes else replace(self, steps=budget)

    @property
    def for_one_weight(self) -> Self:
        """The single-objective baseline gets a third: the paper's 1,000 dialogues to 3,000."""
        return self.with_budget(-(-self.budget // 3))

    @property
    def for_retraining_round(self) -> Self:
        """All rounds of retraining together get four thirds: the paper's 4,000 to 3,000."""
        return self.with_budget(-(-self.budget * 4 // (3 * RETRAINING_ROUNDS)))

    @property
    def training_seconds(self) -> float:
        """An estimate of the time that the whole budget takes."""
        return self.measured_costs.training_seconds(self.episodes, self.steps)

    @property
    def test_seconds(self) -> float:
        """An estimate of the time that the test episodes take at one weight vector."""
        return self.measured_costs.test_seconds(self.eval_episodes)

    def copy_of(self, learner: Learner) -> Learner:
        """Copy a learner through its policy file, or directly if the run stores no policies."""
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
