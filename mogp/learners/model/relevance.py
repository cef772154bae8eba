"""Judge a model's errors by what the returns depend on, so that other columns cannot hide them."""

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.learners.model.dynamics import Dynamics
from mogp.learners.model.fitting import varies
from mogp.learners.model.memory import Transitions

_MIN_SHARE = 0.05  # of a quantity's variance; a column that moves it by less does not matter to it
_WELL_EXPLAINED = 0.9
_MAX_SHUFFLED = 2000  # steps on which importance is measured
_LAGS, _FOLDS, _RIDGE = 4, 5, 1e-2
_MIN_STEPS = 100  # that have a full history; fewer cannot be cross-validated


def predicted(model: Dynamics, states: Floats, controls: Floats) -> Floats:
    """The model's quantities for each step: each state column's change, each reward, the end."""
    step = model.predict(states, controls)
    return np.column_stack([step.afterstates - states, step.rewards, step.ends])


def dependence(model: Dynamics, data: Transitions, explained: Floats) -> Floats:
    """How much each quantity depends on each state column: (state columns, quantities).

    This is permutation importance (Breiman 2001) in the model, as a share of the quantity's
    variance. A column that runs by itself and is well `explained`, such as a clock, adds the same
    to every policy's return. So it counts as 0, and its part of the variance is left out.
    """
    states, controls = data.states[:_MAX_SHUFFLED], data.controls[:_MAX_SHUFFLED]
    usual = predicted(model, states, controls)
    actual = np.column_stack([data.targets, data.ended])
    variances = np.where(varies(actual), actual.var(axis=0), np.inf)

    def importance(states: Floats, controls: Floats) -> Floats:
        return ((predicted(model, states, controls) - usual) ** 2).mean(axis=0) / 2 / variances

    order = np.random.default_rng(0).permutation(len(states))
    shares = np.zeros((width := states.shape[1], usual.shape[1]))
    for span in model.states.spans:  # the columns of one category move together
        shuffled = states.copy()
        shuffled[:, span] = states[order, span]
        shares[span] = importance(shuffled, controls) / (span.stop - span.start)
    steered = importance(states, controls[order])[:width] >= _MIN_SHARE
    by_itself = (explained > _WELL_EXPLAINED) & ~steered
    for _ in range(width):
        by_itself &= (shares[~by_itself, :width] < _MIN_SHARE).all(axis=0)
    rest = (1 - shares[by_itself].sum(axis=0)).clip(_MIN_SHARE)
    return np.where(by_itself[:, None], 0, shares / rest)


def explained_inputs(explained: Floats, importance: Floats) -> float | None:
    """The median of the columns' explained shares, weighted by their importance to one reward.

    `explained` is NaN for a column that never changes. None if no changing column matters.
    """
    importance = np.where(np.isnan(explained), 0, importance)
    if importance.sum() < _MIN_SHARE:
        return None
    order = explained.argsort()
    cumulative = importance[order].cumsum()
    return float(explained[order][cumulative.searchsorted(cumulative[-1] / 2, side="right")])


def relevant_quantities(shares: Floats) -> Bools:
    """The rewards and the end, the columns that those depend on, and so on back."""
    width = len(shares)
    relevant = np.arange(shares.shape[1]) >= width
    for _ in range(width):
        relevant[:width] |= (shares[:, relevant] >= _MIN_SHARE).any(axis=1)
    return relevant


def explained_by_history(
    inputs: Floats, controls: Floats, errors: Floats, times: Ints, variances: Floats
) -> Floats:
    """The share of each quantity's variance that the model misses and earlier actions explain.

    Chance leaves errors that nothing predicts. A delay or other hidden state leaves errors that
    the last few actions do predict, beyond what the model's own `inputs` would. `times` counts
    each step from the start of its episode.
    """
    rows = np.flatnonzero(times >= _LAGS)
    if len(rows) < _MIN_STEPS:
        return np.zeros(len(variances))
    history = np.hstack([inputs[rows], *(controls[rows - lag] for lag in range(1, _LAGS + 1))])
    without, with_history = (
        _held_out_error(each, errors[rows]) for each in (inputs[rows], history)
    )
    gains = (np.minimum(without, errors[rows].var(axis=0)) - with_history).clip(0)
    return np.divide(gains, variances, out=np.zeros(len(gains)), where=variances > 0).clip(max=1)


def _held_out_error(features: Floats, targets: Floats) -> Floats:
    """The cross-validated mean squared error of ridge regression, for each target."""
    scores = (features - features.mean(axis=0)) / np.maximum(features.std(axis=0), 1e-9)
    centred, squares = targets - targets.mean(axis=0), np.zeros(targets.shape[1])
    for test in np.array_split(np.arange(len(scores)), _FOLDS):
        x, y = np.delete(scores, test, axis=0), np.delete(centred, test, axis=0)
        slopes = np.linalg.solve(x.T @ x + _RIDGE * len(x) * np.eye(x.shape[1]), x.T @ y)
        squares += ((centred[test] - scores[test] @ slopes) ** 2).sum(axis=0)
    return squares / len(scores)
