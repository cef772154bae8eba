"""The `model` learner: model-based RL with GP dynamics, and a critic trained in the model."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from pydantic import Field

from mogp.core.arrays import Actions, Floats, Keys, Masks
from mogp.core.episodes import Episodes
from mogp.core.errors import InputError
from mogp.core.streams import uniforms
from mogp.core.task import Task, TaskSpec
from mogp.learners.base import Learner, LearnerSettings, Step, checked_array
from mogp.learners.model import stored
from mogp.learners.model.coding import codings
from mogp.learners.model.critic import Critic
from mogp.learners.model.dynamics import Dynamics
from mogp.learners.model.fitting import Fitter
from mogp.learners.model.inspection import Inspection, inspect
from mogp.learners.model.memory import Transitions
from mogp.learners.model.planner import Explorer, Planner
from mogp.learners.model.simulator import Simulator

_MAX_GAMMA = 0.999  # at 1, a loop that costs nothing ties with finishing, and values may diverge
_HIDDEN = (64, 64, 64)
_EXPLORER_HIDDEN, _EXPLORER_GAMMA = (64, 64), 0.98
_UPDATE_INTERVAL = (
    200,
    2500,
)  # the fewest and most real steps between updates; else a third of all so far
_RETUNE = 2.5  # hyperparameters are fitted again when the steps have grown by this factor
_MODE_STEPS = 200  # the steps between decisions to explore or to exploit
_EXPLORED = 600  # of the first n steps, sqrt(this x n) are exploratory
# Imagined steps at an update: so many for each new real step, but at least so many.
_IMAGINED_PER_STEP, _IMAGINED, _IMAGINED_EXPLORING = 100, 80_000, 20_000
# A short training has had few updates, so it closes with one more, of up to so many imagined steps.
_SHORT, _IMAGINED_CLOSING = 2000, 240_000
_FIRST_RANDOM, _EXPLORING_RANDOM, _GREEDY_RANDOM = 0.3, 0.2, 0.05  # chances of a new random action


class ModelSettings(LearnerSettings):
    gamma: float = Field(0.99, ge=0, le=1)
    exploration: float = Field(1.0, ge=0)  # multiplies the exploratory steps
    caution: float = Field(0.5, ge=0)  # the penalty for full uncertainty, in returns
    planning: float = Field(1.0, gt=0, le=100)  # multiplies the imagined steps
    inducing_points: int = Field(160, ge=1, le=1000)  # at most, for each output
    memory: int = Field(50_000, ge=8)  # steps kept


class ModelLearner(Learner[ModelSettings]):
    """Off-policy: the model does not depend on the weights, so every step teaches them all."""

    name = "model"
    settings_type = ModelSettings
    continuous_actions = True
    default_steps = 5000
    default_eval_episodes = 40

    def __init__(self, spec: TaskSpec, settings: ModelSettings) -> None:
        super().__init__(spec, settings)
        self._states, self._controls = states, controls = codings(spec)
        objectives, gamma = len(spec.objectives), min(settings.gamma, _MAX_GAMMA)
        self.dynamics = Dynamics.blank(states, controls, objectives)
        self._fitter = Fitter(self.dynamics, settings.inducing_points)
        critic = Critic(states.width, objectives, _HIDDEN)
        self._planner = Planner(critic, gamma, settings.caution)
        self._explorer = Explorer(Critic(states.width, 1, _EXPLORER_HIDDEN), _EXPLORER_GAMMA)
        self._memory = [
            Transitions.empty(states.width, controls.width, objectives, len(spec.actions))
        ]
        # Real steps: all, those that explored, and all at the last update and the last tuning.
        self._seen = self._explored = self._updated = self._tuned = 0
        self._time, self._exploring = 0, True  # of the episodes under way
        self._held = np.zeros((0, controls.width))
        self._seed = 0
        self._fixed_weights: Floats | None = None

    def act(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Actions:
        states, allowed = self._states.encode(observations), masks if masks.size else None
        controls, _ = self._planner.best(self.dynamics.finer, states, allowed, weights, searches=4)
        return self._controls.decode(controls)

    def explore(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Actions:
        if self._time % _MODE_STEPS == 0:
            quota = self.settings.exploration * np.sqrt(_EXPLORED * (self._seen + 1))
            self._exploring = self._explored < quota
        states, allowed = self._states.encode(observations), masks if masks.size else None
        random = self._controls.random(uniforms(keys, self._controls.width), allowed)
        chances: Floats | float
        if not self._updated:  # held actions travel further than ones that change at every step
            holding = self._time and len(self._held) == len(keys) and masks.all()
            controls, chances = self._held if holding else random, _FIRST_RANDOM
        elif self._exploring:
            controls, _ = self._explorer.best(
                self.dynamics, states, allowed, np.ones((len(keys), 1))
            )
            # Where the episode ends anyway, all that is left to explore is the action.
            chances = _EXPLORING_RANDOM + self.dynamics.predict(states, controls).ends
        else:
            controls, _ = self._planner.best(self.dynamics, states, allowed, weights)
            chances = _GREEDY_RANDOM
        changed = uniforms(keys, self._controls.width + 1)[:, -1] < chances
        self._held = np.where(changed[:, None], random, controls)
        return self._controls.decode(self._held)

    def means(self, observations: Floats, weights: Floats) -> Floats:
        states = self._states.encode(observations)
        step = self.dynamics.profile(states, np.zeros((len(states), self._controls.width)), 0)
        return self._planner.utilities(step, weights[:, None])

    def deviations(self, observations: Floats, masks: Masks, weights: Floats) -> Floats:
        """The standard deviation of Q due to the model's uncertainty about the next step alone."""
        levels = self._controls.levels
        states = np.repeat(self._states.encode(observations), len(levels), axis=0)
        controls = np.tile(levels, (len(observations), 1))
        weights = np.repeat(weights, len(levels), axis=0)
        step, inputs = (
            self.dynamics.predict(states, controls),
            self.dynamics.inputs(states, controls),
        )
        deviations = np.sqrt([gp.variances(inputs) for gp in self.dynamics.outputs])
        shifts = deviations[:, :, None] * np.eye(len(deviations))[:, None]  # one output at a time
        changes, rewards = np.split(shifts, [self._states.width], axis=2)
        shifted = step._replace(
            afterstates=step.afterstates + changes, rewards=step.rewards + rewards
        )
        effects = self._planner.utilities(shifted, weights) - self._planner.utilities(step, weights)
        return np.linalg.norm(effects, axis=0).reshape(len(observations), -1)

    @property
    def transitions(self) -> Transitions:
        """The real steps that are kept."""
        return Transitions.joined(self._memory)

    def inspect(self, task: Task, grid: Floats, seed: int) -> Inspection:
        return inspect(task, self, grid, seed)

    def begin(self, seed: int, weights: Floats | None) -> None:
        self._seed, self._fixed_weights, self._time = seed, weights, 0

    def observe(self, step: Step) -> None:
        count = len(step.rows)
        self._memory.append(
            Transitions(
                self._states.encode(step.observations),
                self._controls.encode(step.actions),
                step.rewards.astype(float),
                self._states.encode(step.next_observations[step.rows]),
                step.masks,
                step.terminated[step.rows],
                np.full(count, self._time == 0),
                np.full(count, not self._exploring),
            )
        )
        self._time += 1
        self._seen += count
        self._explored += count * self._exploring
        if self._seen - self._updated >= min(
            max(self._updated // 3, _UPDATE_INTERVAL[0]), _UPDATE_INTERVAL[1]
        ):
            self._update()

    def learn(self, episodes: Episodes) -> None:
        self._time = 0

    def finish(self) -> None:
        if self._seen > self._updated:
            self._update()
        if 0 < self._seen < _SHORT:
            self._update(_IMAGINED_CLOSING * min(1, 2 * (1 - self._seen / _SHORT)))

    def arrays(self) -> dict[str, np.ndarray]:
        """The dynamics and both critics, and the real steps that further training needs.

        The GPs are numbered in this order: each state column, each reward, the end of an episode,
        and what an end adds to each reward.
        """
        return {
            **stored.dynamics_arrays(self.dynamics),
            **stored.critic_arrays("planner", self._planner.critic),
            **stored.critic_arrays("explorer", self._explorer.critic),
            **Transitions.joined(self._memory)._asdict(),
            "kernels": self._fitter.kernels,
            "counts": np.array([self._seen, self._explored, self._updated, self._tuned], np.int64),
        }

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.dynamics = stored.restored_dynamics(arrays, self.dynamics)
        stored.restore_critic(arrays, "planner", self._planner.critic)
        stored.restore_critic(arrays, "explorer", self._explorer.critic)
        self._memory = [stored.restored_memory(arrays, self._memory[0])]
        self._fitter.kernels = checked_array(arrays, "kernels", self._fitter.kernels.shape).copy()
        counts = checked_array(arrays, "counts", (4,), np.int64).tolist()
        self._seen, self._explored, self._updated, self._tuned = counts
        if min(counts) < 0 or max(counts) > self._seen or (self._fitter.kernels < 0).any():
            raise InputError("its counts of steps or its hyperparameters are impossible")

    def _update(self, imagined: float | None = None) -> None:
        """Refit the model to the stored steps, and train both critics further in it."""
        rng, data = (
            np.random.default_rng([self._seed, self._seen]),
            Transitions.joined(self._memory),
        )
        data = data.take(rng.permutation(len(data.states))[: self.settings.memory])
        self._memory = [data]
        if tune := self._seen >= _RETUNE * self._tuned:
            self._tuned = self._seen
        self.dynamics = dynamics = self._fitter.fit(data, tune=tune)
        simulator, scales = Simulator(dynamics, data), data.return_scales(self._planner.gamma)
        imagined = imagined or max(_IMAGINED, _IMAGINED_PER_STEP * (self._seen - self._updated))
        effort = self.settings.planning * min(1, self._seen / _UPDATE_INTERVAL[0])
        for planner, units, draw_weights, steps in (
            (self._planner, scales, partial(self._draw_weights, rng), imagined),
            (self._explorer, np.ones(1), lambda count: np.ones((count, 1)), _IMAGINED_EXPLORING),
        ):
            planner.critic.rescale(dynamics.centre, dynamics.spread, units)
            if not self._updated:
                planner.critic.network.randomise(rng)
            planner.improve(simulator, draw_weights, effort * steps, rng)
        self._updated = self._seen

    def _draw_weights(self, rng: np.random.Generator, count: int) -> Floats:
        """Draw uniformly from the simplex; three in ten are then divided by the return scales."""
        if self._fixed_weights is not None:
            return np.tile(self._fixed_weights, (count, 1))
        weights = rng.exponential(size=(count, len(self.spec.objectives)))
        weights[rng.random(count) < 0.3] /= self._planner.critic.scales
        return weights / weights.sum(axis=1, keepdims=True)
