"""Kernels with finite features, built from parts: `Delta(n) * (Linear(...) + Linear(...))`."""

from dataclasses import dataclass

import numpy as np

from mogp.core.arrays import Floats
from mogp.gp.linear import LinearPosterior


@dataclass(frozen=True)
class Linear:
    """The dot product of named inputs. A sum of these is the dot product of them all."""

    sizes: dict[str, int]

    def __add__(self, other: "Linear") -> "Linear":
        return Linear(self.sizes | other.sizes)

    def features(self, **inputs: Floats) -> Floats:
        return np.concatenate([inputs[name] for name in self.sizes], axis=1, dtype=float)


@dataclass(frozen=True)
class Delta:
    """1 for two points of the same group, and otherwise 0."""

    groups: int

    def __mul__(self, linear: Linear) -> "GroupedLinear":
        return GroupedLinear(self, linear)


@dataclass(frozen=True)
class GroupedLinear:
    """A delta kernel times a linear one, which makes one independent regression per group."""

    delta: Delta
    linear: Linear

    def prior(self, scale: float, noise: float) -> LinearPosterior:
        return LinearPosterior(self.delta.groups, sum(self.linear.sizes.values()), scale, noise)
