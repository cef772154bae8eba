"""Fit the GPs of `Dynamics` to real transitions."""

from dataclasses import replace

import numpy as np

from mogp.core.arrays import Bools, Floats, Ints
from mogp.gp.inducing import Hyperparameters, InducingPosterior, classify, regress, select_inputs
from mogp.learners.model.dynamics import Dynamics
from mogp.learners.model.memory import Transitions

_LIKELIHOOD_ROWS = 200  # hyperparameters are fitted to so many
_SELECTION_ROWS = 3000  # and, where the noise is above _NOISY, inputs are chosen on so many
_NOISY = 0.1  # as a share of the target's deviation
_RARE_CHANGE = 0.2  # a column that changes in a smaller share of steps, such as a stock, jumps
_END_POINTS = 96
_END_ODDS, _END_SCALE = -6.0, 50.0  # the prior of the log odds: wide, so a boundary can be sharp
_CERTAIN = 40.0  # log odds


class Fitter:
    """Refits the model as data arrive, and keeps the hyperparameters between fits."""

    def __init__(self, blank: Dynamics, inducing_points: int) -> None:
        self._blank, self._limit = blank, inducing_points
        # For each output: length scales in the task's units, then the scale and the noise as
        # shares of the target's deviation. A row of zeros has not been fitted.
        self.kernels = np.zeros((len(blank.outputs), blank.states.width + blank.controls.width + 2))

    def fit(self, data: Transitions, *, tune: bool) -> Dynamics:
        """`data` must be in random order. `tune` fits the hyperparameters again."""
        states, seen = self._blank.states, np.vstack([data.states, data.next_states])
        spread = np.where(varies(seen) & ~states.indicators, seen.std(axis=0), 1.0)
        model = replace(self._blank, centre=seen.mean(axis=0), spread=spread)
        inputs, targets = model.inputs(data.states, data.controls), data.targets
        # A last step often has a reward of its own kind, which would spoil the others' fit.
        usual = ~data.ended if data.ended.mean() < 0.75 else np.ones(len(inputs), bool)
        at_bounds = (data.next_states >= states.high).astype(int) - (data.next_states <= states.low)
        at_bounds = np.pad(at_bounds * ~is_integer(seen), ((0, 0), (0, data.rewards.shape[1])))
        outputs = [
            self._regress(
                index, inputs[usual], targets[usual, index], at_bounds[usual, index], spread, tune
            )
            for index in range(targets.shape[1])
        ]
        model = replace(model, outputs=outputs)
        if data.ended.all() or not data.ended.any():
            odds = _CERTAIN if data.ended.all() else -_CERTAIN
            return replace(model, end=InducingPosterior.constant(inputs.shape[1], odds))
        return _with_ends(model, data)

    def _regress(
        self,
        index: int,
        inputs: Floats,
        targets: Floats,
        at_bounds: Ints,
        spread: Floats,
        tune: bool,
    ) -> InducingPosterior:
        """Fit the sparse GP of one output, with a robust likelihood where jumps are outliers."""
        if not varies(targets):
            return InducingPosterior.constant(inputs.shape[1], targets.mean())
        # A rare jump in a reward, a count, a flag or a store is part of its mean, and must stay so.
        robust = (
            index < len(spread) and not is_integer(targets) and (targets != 0).mean() > _RARE_CHANGE
        )
        units = np.pad(spread, (0, self._blank.controls.width + 2), constant_values=1)
        stored, deviation = self.kernels[index] / units, targets.std()
        scores = (targets - targets.mean()) / deviation
        if stored.any():
            kernel = Hyperparameters(stored[:-2], *stored[-2:])
        else:
            kernel, tune = Hyperparameters(np.full(inputs.shape[1], 3.0), 1.0, 0.1), True
        kept = self._unclipped(inputs, scores, at_bounds, kernel)
        inputs, targets, scores = inputs[kept], targets[kept], scores[kept]
        if tune:
            kernel = self._tune(inputs, scores, kernel, robust and stored.any())
            self.kernels[index] = np.append(kernel.lengthscales, kernel[1:]) * units
        kernel = kernel._replace(scale=kernel.scale * deviation, noise=kernel.noise * deviation)
        return regress(inputs, targets, kernel, self._limit, robust=robust)

    def _unclipped(
        self, inputs: Floats, scores: Floats, at_bounds: Ints, kernel: Hyperparameters
    ) -> Bools:
        """Select the rows that a bound did not clip. `at_bounds` is 1 or -1 on a bound.

        Predictions are clipped too, so clipped rows would only add a kink to the regression.
        """
        if (free := at_bounds == 0).all() or free.mean() < 0.1:
            return np.ones(len(at_bounds), bool)
        unbounded = regress(inputs[free], scores[free], kernel, self._limit).means(inputs)
        return at_bounds * (unbounded - scores) <= 0

    def _tune(
        self, inputs: Floats, scores: Floats, start: Hyperparameters, robust: bool
    ) -> Hyperparameters:
        """Maximise the marginal likelihood on a subsample, then drop irrelevant inputs."""
        from mogp.gp.relevance import fit_hyperparameters  # imports torch

        if robust:  # the likelihood is Gaussian, so one collision would shorten every scale
            fitted = regress(inputs, scores, start, self._limit, robust=True)
            errors = np.abs(scores - fitted.means(inputs))
            kept = errors <= max(np.quantile(errors, 0.95), 5 * start.noise)
            inputs, scores = inputs[kept], scores[kept]
        rows = np.arange(len(scores))[:_LIKELIHOOD_ROWS]
        if scores[rows].std() < 0.5:  # what varies is rare, and the sample has missed it
            rows = np.union1d(rows, np.abs(scores).argsort()[-_LIKELIHOOD_ROWS // 20 :])
        kernel = fit_hyperparameters(inputs[rows], scores[rows] - scores.mean(), start)
        if kernel.noise < _NOISY:
            return kernel
        groups = [*self._blank.states.spans, *self._blank.control_spans]
        rows = np.arange(len(scores))[:_SELECTION_ROWS]
        return select_inputs(inputs[rows], scores[rows], kernel, groups, self._limit // 2 + 1)


def _with_ends(model: Dynamics, data: Transitions) -> Dynamics:
    """Add the termination classifier and the GPs of terminal rewards.

    Terminations are too few to fit hyperparameters by, so those are fixed.
    """
    step, width = model.predict(data.states, data.controls), model.states.width
    inputs = model.inputs(step.afterstates, data.controls)
    lengthscales = np.sqrt(width) * np.repeat([1.5, 3.0], [width, model.controls.width])
    kernel = Hyperparameters(lengthscales, _END_SCALE, 1.0)
    end, extras = classify(inputs, data.ended, kernel, _END_POINTS, _END_ODDS), []
    for extra in (data.rewards - step.rewards)[data.ended].T:
        if varies(extra):
            kernel = Hyperparameters(lengthscales / 2, extra.std(), extra.std() / 5)
            extras.append(regress(inputs[data.ended], extra, kernel, _END_POINTS))
        else:
            extras.append(InducingPosterior.constant(inputs.shape[1], extra.mean()))
    return replace(model, end=end, end_rewards=extras)


def is_integer(rows: Floats) -> Bools:
    """For each column, whether it holds whole numbers only, whatever its space declares."""
    return (rows == rows.round()).all(axis=0)


def varies(rows: Floats) -> Bools:
    """Whether each column varies by more than float32 rounding."""
    return np.ptp(rows, axis=0) > 1e-6 * np.abs(rows).max(axis=0)
