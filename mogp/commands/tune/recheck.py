"""Checks that today's trainer still behaves like the one that made a search's stored trials.

No list of files can show that, since a trainer may also read variables, packages or a database.
So trainings at stored weights are compared with the stored outcomes. They get new seeds, since an
old seed might overwrite a saved policy, and need not give the same outcomes again.
"""

import numpy as np

from mogp.commands.tune.search import Search
from mogp.commands.tune.space import Weights, format_weights
from mogp.commands.tune.trials import Trial
from mogp.decision import wording

_DEVIATIONS, _LEAST_CHANGE = 3, 0.05  # of a difference between two trainings, and relatively
_TRIES = 2  # a single training that differs may be an unlucky seed


class Recheck:
    """Compares new trainings with stored ones at the same weights, and asks for some if need be.

    It asks if the search had ended or the trainer's source has changed. In a search that was only
    interrupted, the confirmations are still to come, and test today's trainer.
    """

    def __init__(self, search: Search, was_finished: bool) -> None:
        self._search, self._model = search, search.model
        self._stored = [t for t in search.usable if t.stage != "earlier"]
        self._agreed: list[Weights] = []
        self._asked: list[Weights] = []
        self._wanted = self._weights_to_repeat(was_finished) if self._stored else []
        self.differing: list[Trial] = []

    def ask(self) -> list[Trial]:
        """The next training to compare, if one is needed before the search goes on."""
        for weights in (*(trial.weights for trial in self.differing), *self._wanted):
            if weights not in self._agreed and self._asked.count(weights) < _TRIES:
                self._asked.append(weights)
                return [self._search.repeat(weights)]
        return []

    def tell(self, trial: Trial) -> str | None:
        """Take in a new trial. Return how the trainer has changed, once that is clear."""
        stored = [each for each in self._stored if each.weights == trial.weights]
        if not stored or trial.weights in self._agreed or self._search.config.failure_of(trial):
            return None
        if (change := self._change(trial, stored)) is None:
            self._agreed.append(trial.weights)
            return None
        self.differing.append(trial)
        tries = sum(each.weights == trial.weights for each in self.differing)
        return change if tries >= _TRIES else None

    def _weights_to_repeat(self, was_finished: bool) -> list[Weights]:
        """Those of the best trial and, after an edit, also of the trial furthest from it."""
        search, model, stored = self._search, self._model, self._stored
        assert model is not None
        was_finished |= any(trial.stage == "confirm" for trial in stored)
        is_edited = stored[-1].code != search.code
        if search.confirmations.of_answer or not (was_finished or is_edited):
            return []  # new confirmations will be compared with any that are stored
        positions = model.positions([trial.weights for trial in stored])
        best = model.surrogate.positions[model.surrogate.incumbent]
        order = np.linalg.norm(positions - best, axis=1).argsort()
        return [stored[at].weights for at in (order[[0, -1]] if is_edited else order[:1])]

    def _change(self, trial: Trial, stored: list[Trial]) -> str | None:
        """The clearest difference from the most similar stored trial, if it is beyond the noise."""
        model = self._model
        assert model is not None
        values = model.measure([trial, *stored])
        used = model.surrogate.used
        if missing := [row for row in used if np.isnan(values[row, 0])]:
            return f"it no longer gives {model.target.outcomes[missing[0]]}"
        warped = model.surrogate.warp(values)
        noise = np.sqrt(warped[:, 1:].var(axis=1) + model.noise**2 / len(stored))  # pooled
        allowed = (_DEVIATIONS * np.sqrt(2) * noise).clip(_LEAST_CHANGE)
        gaps = (abs(warped[:, 1:] - warped[:, :1]) / allowed[:, None])[used]
        nearest = gaps.max(axis=0).argmin()
        if gaps[:, nearest].max() <= 1:
            return None
        row = used[gaps[:, nearest].argmax()]
        then, now = (wording.short(values[row, at]) for at in (1 + nearest, 0))
        return (
            f"at {format_weights(trial.weights)}, {model.target.outcomes[row]} was {then} and is "
            f"now {now}"
        )
