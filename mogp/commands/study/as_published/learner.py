"""The paper's learner as its authors ran it in PyDial.

The kernel and the update are those of `learners/paper.py`. Each setting below is one way in which
the authors' code differs from that learner, so that its effect can be measured alone.
"""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from mogp.core.arrays import Floats, Ints, Keys, Masks
from mogp.core.compiled import jit, jit_helper
from mogp.core.episodes import Episodes
from mogp.core.policy import best_allowed
from mogp.core.streams import uniforms
from mogp.dialogue.scenario import Scenario
from mogp.dialogue.structs import new
from mogp.dialogue.system.observation import method_columns, write_state
from mogp.dialogue.system.state import System, open_dialogue
from mogp.dialogue.system.tracker import NO_METHOD
from mogp.learners.paper import PaperLearner, PaperSettings

_WEIGHT_STEPS = 100


class PublishedSettings(PaperSettings):
    batch: int = Field(1, ge=1, le=4096)
    whole_reward: bool = True  # each step's target is its whole episode's reward
    test_spread: float = Field(1.0, ge=0)  # `exploration` for testing; 0 is greedy
    weight_grid: bool = True  # training weights are multiples of 0.01
    acts_without_no_method: bool = True  # actions are chosen with the method "none" set to 0


class FeatureForm(NamedTuple):
    """How `fill_features` reads an observation."""

    unscaled: bool
    acts_without_no_method: bool
    method_start: int
    method_stop: int
    origin: Floats  # a typical belief state, which is subtracted


class PublishedLearner(PaperLearner):
    name = "published"
    settings: PublishedSettings

    def __init__(self, scenario: Scenario, settings: PublishedSettings) -> None:
        super().__init__(scenario.spec, settings)
        # A draw costs time for each non-zero feature, and states differ from a typical one in few
        # columns. So that one is subtracted. The prior adds it back through the state's last
        # column, which is constant, and so the kernel stays exactly the same.
        mean = self.posterior.mean
        root = self.posterior.root.copy()
        size = mean.shape[1] - len(scenario.objectives)
        origin = _typical_state(scenario, size)
        constant, origin[-1] = origin[-1], 0
        root[:, size - 1, :size] += settings.prior_scale * origin / constant
        self.posterior.set_state(mean, root)
        method = method_columns(scenario.spec)
        self.form = FeatureForm(False, settings.acts_without_no_method, *method, origin)

    def begin(self, seed: int, weights: Floats | None) -> None:
        """Their single-objective learner reads the unscaled state, if the task gives one."""
        unscaled = weights is not None and bool(self.spec.details.get("unscaled_state"))
        self.form = self.form._replace(unscaled=unscaled)

    def features(self, observations: Floats, weights: Floats, acting: bool = False) -> Floats:
        features = np.empty((len(weights), self.posterior.mean.shape[1]))
        fill_features(observations, weights, self.form, acting, features)
        return features

    def act(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        features = self.features(observations, weights, True)
        spread = self.settings.test_spread
        if spread == 0:
            return best_allowed(self.posterior.means(features), masks)
        return self.posterior.thompson_sample(features, masks, spread, keys)

    def explore(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        features = self.features(observations, weights, True)
        return self.posterior.thompson_sample(features, masks, self.settings.exploration, keys)

    def sample_weights(self, keys: Keys) -> Floats:
        if not self.settings.weight_grid:
            return super().sample_weights(keys)
        success = np.floor(uniforms(keys, 1) * (_WEIGHT_STEPS + 1)) / _WEIGHT_STEPS
        return np.hstack([success, 1 - success])

    def utility_targets(self, episodes: Episodes) -> Floats:
        """PyDial pays all rewards on the last step, so every step gets the first step's return."""
        returns = super().utility_targets(episodes)
        lengths = episodes.lengths
        if not self.settings.whole_reward:
            return returns
        return returns[lengths.cumsum() - lengths].repeat(lengths)


def _typical_state(scenario: Scenario, size: int) -> Floats:
    """The state of a dialogue in which nothing was said and two entities match."""
    schema = scenario.coded.database.schema
    system = new(System)
    open_dialogue(system, schema)
    np.asarray(system.match_counts)["found"] = 2
    state = np.zeros(size, np.float32)
    write_state(system, schema, scenario.top_values, True, state, 0)
    return state.astype(float)


@jit
def fill_features(
    observations: Floats, weights: Floats, form: FeatureForm, acting: bool, out: Floats
) -> None:
    """Write x = (b - origin, w), or (unscaled b - origin, 0), for `acting` or else learning."""
    size = out.shape[1] - weights.shape[1]
    start = size if form.unscaled else 0
    for row in range(len(out)):
        for column in range(size):
            out[row, column] = observations[row, start + column]
        for column in range(weights.shape[1]):
            out[row, size + column] = 0 if form.unscaled else weights[row, column]
        _scale_to_unit_length(out[row, size:])
        if acting and form.acts_without_no_method:
            out[row, form.method_start + NO_METHOD] = 0
            if not form.unscaled:
                _scale_to_unit_length(out[row, form.method_start : form.method_stop])
        for column in range(size):
            out[row, column] -= form.origin[column]


@jit_helper
def _scale_to_unit_length(block: Floats) -> None:
    squares = 0.0
    for value in block:
        squares += value * value
    for at in range(len(block) if squares > 0 else 0):
        block[at] /= math.sqrt(squares)
