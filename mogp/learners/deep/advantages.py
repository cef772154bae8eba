"""Advantages of vector rewards, and the one number for each step that the actor follows."""

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.episodes import Episodes, discounted_returns


def at_next_steps(episodes: Episodes, at_steps: Floats, at_ends: Floats) -> Floats:
    """A quantity at each step's next observation, from its values at the steps and at the ends."""
    shifted = np.roll(at_steps, -1, axis=0)
    shifted[episodes.lengths.cumsum() - 1] = at_ends
    return shifted


def generalised_advantages(
    episodes: Episodes, rewards: Floats, values: Floats, ends: Floats, gamma: float, trace: float
) -> Floats:
    """GAE (Schulman et al. 2016) for each column of `rewards` and `values`, (steps, columns).

    `ends`, (episodes, columns), is the value of each final observation. It counts only where the
    episode was cut off. `trace` is the method's lambda.
    """
    next_values = at_next_steps(episodes, values, ends * ~episodes.terminated[:, None])
    errors = rewards + gamma * next_values - values
    return discounted_returns(errors, episodes.lengths, gamma * trace)


def scalarise_advantages(advantages: Floats, weights: Floats, covariance: Floats) -> Floats:
    """w.A / sqrt(w' C w) for each row: the weighted advantage over its deviation at those weights.

    Without the division, weights whose returns are small would hardly be learned.
    """
    variances = np.einsum("ij,ij->i", weights @ covariance, weights)
    weighted = np.einsum("ij,ij->i", advantages, weights)
    return weighted / np.sqrt(np.where(variances > 0, variances, np.inf))


def standardised(values: Floats) -> Floats:
    """Subtract the mean and divide by the standard deviation. Equal values all become 0."""
    spread = values.std()
    return (values - values.mean()) / (spread if spread > 1e-6 * abs(values.mean()) else np.inf)
