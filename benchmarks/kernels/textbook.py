"""Dictionary GP-SARSA as Engel, Mannor and Meir (2005) give it, in plain NumPy.

It is the benchmarks' baseline and the tests' independent check, so it takes no short cut: one
dictionary for all actions, one rank-one update a step, and no code from `mogp.gp`.
"""

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from mogp.core.arrays import Floats, Masks
from mogp.core.episodes import Episodes
from mogp.core.task import TaskSpec
from mogp.learners.base import Learner, LearnerSettings


class TextbookSettings(LearnerSettings):
    noise: float = Field(5.0, gt=0)
    threshold: float = Field(0.001, gt=0)  # as a share of k(x, x)
    cap: int = Field(1000, ge=1)


class TextbookLearner(Learner[TextbookSettings]):
    """For dialogue tasks, whose episodes all terminate. A point is (belief, weights, action)."""

    name = "textbook"
    settings_type = TextbookSettings

    def __init__(self, spec: TaskSpec, settings: TextbookSettings | None = None) -> None:
        super().__init__(spec, settings or TextbookSettings())
        self.belief = slice(*spec.structure.state)
        self.points = np.empty((0, self.belief.stop - self.belief.start + len(spec.objectives) + 1))
        self.gram_inverse = np.empty((0, 0))
        self.alpha = np.empty(0)  # the posterior mean is k . alpha
        self.C = np.empty((0, 0))  # the posterior variance is k(x, x) - k . C k

    @property
    def dictionary_size(self) -> int:
        return len(self.points)

    def kernel(self, points: Floats, x: Floats) -> Floats:
        """The paper's: delta(a, a') (b.b' + w.w')."""
        return (points[:, -1] == x[-1]) * (points[:, :-1] @ x[:-1])

    def means(self, observations: Floats, weights: Floats) -> Floats:
        out = np.zeros((len(observations), len(self.spec.actions)))
        for row, action in np.ndindex(out.shape):
            x = self._point(observations[row], action, weights[row])
            out[row, action] = self.kernel(self.points, x) @ self.alpha
        return out

    def deviations(self, observations: Floats, masks: Masks, weights: Floats) -> Floats:
        out = np.zeros(masks.shape)
        for row, action in np.argwhere(masks):
            x = self._point(observations[row], action, weights[row])
            k = self.kernel(self.points, x)
            out[row, action] = self.kernel(x[None], x)[0] - k @ self.C @ k
        return np.sqrt(np.maximum(out, 0))

    def learn(self, episodes: Episodes) -> None:
        stops = np.cumsum(episodes.lengths)
        for stop, length, weights in zip(stops, episodes.lengths, episodes.weights, strict=True):
            steps = range(stop - length, stop)
            points = [
                self._point(episodes.observations[t], episodes.actions[t], weights) for t in steps
            ]
            self._learn_episode(points, episodes.rewards[steps] @ weights)

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in ("points", "gram_inverse", "alpha", "C")}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        vars(self).update(arrays)

    def _point(self, observation: Floats, action: int, weights: Floats) -> Floats:
        unit_weights = weights / np.linalg.norm(weights)
        return np.concatenate([observation[self.belief], unit_weights, [action]])

    def _learn_episode(self, points: list[Floats], rewards: Floats) -> None:
        """The temporal-difference recursion, with noise correlated from step to step."""
        variance = self.settings.noise**2
        a, k = self._project(points[0])
        c, d, carry = np.zeros(len(a)), 0.0, 0.0  # carry is gamma sigma^2 / s of the step before
        for following, reward in zip([*points[1:], None], rewards, strict=True):
            if following is None:
                gamma, next_a, next_k = 0.0, np.zeros(len(a)), np.zeros(len(a))
            else:
                gamma, (next_a, next_k) = self.settings.gamma, self._project(following)
            if len(next_a) > len(a):
                k = np.append(k, a @ next_k[:-1])
                a, c = np.append(a, 0), np.append(c, 0)
            h, delta_k = a - gamma * next_a, k - gamma * next_k
            d = carry * d + reward - delta_k @ self.alpha
            next_c = carry * c + h - self.C @ delta_k
            s = (1 + gamma**2 - carry * self.settings.gamma) * variance
            s += delta_k @ (next_c + carry * c)
            self.alpha += next_c * d / s
            self.C += np.outer(next_c, next_c / s)
            a, k, c, carry = next_a, next_k, next_c, gamma * variance / s

    def _project(self, x: Floats) -> tuple[Floats, Floats]:
        """x's coefficients on the dictionary and its kernel with it, after admitting x if novel."""
        k, prior = self.kernel(self.points, x), self.kernel(x[None], x)[0]
        a = self.gram_inverse @ k
        delta = prior - k @ a
        if delta <= self.settings.threshold * prior or len(self.points) == self.settings.cap:
            return a, k
        edge = np.append(a, -1)
        self.gram_inverse = np.pad(self.gram_inverse, (0, 1)) + np.outer(edge, edge / delta)
        self.points = np.vstack([self.points, x])
        self.alpha, self.C = np.pad(self.alpha, (0, 1)), np.pad(self.C, (0, 1))
        return np.append(np.zeros(len(a)), 1), np.append(k, prior)
