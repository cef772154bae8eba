"""Measures of a whole curve, on discounted raw rewards."""

from collections.abc import Iterable, Sequence

import moocore
import numpy as np

from mogp.commands.balance.results import Metrics
from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.decision.evidence import Sweep

_MAX_HYPERVOLUME_OBJECTIVES = 8  # its cost is exponential in their number
_ROUNDING = 1e-5  # rewards are float32, and fronts are not


def reference_point(given: str | Sequence[float] | None, objectives: int) -> Floats | None:
    if given is None:
        return None
    fault = InputError(f"the reference point needs {objectives} numbers, as 0,-50, not {given!r}")
    try:
        point = np.array(
            given.replace(":", ",").split(",") if isinstance(given, str) else given, float
        )
    except (TypeError, ValueError):
        raise fault from None
    if point.shape != (objectives,) or not np.isfinite(point).all():
        raise fault
    return point


def default_reference(sweeps: Iterable[Sweep]) -> Floats:
    """A point a tenth of each objective's range below the worst return of any sweep."""
    returns = np.concatenate([sweep.returns.reshape(-1, len(sweep.objectives)) for sweep in sweeps])
    spans = np.ptp(returns, axis=0)
    return returns.min(axis=0) - np.where(spans > 0, spans / 10, 1)


def curve_metrics(sweep: Sweep, reference: Floats, front: Floats | None = None) -> Metrics:
    """Score each seed's policy by itself, then average. `front` holds the optimal returns."""
    utilities = (sweep.returns * sweep.grid).sum(axis=2)  # (seeds, weights)
    best_found = [(sweep.grid @ returns.T).max(axis=1) for returns in sweep.returns]
    metrics = Metrics(
        expected_utility=utilities.mean(),
        set_expected_utility=np.mean(best_found),
        hypervolume=_hypervolume(sweep, reference),
        reference_point=reference.tolist(),
    )
    if front is None:
        return metrics
    optimal = (sweep.grid @ front.T).max(axis=1)
    losses = optimal - utilities
    tolerance = _ROUNDING * sweep.grid @ np.abs(front).max(axis=0)
    known = {
        "optimal_expected_utility": float(optimal.mean()),
        "maximum_utility_loss": float(losses.max(axis=1).mean()),
        "negative_losses": int(np.sum(losses.mean(axis=0) < -tolerance)),
    }
    return metrics.model_copy(update=known)


def _hypervolume(sweep: Sweep, reference: Floats) -> float | None:
    if len(sweep.objectives) > _MAX_HYPERVOLUME_OBJECTIVES:
        return None
    volume = moocore.Hypervolume(ref=reference, maximise=True)
    return float(np.mean([volume(returns) for returns in sweep.returns]))
