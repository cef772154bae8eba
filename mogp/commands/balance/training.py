"""Train one seed's policy over random weights, in segments with a checkpoint after each.

A segment ends between two batches, where stopping and resuming does not alter the training. So a
run gives the same policy however often it is interrupted, or if it reaches its budget in two goes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from mogp.commands.balance.checkpoints import SEGMENT_SECONDS
from mogp.commands.balance.early_stopping import EarlyStopping
from mogp.commands.balance.replicate import Replicate
from mogp.commands.balance.snapshots import Snapshots
from mogp.core.arrays import Floats
from mogp.core.episodes import Episodes
from mogp.core.policy import Actor
from mogp.learners.base import Learner
from mogp.learners.storage import pack_checkpoint, pack_learner, unpack_checkpoint, unpack_learner
from mogp.learners.warm_start import WarmStart


class _Stop(Exception):
    """Leaves the training loop between two batches."""


class Training:
    """One seed's training, restored from the `header` and `files` that `state` last returned."""

    def __init__(
        self,
        replicate: Replicate,
        grid: Floats,
        warm_start: WarmStart | None,
        header: dict[str, Any],
        files: dict[str, bytes],
    ) -> None:
        self._replicate, self._warm_start = replicate, warm_start
        # A warm start's exploration policy cannot be stored, so its training is never split.
        self.can_pause = replicate.makes_checkpoints and warm_start is None
        self.is_finished = header.get("finished") == self._budget_key
        self.learner, self._explore = self._new_learner()
        if stored := self._stored_learner(files):
            self.learner = stored
        else:
            header, files = {}, {}
        # The learner at the last point that a training with a larger budget also passes through.
        self._resume_point = files.get("learner")
        snapshots = [content for name, content in files.items() if name.startswith("snapshot")]
        self._snapshots = Snapshots(
            replicate, [unpack_learner(each, replicate.kernel) for each in snapshots]
        )
        scores = {int(steps): np.array(score) for steps, score in header.get("scores", {}).items()}
        self.stopping = EarlyStopping(replicate, grid, self._snapshots, scores)
        self.stopping.gain = header.get("gain") if self.is_finished else None
        self._first_step = self.learner.steps
        self._last_boundary, self._longest_gap = self._trained, 0

    @property
    def seconds_done(self) -> float:
        """An estimate of all the training so far, for the progress bar."""
        return self._replicate.training_seconds * self._trained / self._replicate.budget

    @property
    def segment_seconds(self) -> float:
        """The training in this segment, by the table of costs."""
        return (self.learner.steps - self._first_step) * self._replicate.costs.training_step

    def train_segment(self, report: Callable[[float], None]) -> None:
        """Train until the segment ends, or until `is_finished`."""

        def after_batch(_: Episodes) -> None:
            report(self.seconds_done)
            self._after_batch()

        replicate, learner = self._replicate, self.learner
        if not self._remaining or self.stopping.should_stop(learner):  # it was stored at its end
            learner.begin(replicate.seed, None)
            learner.finish()
        else:
            try:
                rest = replicate.with_budget(self._remaining)
                rest.train(learner, explore=self._explore, on_batch=after_batch)
            except _Stop:
                if not self.is_finished:
                    return
                learner.finish()
        self.is_finished = True
        if replicate.min_steps is not None and learner.steps not in self.stopping.scores:
            self.stopping.validate(learner)  # to tell whether the budget ran out too soon

    def _after_batch(self) -> None:
        """Take any snapshot that is due, and leave the loop if the segment or training is over."""
        learner = self.learner
        self._snapshots.take_if_due(learner)
        # With fewer steps left than a batch has episodes, the budget may have cut this batch short.
        may_be_cut = learner.restart_interval is None and self._remaining < learner.batch_size
        if may_be_cut or not learner.at_boundary:
            return
        self._longest_gap = max(self._longest_gap, self._trained - self._last_boundary)
        self._last_boundary = self._trained
        self.is_finished = self.stopping.should_stop(learner)

        segment_steps = max(round(SEGMENT_SECONDS / self._replicate.costs.training_step), 1)
        in_next_segment = learner.steps // segment_steps > self._first_step // segment_steps
        stops = self.is_finished or (self.can_pause and in_next_segment and self._remaining > 0)
        # Near the end, save each boundary: a run with a larger budget resumes from the last one.
        may_be_last_boundary = self._remaining <= 2 * self._longest_gap
        if self.can_pause and (stops or may_be_last_boundary):
            self._resume_point = pack_checkpoint(learner)
        if stops:
            raise _Stop

    def policy_at(self, stage: int) -> Learner:
        """Return the policy after 1 / `stage` of the training: 1 is the end, 4 a quarter."""
        if stage == 1:
            return self.learner
        amount = -(-self._trained // stage)
        if (snapshot := self._snapshots.nearest(amount)) is None:  # the batches were too long
            learner, explore = self._new_learner()
            self._replicate.with_budget(amount).train(learner, explore=explore)
            return learner
        learner = self._replicate.copy_of(snapshot)
        learner.begin(self._replicate.seed, None)
        learner.finish()  # so that it has learned from all the steps that it counts
        return learner

    def state(self, *, with_policy: bool) -> tuple[dict[str, Any], dict[str, bytes]]:
        """Return a checkpoint's header and files. `with_policy` adds the finished policy."""
        snapshots = self._snapshots.by_amount.items()
        files = {f"snapshot-{amount}": pack_learner(each) for amount, each in snapshots}
        if self._resume_point is not None:
            files["learner"] = self._resume_point
        scores = {steps: score.tolist() for steps, score in self.stopping.scores.items()}
        if self.is_finished:  # if it is resumed, it validates again, and stops at the same place
            scores.pop(self.learner.steps, None)
        if not with_policy:
            return {"scores": scores}, files
        header = {"scores": scores, "finished": self._budget_key, "gain": self.stopping.gain}
        return header, files | {"policy": pack_learner(self.learner)}

    @property
    def _trained(self) -> int:
        return self._replicate.amount_trained(self.learner)

    @property
    def _remaining(self) -> int:
        return self._replicate.budget - self._trained

    @property
    def _budget_key(self) -> list[int | None]:
        return [self._replicate.episodes, self._replicate.steps, self._replicate.min_steps]

    def _new_learner(self) -> tuple[Learner, Actor | None]:
        """Return an untrained learner, and the warm start's exploration policy if there is one."""
        learner, start = self._replicate.new_learner(), self._warm_start
        return learner, start.teach(learner, self._replicate.seed) if start else None

    def _stored_learner(self, files: dict[str, bytes]) -> Learner | None:
        replicate = self._replicate
        if self.is_finished:
            return unpack_learner(files["policy"], replicate.kernel)
        if "learner" not in files:
            return None
        learner = unpack_checkpoint(files["learner"], replicate.kernel)
        return learner if replicate.amount_trained(learner) <= replicate.budget else None
