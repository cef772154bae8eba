"""How much seeds differ near some weights, from the residuals of the trials there."""

from collections.abc import Collection
from typing import NamedTuple, Self

import numpy as np

from mogp.commands.tune.surrogate import Surrogate
from mogp.core.arrays import Floats

_NEAR, _ALIKE = 1.0, 1.0  # root-mean-square decades, and the gap between fitted warped measures
_LIKELY = 0.5


class SeedSpread(NamedTuple):
    """Residuals on the warped scale. Outliers count in full, since another seed may repeat them."""

    surrogate: Surrogate
    residuals: Floats  # (measures, trials)
    freedom: Floats  # (measures,): the degrees of freedom of the residuals' sum of squares

    @classmethod
    def near(cls, surrogate: Surrogate, position: Floats, without: Collection[int] = ()) -> Self:
        """Use all outliers and the trials like `position`, but none at the places `without`.

        A trial beyond a cliff is unlike the choice because of its weights, and not of its seed.
        """
        response, tried = surrogate.response, surrogate.positions
        fitted = response.predict(np.vstack([position, tried]))[0][surrogate.used]
        near = np.sqrt(((tried - position) ** 2).mean(axis=1)) <= _NEAR
        near &= abs(fitted[:, 1:] - fitted[:, :1]).max(axis=0) <= _ALIKE
        near |= response.outlier_probability > _LIKELY
        near[list(without)] = False
        residuals, shares = response.residuals
        return cls(surrogate, residuals[:, near], shares[:, near].sum(axis=1))

    def deviations(self, centre: Floats) -> Floats:
        """The residuals in each measure's own unit, as they would be round `centre` (measures,)."""
        warp = self.surrogate.warp
        return warp.undo(warp(centre[:, None]) + self.residuals) - centre[:, None]
