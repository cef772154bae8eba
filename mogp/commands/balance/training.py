"""The training of one seed's policy: in segments, and only for as long as it improves.

A segment ends between two batches, where stopping does not alter the training. Its length is set in
steps and not by the clock, so a run takes the same path however often it is interrupted.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mogp.commands.balance.job_result import JobResult
from mogp.commands.balance.replicate import Replicate
from mogp.core.arrays import Floats
from mogp.core.episodes import Episodes
from mogp.core.errors import InputError
from mogp.core.files import pack_arrays, unpack_arrays
from mogp.core.policy import Actor
from mogp.core.streams import Phase
from mogp.learners.base import Learner
from mogp.learners.storage import pack_checkpoint, pack_learner, unpack_checkpoint, unpack_learner
from mogp.learners.warm_start import WarmStart

STAGES = (4, 2)  # the policy is also tested as it was after a quarter and a half of its training
LEAST_GAIN = 0.02  # of the range of utility; training ends when doubling it has gained less

_FORMAT = 1
_SEGMENT_SECONDS = 20
_MAX_OVERSHOOT = 1.4  # a snapshot this many times later or earlier cannot stand for a stage
_MONITORED_WEIGHTS = 15


class _Stop(Exception):
    """Leaves the training loop between two batches."""


class Training:
    """One segment's view of a seed's training, and of the tests that follow it."""

    def __init__(
        self,
        replicate: Replicate,
        grid: Floats,
        warm_start: WarmStart | None,
        checkpoint: bytes | None,
    ) -> None:
        self.replicate, self.grid, self._warm_start = replicate, grid, warm_start
        # A warm start's exploration cannot be stored, and so its training is never split.
        self._can_pause = replicate.keeps_policies and warm_start is None
        self.is_finished = False
        self.gain: float | None = None  # in utility since half as many steps; see `_relative_gain`
        self.tests: list[JobResult] = []
        self._snapshots: dict[int, Learner] = {}  # by how much each had trained
        self._monitored: dict[int, Floats] = {}  # likewise: mean rewards, (weights, objectives)
        self._resume_point: bytes | None = None  # the last state that a longer training shares
        self._spent = 0.0  # in this segment, in seconds by the table of costs
        self.learner, self._explore = self._new_learner()
        if checkpoint is not None:
            with suppress(InputError):  # a damaged checkpoint only costs its training
                self._restore(checkpoint)

    @property
    def seconds(self) -> float:
        """An estimate of the training so far, for the progress bar."""
        return self.replicate.training_seconds * self._used / self.replicate.budget

    @property
    def _used(self) -> int:
        return self.replicate.used(self.learner)

    def advance(self, report: Callable[[float], None]) -> bool:
        """Train to the end of this segment. Returns whether the training is finished."""
        if self.is_finished:
            return True
        replicate, learner, first_step = self.replicate, self.learner, self.learner.steps
        segment = max(round(_SEGMENT_SECONDS / replicate.costs.training_step), 1)
        boundary, widest_gap = self._used, 0

        def on_batch(_: Episodes) -> None:
            nonlocal boundary, widest_gap
            report(self.seconds)
            self._take_snapshot()
            left = replicate.budget - self._used
            # With fewer steps left than episodes in a batch, the budget may have cut the batch.
            if not learner.at_boundary or (left < learner.batch_size and not is_streaming):
                return
            boundary, widest_gap = self._used, max(widest_gap, self._used - boundary)
            self.is_finished = self._has_stopped_improving()
            pauses = self._can_pause and left and learner.steps // segment > first_step // segment
            if self._can_pause and (pauses or self.is_finished or left <= 2 * widest_gap):
                self._resume_point = pack_checkpoint(learner)
            if pauses or self.is_finished:
                raise _Stop

        is_streaming, left = learner.restart_interval is not None, replicate.budget - self._used
        try:
            if not left or self._has_stopped_improving():  # its checkpoint is from its very end
                learner.begin(replicate.seed, None)
                self.is_finished = True
                raise _Stop
            replicate.with_budget(left).train(learner, explore=self._explore, on_batch=on_batch)
        except _Stop:
            if not self.is_finished:
                return False
            learner.finish()
        if replicate.least_steps is not None and self._used not in self._monitored:
            self._measure_gain()
        self.is_finished = True
        self._spent = (learner.steps - first_step) * replicate.costs.training_step
        return True

    def has_time_to_test(self, episodes: int) -> bool:
        """Whether so many test episodes belong in this segment. If so, they count towards it."""
        costs = self.replicate.costs
        seconds = episodes * costs.episode_steps(self.replicate.task.spec) * costs.test_step
        if self._can_pause and self._spent and self._spent + seconds > 1.5 * _SEGMENT_SECONDS:
            return False
        self._spent += seconds
        return True

    def at_stage(self, stage: int) -> Learner:
        """The policy after 1 / `stage` of the finished training."""
        if stage == 1:
            return self.learner
        replicate, wanted = self.replicate, -(-self._used // stage)
        if (snapshot := self._snapshot_near(wanted)) is not None:
            learner = replicate.copy_of(snapshot)
            learner.begin(replicate.seed, None)
            learner.finish()  # so that it has learned from all the steps that it counts
            return learner
        learner, explore = self._new_learner()  # the batches were too long to stop there
        replicate.with_budget(wanted).train(learner, explore=explore)
        return learner

    def _new_learner(self) -> tuple[Learner, Actor | None]:
        learner, start = self.replicate.new_learner(), self._warm_start
        return learner, start.teach(learner, self.replicate.seed) if start else None

    def _possible_ends(self) -> list[int]:
        """Where training may end: at `least_steps`, at each doubling of that, and at the budget."""
        budget, least = self.replicate.budget, self.replicate.least_steps
        doublings = [] if least is None else [least * 2**power for power in range(32)]
        return [*(each for each in doublings if each * _MAX_OVERSHOOT < budget), budget]

    def _take_snapshot(self) -> None:
        """Copy the policy if this is the first batch past a stage of any possible end."""
        used = self._used
        for stage in (end / stage for end in self._possible_ends() for stage in STAGES):
            is_covered = any(stage <= each for each in self._snapshots)
            if not is_covered and stage <= used <= _MAX_OVERSHOOT * stage:
                kept = {at: each for at, each in self._snapshots.items() if 6 * at >= used}
                self._snapshots = kept | {used: self.replicate.copy_of(self.learner)}

    def _snapshot_near(self, amount: int) -> Learner | None:
        ratios = {max(at / amount, amount / at): each for at, each in self._snapshots.items()}
        return ratios[min(ratios)] if ratios and min(ratios) <= 1.01 * _MAX_OVERSHOOT else None

    def _has_stopped_improving(self) -> bool:
        """Measure the gain if a possible end has just been passed, and say if it is small."""
        last = max(self._monitored, default=0)
        if not any(last < end <= self._used for end in self._possible_ends()[:-1]):
            return False
        self._measure_gain()
        return self.gain is not None and self.gain < LEAST_GAIN

    def _measure_gain(self) -> None:
        """Compare the policy with itself after half as many steps, on the same episodes."""
        used, half = self._used, self._snapshot_near(max(self._used // 2, 1))
        after = self._monitor(self.learner)
        if half is None:
            self.gain = None
        else:
            known = [means for at, means in self._monitored.items() if 0.4 < at / used < 0.6]
            before = known[0] if known else self._monitor(half)
            self.gain = _relative_gain(self._monitored_grid, before, after)
        self._monitored[used] = after

    @property
    def _monitored_grid(self) -> Floats:
        return np.random.default_rng(0).permutation(self.grid)[:_MONITORED_WEIGHTS]

    def _monitor(self, learner: Learner) -> Floats:
        """Mean rewards on episodes that no test uses, so that stopping flatters no verdict."""
        episodes = self.replicate.eval_episodes
        tester = replace(self.replicate, eval_episodes=min(episodes, max(episodes // 4, 8)))
        return tester.test(learner.act, self._monitored_grid, Phase.COLLECT).totals.mean(axis=1)

    def pack(self, *, with_tests: bool = True) -> bytes | None:
        """The checkpoint. Without the tests, it serves only to carry on to a larger budget."""
        if not self._can_pause:
            return None
        parts = {f"snapshot-{at}": pack_learner(each) for at, each in self._snapshots.items()}
        if self._resume_point is not None:
            parts["learner"] = self._resume_point
        if finished := self.is_finished and with_tests:
            parts["policy"] = pack_learner(self.learner)
            parts |= {f"test-{number}": test.pack() for number, test in enumerate(self.tests)}
        # A training that ended by itself will measure its last gain again, and end there again.
        monitored = {at: means.tolist() for at, means in self._monitored.items()}
        if self.is_finished:
            monitored.pop(self._used, None)
        header = {"finished": self._budget if finished else None, "gain": self.gain}
        arrays = {name: np.frombuffer(part, np.uint8) for name, part in parts.items()}
        return pack_arrays("training", _FORMAT, header | {"monitored": monitored}, arrays)

    @property
    def _budget(self) -> list[int | None]:
        return [self.replicate.episodes, self.replicate.steps, self.replicate.least_steps]

    def _restore(self, checkpoint: bytes) -> None:
        header, arrays = unpack_arrays(checkpoint, "training", _FORMAT)
        parts, kernel = (
            {name: part.tobytes() for name, part in arrays.items()},
            self.replicate.kernel,
        )
        if is_finished := header["finished"] == self._budget:
            learner = unpack_learner(parts["policy"], kernel)
        elif "learner" in parts:
            learner = unpack_checkpoint(parts["learner"], kernel)
        else:
            return
        if self.replicate.used(learner) > self.replicate.budget:
            return
        snapshots = [unpack_learner(parts[name], kernel) for name in parts if "snapshot" in name]
        self._snapshots = {self.replicate.used(each): each for each in snapshots}
        self._monitored = {int(at): np.array(means) for at, means in header["monitored"].items()}
        self.learner, self.is_finished = learner, is_finished
        self._resume_point = parts.get("learner")
        if is_finished:
            self.tests = [JobResult.read(parts[name]) for name in parts if "test" in name]
            self.gain = header["gain"]


def _relative_gain(grid: Floats, before: Floats, after: Floats) -> float:
    """The mean gain in utility over the weights of `grid`, as a share of the range of utility.

    `before` and `after` are mean rewards, (weights, objectives). As in the check of convergence,
    the range at a weight vector is the weighted sum of the objectives' ranges.
    """
    both = np.concatenate([before, after])
    ranges = np.ptp(both, axis=0) + 1e-6 * np.abs(both).max(axis=0) + 1e-12
    return float(np.mean(((after - before) * grid).sum(axis=1) / (grid @ ranges)))
