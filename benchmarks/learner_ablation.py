"""What each ingredient of the default learner is worth, on the synthetic domains.

python -m benchmarks.learner_ablation

The ingredients that did not pay are implemented here, and only here.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchmarks.common import TUNING_SEED, markdown, mean_and_error, run_all, scores
from mogp.core.arrays import Floats, Ints, Keys, Masks
from mogp.core.episodes import Episodes
from mogp.core.task import TaskSpec
from mogp.core.weights import default_grid
from mogp.dialogue.domain_files import BUILT_IN, load_domain
from mogp.dialogue.task import DialogueTask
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


class WeightKernel(SharedLearner):
    """Multiplies every feature by (1, (w - 0.5) / 2), by interleaving the observation's columns."""

    def __init__(self, spec: TaskSpec) -> None:
        structure = spec.structure
        doubled = with_structure(
            spec.model_copy(update={"observation": spec.observation * 2}),
            shared=tuple(2 * column for column in structure.shared),
            action_features=tuple(
                tuple(2 * column + copy for column in own for copy in (0, 1))
                for own in structure.action_features
            ),
        )
        super().__init__(doubled, SharedSettings())

    def widen(self, observations: Floats, weights: Floats) -> Floats:
        scaled = observations * ((weights[:, :1] - 0.5) / 2).astype(np.float32)
        return np.stack([observations, scaled], axis=2).reshape(len(observations), -1)

    def means(self, observations: Floats, weights: Floats) -> Floats:
        return super().means(self.widen(observations, weights), weights)

    def deviations(self, observations: Floats, masks: Masks, weights: Floats) -> Floats:
        return super().deviations(self.widen(observations, weights), masks, weights)

    def act(self, observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Ints:
        return super().act(self.widen(observations, weights), masks, weights, keys)

    def learn(self, episodes: Episodes) -> None:
        observations = self.widen(episodes.observations, episodes.step_weights)
        final = self.widen(episodes.final_observations, episodes.weights)
        super().learn(replace(episodes, observations=observations, final_observations=final))


class OneQ(WeightKernel):
    """Regresses the utility alone, as the paper does. It needs the weight kernel to see weights."""

    def learn(self, episodes: Episodes) -> None:
        utility = (episodes.rewards * episodes.step_weights).sum(axis=1, keepdims=True)
        super().learn(replace(episodes, rewards=np.repeat(utility, 2, axis=1)))


class Forgetful(SharedLearner):
    """Decays old evidence by 0.93 every 50 dialogues, in place of revising it."""

    def __init__(self, spec: TaskSpec) -> None:
        super().__init__(spec, SharedSettings(revisions=0))
        self.prior = self.posterior.precision.copy()

    def learn(self, episodes: Episodes) -> None:
        kept, posterior = 0.93 ** (len(episodes) / 50), self.posterior
        precision = self.prior + kept * (posterior.precision - self.prior)
        posterior.adopt(precision, kept * posterior.evidence)
        super().learn(episodes)


def tuned(**settings: float) -> Callable[[TaskSpec], SharedLearner]:
    return lambda spec: SharedLearner(spec, SharedSettings(**settings))


VARIANTS = {
    "The default": tuned(),
    "No sharing: a model for each action": unshared,
    "With repetition features of each action": with_history,
    "With a weight kernel": WeightKernel,
    "One Q for the utility, with a weight kernel": OneQ,
    "Plain returns (trace 1)": tuned(trace=1, revisions=0),
    "No revision": tuned(revisions=0),
    "Forgetting in place of revision": Forgetful,
    "No exploration": tuned(exploration=0),
    "Exploration at 2 deviations": tuned(exploration=2),
    "Uniform weights (focus 0)": tuned(focus=0),
    "Batches of 5": tuned(batch=5),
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
