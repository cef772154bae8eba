"""The dynamics model: sparse GPs of the next state, each reward, and termination."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from mogp.core.arrays import Floats
from mogp.gp.inducing import InducingPosterior, MeansAtLevels
from mogp.learners.model.coding import Controls, States


class Prediction(NamedTuple):
    """The model's mean prediction of a step. The leading axes are those of the inputs."""

    afterstates: Floats  # the mean next state
    rewards: Floats  # including the terminal reward, times its chance
    ends: Floats  # the chance that the episode ends


@dataclass(frozen=True)
class Dynamics:
    """Every GP sees standardised states beside controls, and predicts in the task's units."""

    states: States
    controls: Controls
    centre: Floats
    spread: Floats
    outputs: list[InducingPosterior]  # the change in each state column, then each reward
    end: InducingPosterior  # the log odds, from the afterstate and the control
    end_rewards: list[InducingPosterior]  # what an end adds to each reward, from the same

    @classmethod
    def blank(cls, states: States, controls: Controls, objectives: int) -> "Dynamics":
        """The model before any data: the state never changes, and all rewards are 0."""
        zero, width = InducingPosterior.constant(states.width + controls.width, 0), states.width
        outputs, extras = [zero] * (width + objectives), [zero] * objectives
        return cls(states, controls, np.zeros(width), np.ones(width), outputs, zero, extras)

    @property
    def control_spans(self) -> list[slice]:
        """Where each axis of the controls lies among the inputs."""
        width = self.states.width
        return [slice(width + axis.start, width + axis.stop) for axis in self.controls.axes]

    @cached_property
    def finer(self) -> "Dynamics":
        return replace(self, controls=self.controls.finer())

    def scores(self, states: Floats) -> Floats:
        """Standardise states."""
        return (states - self.centre) / self.spread

    def inputs(self, states: Floats, controls: Floats) -> Floats:
        return np.concatenate([self.scores(states), controls], axis=-1)

    def predict(self, states: Floats, controls: Floats) -> Prediction:
        """One step from each row."""
        means = self._at_controls.means(self.inputs(states, controls))
        return self._complete(states, controls, means[:, :, 0].T)

    def profile(self, states: Floats, controls: Floats, axis: int) -> Prediction:
        """One step from each row at each level of one axis of the controls: (rows, levels)."""
        means = self._along_axes[axis].means(self.inputs(states, controls))
        varied = np.repeat(controls[:, None], len(self.controls.levels), axis=1)
        varied[:, :, self.controls.axes[axis]] = self.controls.levels
        return self._complete(states[:, None], varied, means.transpose(1, 2, 0))

    @cached_property
    def _at_controls(self) -> MeansAtLevels:
        return MeansAtLevels(self.outputs, slice(0), np.zeros((1, 0)))

    @cached_property
    def _along_axes(self) -> list[MeansAtLevels]:
        return [
            MeansAtLevels(self.outputs, span, self.controls.levels) for span in self.control_spans
        ]

    def _complete(self, states: Floats, controls: Floats, means: Floats) -> Prediction:
        """Turn the GPs' means into next states, termination chances and terminal rewards."""
        width = self.states.width
        afterstates = (states + means[..., :width]).clip(self.states.low, self.states.high)
        rewards = means[..., width:]
        if not len(self.end.points):
            ends = np.full(means.shape[:-1], expit(self.end.offset))
            return Prediction(afterstates, rewards, ends)
        inputs = self.inputs(afterstates, controls)
        ends = expit(self.end.means(inputs.reshape(-1, inputs.shape[-1]))).reshape(means.shape[:-1])
        if (possible := ends > 1e-4).any():
            extras = np.stack([gp.means(inputs[possible]) for gp in self.end_rewards], axis=-1)
            rewards[possible] += ends[possible][:, None] * extras
        return Prediction(afterstates, rewards, ends)
