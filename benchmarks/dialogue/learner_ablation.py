"""What each ingredient of the default learner is worth, on the synthetic domains.

python -m benchmarks.dialogue.learner_ablation
"""

from collections.abc import Callable

import numpy as np

from benchmarks.common import TUNING_SEED, markdown, mean_and_error, run_all, scores
from mogp.core.arrays import Floats, Masks
from mogp.core.task import TaskSpec
from mogp.core.weights import default_grid
from mogp.dialogue.domain_files import BUILT_IN, load_domain
from mogp.dialogue.task import DialogueTask
from mogp.gp.pooled import PooledPosterior
from mogp.learners.loop import train
from mogp.learners.shared.learner import SharedLearner, SharedSettings

SEEDS, BUDGETS, TESTS = range(TUNING_SEED, TUNING_SEED + 3), (300, 3000), 400
HISTORY = 2  # the last columns, so many for each action, say when and how often it was taken


def with_structure(spec: TaskSpec, **changes: object) -> TaskSpec:
    return spec.model_copy(update={"structure": spec.structure.model_copy(update=changes)})


def unshared(spec: TaskSpec) -> SharedLearner:
    groups = tuple(range(len(spec.actions)))
    return SharedLearner(with_structure(spec, action_groups=groups), SharedSettings())


def with_history(spec: TaskSpec) -> SharedLearner:
    histories = np.arange(len(spec.observation))[-HISTORY * len(spec.actions) :]
    pairs = zip(
        spec.structure.action_features, histories.reshape(-1, HISTORY).tolist(), strict=True
    )
    features = tuple((*history, *own) for own, history in pairs)
    return SharedLearner(with_structure(spec, action_features=features), SharedSettings())


class Unpooled(SharedLearner):
    """Every group learns the value of the situation for itself."""

    def __init__(self, spec: TaskSpec) -> None:
        super().__init__(spec, settings := SharedSettings())
        shape = self.posterior.information.shape
        self.posterior = PooledPosterior(shape, settings.prior_scale, common=1, deviation=1)


class FreeToGiveUp(SharedLearner):
    def __init__(self, spec: TaskSpec) -> None:
        super().__init__(spec, SharedSettings())

    def _training_masks_and_weights(self, masks: Masks, weights: Floats) -> tuple[Masks, Floats]:
        return masks, weights


class NotAnnealed(SharedLearner):
    """Updates, explores and revises at its early pace throughout."""

    batch_size, _annealing = SharedSettings().batch, 1.0

    def __init__(self, spec: TaskSpec) -> None:
        super().__init__(spec, SharedSettings())


def tuned(**settings: float) -> Callable[[TaskSpec], SharedLearner]:
    return lambda spec: SharedLearner(spec, SharedSettings(**settings))


VARIANTS = {
    "The default": tuned(),
    "No sharing: a model for each action": unshared,
    "No value in common between groups": Unpooled,
    "Free to give up": FreeToGiveUp,
    "The early pace throughout": NotAnnealed,
    "With repetition features of each action": with_history,
    "Plain returns (trace 1)": tuned(trace=1, revisions=0),
    "No revision": tuned(revisions=0),
    "No exploration": tuned(exploration=0),
    "Exploration at 2 deviations": tuned(exploration=2),
    "Uniform weights (focus 0)": tuned(focus=0),
}


def measure(variant: str, name: str, seed: int) -> list[float]:
    """Mean utility over the grid after each budget."""
    task, utilities = DialogueTask(load_domain(name)), []
    learner = VARIANTS[variant](task.spec)
    for budget in BUDGETS:
        train(task, learner, seed=seed, episodes=budget - learner.episodes)
        utilities.append(scores(task, learner.act, default_grid(2), seed, TESTS)[0].mean())
    return utilities


def main() -> None:
    rows, default = [], None
    for variant in VARIANTS:
        runs = np.array(run_all(measure, [(variant, n, s) for n in BUILT_IN for s in SEEDS]))
        if default is None:
            default = runs
            rows.append([variant, *(f"{mean:.2f}" for mean in runs.mean(axis=0))])
        else:
            rows.append([variant, *(mean_and_error(gaps, "+.2f") for gaps in (runs - default).T)])
    print(markdown(["Variant", *(f"{budget:,} dialogues" for budget in BUDGETS)], rows))


if __name__ == "__main__":
    main()
