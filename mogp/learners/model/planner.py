"""Fitted value iteration inside the model, for all weights at once.

The critic W(m, w) is the utility to come after a step whose *mean* next state is m (an
afterstate), so it has the noise averaged in. The policy looks one step ahead:

    Q(s, a, w) = w.r(s, a) + gamma (1 - end(s, a)) W(m(s, a), w).

W is regressed on the lambda-returns of imagined episodes that follow that policy, cut at each
exploratory action (Q(lambda), Watkins 1989).
"""

from collections.abc import Callable, Iterator
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from mogp.core.arrays import Bools, Floats, Masks
from mogp.core.episodes import discounted_sums
from mogp.learners.model.critic import Critic
from mogp.learners.model.dynamics import Dynamics, Prediction
from mogp.learners.model.simulator import Simulator

_EPISODES, _STEPS = 256, 16  # imagined side by side, and between fits of the critic
_LAMBDA = 0.9
_EPSILON, _RESTARTS = 0.05, 0.02  # the chances of a random action and of a reset
_RATE = 0.01

DrawWeights = Callable[[int], Floats]


class _Imagined(NamedTuple):
    """One step of each imagined episode."""

    utilities: Floats  # the best Q in the state that the step before led to
    follows: Bools  # whether the step then took that best action
    afterstates: Floats
    weights: Floats
    values: Floats  # the critic's, of these afterstates


class Planner:
    """A critic and its greedy policy, with a penalty where the model is uncertain."""

    def __init__(self, critic: Critic, gamma: float, caution: float = 0) -> None:
        self.critic, self.gamma, self.caution = critic, gamma, caution

    def utilities(self, step: Prediction, weights: Floats) -> Floats:
        """Q for each predicted step."""
        return self._backup(step, weights, self.critic(step.afterstates, weights))

    def best(
        self,
        dynamics: Dynamics,
        states: Floats,
        masks: Masks | None,
        weights: Floats,
        searches: int = 1,
    ) -> tuple[Floats, Floats]:
        """The greedy control in each state, and its Q, by coordinate search.

        Each axis is searched in turn, and then again until there have been so many `searches`.
        """
        space = dynamics.controls
        controls, axes = np.zeros((len(states), space.width)), len(space.axes)
        for axis in islice(cycle(range(axes)), max(axes, searches) if axes > 1 else 1):
            utilities = self.utilities(dynamics.profile(states, controls, axis), weights[:, None])
            if masks is not None:
                utilities = np.where(masks, utilities, -np.inf)
            controls[:, space.axes[axis]] = space.best(utilities)
        return controls, utilities.max(axis=1)

    def improve(
        self,
        simulator: Simulator,
        draw_weights: DrawWeights,
        steps: float,
        rng: np.random.Generator,
    ) -> None:
        """Fit the critic on about `steps` imagined steps, at a decaying learning rate."""
        rounds, optimisers = max(1, round(steps / (_EPISODES * _STEPS))), self.critic.optimisers()
        imagined = self._imagine(simulator, draw_weights, rng)
        chain = [next(imagined)]
        for left in range(rounds, 0, -1):
            chain = [chain[-1], *islice(imagined, _STEPS)]
            utilities, follows, afterstates, weights, values = map(
                np.array, zip(*chain, strict=True)
            )
            returns = lambda_returns(utilities[1:], values[1:], self.gamma * _LAMBDA * follows[1:])
            examples = (
                np.concatenate(afterstates[:-1]),
                np.concatenate(weights[:-1]),
                returns.ravel(),
            )
            self.critic.fit(examples, optimisers, _RATE * min(1, 1.5 * (left - 0.5) / rounds), rng)

    def _imagine(
        self, simulator: Simulator, draw_weights: DrawWeights, rng: np.random.Generator
    ) -> Iterator[_Imagined]:
        """Roll out epsilon-greedy episodes in the model, side by side and without end."""
        dynamics, space = simulator.dynamics, simulator.dynamics.controls
        states, weights = simulator.starts(_EPISODES, rng), draw_weights(_EPISODES)
        ended = np.zeros(_EPISODES, bool)
        while True:
            controls, utilities = self.best(dynamics, states, simulator.masks(states), weights)
            bonuses = self._bonuses(simulator, states, controls, weights, rng)
            draws = rng.random((3, _EPISODES))
            restart = ended | (draws[0] < _RESTARTS)
            random, weights = restart | (draws[1] < _EPSILON), weights.copy()
            states[restart] = simulator.starts(restart.sum(), rng)
            weights[restart] = draw_weights(restart.sum())
            choices = rng.random((random.sum(), space.width))
            controls[random] = space.random(choices, simulator.masks(states[random]))
            step = dynamics.predict(states, controls)
            values = self.critic(step.afterstates, weights)
            # A best control may lie between the levels that were tried, so its own Q is truer.
            utilities = np.where(random, utilities, self._backup(step, weights, values)) + bonuses
            ended = draws[2] < step.ends
            yield _Imagined(utilities, ~random & ~ended, step.afterstates, weights, values)
            states = simulator.draw(states, step.afterstates, rng)

    def _backup(self, step: Prediction, weights: Floats, values: Floats) -> Floats:
        rewards = np.einsum("...k,...k->...", step.rewards, weights)
        return rewards + self.gamma * (1 - step.ends) * values

    def _bonuses(
        self,
        simulator: Simulator,
        states: Floats,
        controls: Floats,
        weights: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        """The reward that is added in each state: here, a penalty for the model's uncertainty."""
        scales = weights @ self.critic.scales
        return -self.caution * scales * simulator.uncertainty(states, controls, rng) ** 2


class Explorer(Planner):
    """A planner whose only reward is novelty and model uncertainty. Its one weight is 1."""

    def _backup(self, step: Prediction, weights: Floats, values: Floats) -> Floats:
        return self.gamma * (1 - step.ends) * values

    def _bonuses(
        self,
        simulator: Simulator,
        states: Floats,
        controls: Floats,
        weights: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        unknown = simulator.novelty(states) + np.sqrt(simulator.uncertainty(states, controls, rng))
        return (1 - self.gamma) * unknown


def lambda_returns(targets: Floats, values: Floats, decays: Floats) -> Floats:
    """Lambda-returns from one-step targets. All shapes are (steps, episodes).

    G[t] = targets[t] + decays[t] (G[t + 1] - values[t]), where targets[t] bootstraps from
    values[t].
    """
    terms, discounts = targets - decays * values, decays.copy()
    terms[-1], discounts[-1] = targets[-1], 0
    return discounted_sums(terms.T.ravel(), discounts.T.ravel()).reshape(terms.T.shape).T
