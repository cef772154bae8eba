"""The work of one job: train a policy, test it, and return the files to store.

Workers import this module, so it leaves out the statistics and the reports.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.episodes import Outcomes
from mogp.core.files import pack_arrays, unpack_arrays
from mogp.core.policy import Actor
from mogp.core.streams import Phase
from mogp.core.task import Task
from mogp.dialogue.task import DialogueTask
from mogp.learners.base import Learner
from mogp.learners.loop import evaluate, train
from mogp.learners.scaled_task import scaled_task
from mogp.learners.storage import pack_learner, unpack_learner
from mogp.learners.warm_start import WarmStart
from mogp.runs.jobs import JOB_FORMAT, Files

RETRAINING_BATCHES = 10
_PILOT_EPISODES = 30


class Findings(NamedTuple):
    """A job's tests, each of one or more weight vectors, and the training behind them."""

    totals: Floats  # (tests, weights, episodes, objectives)
    returns: Floats  # (tests, weights, objectives)
    episodes: int
    steps: int
    samples: list[list[str]]  # the lines of one dialogue for each weight vector, or none
    note: str  # on where the training came from, if that needs saying

    @classmethod
    def read(cls, path: Path) -> "Findings":
        header, arrays = unpack_arrays(path, "job", JOB_FORMAT)
        return cls(arrays["totals"], arrays["returns"], **header)


@dataclass(frozen=True)
class Trial:
    """One seed of a run. Every policy of that seed meets the same users."""

    task: Task
    new_learner: Callable[[], Learner]
    gamma: float
    seed: int
    episodes: int | None  # the multi-objective policy's budget; one of these two is None
    steps: int | None
    eval_episodes: int
    keeps_policies: bool = True
    shows_dialogues: bool = False

    def share(self, numerator: int, denominator: int) -> "Trial":
        """The same trial with a share of its training budget, rounded up."""
        episodes, steps = (
            budget and -(-budget * numerator // denominator)
            for budget in (self.episodes, self.steps)
        )
        return replace(self, episodes=episodes, steps=steps)

    @property
    def single_share(self) -> "Trial":
        """In the paper, 1,000 dialogues for each weight against 3,000 for all."""
        return self.share(1, 3)

    @property
    def batch_share(self) -> "Trial":
        """In the paper, retraining has 4,000 dialogues in all against the sweep's 3,000."""
        return self.share(4, 3 * RETRAINING_BATCHES)

    def train(
        self, learner: Learner, weights: Floats | None = None, explore: Actor | None = None
    ) -> None:
        train(
            self.task,
            learner,
            seed=self.seed,
            episodes=self.episodes,
            steps=self.steps,
            weights=weights,
            explore=explore,
        )

    def test(self, actor: Actor, grid: Floats, phase: Phase = Phase.TEST) -> Outcomes:
        episodes, gamma = self.eval_episodes, self.gamma
        return evaluate(
            self.task, actor, grid, seed=self.seed, episodes=episodes, gamma=gamma, phase=phase
        )


def sweep(trial: Trial, grid: Floats, warm_start: WarmStart | None) -> Files:
    """Train one policy over random weights, and test it at each weight vector."""
    learner = trial.new_learner()
    trial.train(learner, explore=warm_start.teach(learner, trial.seed) if warm_start else None)
    policy = pack_learner(learner) if trial.keeps_policies else None
    return Files(_sweep_findings(trial, learner, grid), policy)


def sweep_again(trial: Trial, grid: Floats, policy: bytes, kernel: Any) -> Files:
    """Test a stored policy at more weights."""
    return Files(_sweep_findings(trial, unpack_learner(policy, kernel), grid))


def single(trial: Trial, weights: Floats) -> Files:
    """Train and test a policy for one weight vector."""
    learner = trial.new_learner()
    trial.single_share.train(learner, weights)
    return Files(_pack([trial.test(learner.act, weights[None])], learner.episodes, learner.steps))


def handcrafted(trial: Trial, grid: Floats) -> Files:
    """It ignores the weights, so one test serves them all."""
    assert isinstance(trial.task, DialogueTask)
    once = trial.test(trial.task.handcrafted, grid[:1])
    repeated = Outcomes(once.totals.repeat(len(grid), 0), once.discounted.repeat(len(grid), 0))
    return Files(_pack([repeated], 0, 0))


def hybrid(trial: Trial, grid: Floats) -> Files:
    """Log as much experience as the sweep trains on, learn from the log alone, and test."""
    from mogp.sources.logs.hybrid.baseline import MIN_EPISODES, fit_actor
    from mogp.sources.logs.logging_policies import collect_episodes

    collect = partial(collect_episodes, trial.task, seed=trial.seed, gamma=trial.gamma)
    count = trial.episodes or 0
    if trial.steps is not None:  # logs come in whole episodes, so a pilot says how many
        pilot = collect(episodes=_PILOT_EPISODES)
        count = round(trial.steps / pilot.episodes.lengths.mean())
    log = collect(episodes=max(count, MIN_EPISODES))
    tests = [trial.test(fit_actor(log, seed=trial.seed, gamma=trial.gamma), grid)]
    return Files(_pack(tests, len(log.episodes), len(log.episodes.actions), note=log.policies))


def retrain(trial: Trial, weights: Floats, factor: float) -> Files:
    """Train for one weight vector on rewards times `factor`, with a test after each batch."""
    learner, tests = trial.new_learner(), []
    batch = replace(trial.batch_share, task=scaled_task(trial.task, factor))
    for _ in range(RETRAINING_BATCHES):
        batch.train(learner, weights)
        tests.append(trial.test(learner.act, weights[None]))
    policy = pack_learner(learner, weights, factor) if trial.keeps_policies else None
    return Files(_pack(tests, learner.episodes, learner.steps), policy)


def rehearse(trial: Trial, grid: Floats, with_hybrid: bool) -> None:
    """Run a tiny sweep. That compiles what workers will need, and finds a broken task early."""
    tiny = replace(trial, episodes=2, steps=None, eval_episodes=2, keeps_policies=False)
    sweep(tiny, grid[:2], None)
    if with_hybrid:
        hybrid(tiny, grid[:2])


def _sweep_findings(trial: Trial, learner: Learner, grid: Floats) -> bytes:
    # Testing every weight afresh lets any later rule confirm its choice from the files alone.
    tests = [trial.test(learner.act, grid, phase) for phase in (Phase.TEST, Phase.CONFIRM)]
    samples = []
    if trial.shows_dialogues and isinstance(trial.task, DialogueTask):
        transcripts = trial.task.transcripts(learner.act, grid, seed=trial.seed)
        samples = [str(transcript).split("\n") for transcript in transcripts]
    return _pack(tests, learner.episodes, learner.steps, samples)


def _pack(
    tests: Sequence[Outcomes],
    episodes: int,
    steps: int,
    samples: Sequence[list[str]] = (),
    note: str = "",
) -> bytes:
    arrays = {
        "totals": np.stack([test.totals for test in tests]),
        "returns": np.stack([test.discounted.mean(axis=1) for test in tests]),
    }
    header = {"episodes": episodes, "steps": steps, "samples": samples, "note": note}
    return pack_arrays("job", JOB_FORMAT, header, arrays)
