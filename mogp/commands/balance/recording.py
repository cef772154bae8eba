"""Episodes that are stored with a run, and replayed to find out whether its task has changed.

No list of files covers all that a simulator depends on, so a run that resumes checks behaviour.
A replay repeats the stored actions from the same seeds. It needs no policy, and so it does not
depend on how a policy's arithmetic rounds.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from itertools import count
from typing import NamedTuple, Self

import numpy as np

from mogp.commands.balance.replicate import Replicate
from mogp.core.arrays import Actions, Bools, Floats, Ints, Keys, Masks
from mogp.core.episodes import Episodes
from mogp.core.policy import Actor, random_actor
from mogp.core.streams import Phase, episode_keys
from mogp.learners.loop import record

# A recording has about so many steps, or fewer where they would make resuming slow.
_STEPS, _SECONDS = 1000, 0.5
_MIN_EPISODES, _MAX_EPISODES = 3, 256
_EPISODES_IF_UNSEEDED = 32  # a statistical comparison needs more than an exact one
_BATCH = 64
_EXTRA_REPLAYS = 4  # that must all agree before a difference is put down to a change, not to chance
_FALSE_ALARM = 1e-3  # the chance of refusing an unchanged task that no seed repeats


class Recording(NamedTuple):
    """The actions of some episodes, and what happened when they were first replayed."""

    actions: Actions  # of all the episodes, end to end
    lengths: Ints  # (episodes,)
    outcomes: (
        Floats  # each episode's total rewards, length and checksum: (episodes, objectives + 2)
    )

    @classmethod
    def of(cls, replicate: Replicate, actor: Actor, grid: Floats) -> Self:
        """Record `actor` at weights from all over `grid`, in fewer episodes than its tests."""
        shuffled = np.random.default_rng(replicate.seed).permutation(grid)

        def play(episodes: int) -> list[Episodes]:
            return _play(replicate, lambda: actor, np.resize(shuffled, (episodes, grid.shape[1])))

        most = min(_MAX_EPISODES, replicate.eval_episodes * len(grid))
        length = len(play(1)[0].actions)
        affordable = int(_SECONDS / (length * replicate.costs.test_step)) + 1
        episodes = min(max(_STEPS // length, _MIN_EPISODES), affordable, most)
        while True:
            played = play(episodes)
            actions = np.concatenate([each.actions for each in played])
            lengths = np.concatenate([each.lengths for each in played])
            recording = cls(actions, lengths, _outcomes(played))
            # Store a replay's outcomes: without a seed, they differ from those of the policy.
            replayed = recording.replay(replicate)
            enough = min(_EPISODES_IF_UNSEEDED, most)
            if episodes >= enough or _agree(replayed, recording.outcomes).all():
                return recording._replace(outcomes=replayed)
            episodes = enough

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(*(arrays[f"recorded_{name}"] for name in cls._fields))

    def arrays(self) -> dict[str, np.ndarray]:
        return {f"recorded_{name}": array for name, array in self._asdict().items()}

    def replay(self, replicate: Replicate) -> Floats:
        """Today's outcomes. A random action stands in for one that is forbidden or missing."""
        starts, fallback = self.lengths.cumsum() - self.lengths, random_actor(replicate.task.spec)

        def new_actor() -> Actor:
            clock = count()

            def act(observations: Floats, masks: Masks, weights: Floats, keys: Keys) -> Actions:
                episodes, time = weights[:, 0].astype(int), next(clock)
                actions = fallback(observations, masks, weights, keys)
                rows = np.flatnonzero(time < self.lengths[episodes])
                stored = self.actions[starts[episodes[rows]] + time]
                allowed = masks[rows, stored] != 0 if masks.shape[1] else slice(None)
                actions[rows[allowed]] = stored[allowed]
                return actions

            return act

        # No weights are needed, so each row of them carries the number of its episode.
        numbers = np.arange(len(self.lengths), dtype=float)[:, None]
        return _outcomes(_play(replicate, new_actor, numbers))


def find_change(recordings: Sequence[tuple[Replicate, Recording]]) -> str | None:
    """Say how a task differs today from its recordings. None if it does not seem to."""

    def replay() -> Floats:
        return np.concatenate([recording.replay(replicate) for replicate, recording in recordings])

    stored, today = np.concatenate([each.outcomes for _, each in recordings]), replay()
    if (same := _agree(stored, today)).all():
        return None
    changed = ~same.all(axis=0)
    for _ in range(_EXTRA_REPLAYS):
        if not _agree(again := replay(), today).all():
            changed = _differ_in_distribution(stored, today, again)
            break
    if not changed.any():
        return None
    names = recordings[0][0].task.spec.objectives.names
    subjects = [*(f"the total of {name}" for name in names), "the number of steps"]
    column = int(changed.argmax())
    if column == len(subjects):
        return "the same actions now lead to other observations or action masks"
    row = np.abs(stored - today)[:, column].argmax()
    return (
        f"the same actions now have other results: in one episode, {subjects[column]} was "
        f"{stored[row, column]:z.6g} and is now {today[row, column]:z.6g}"
    )


def _play(replicate: Replicate, new_actor: Callable[[], Actor], weights: Floats) -> list[Episodes]:
    """An episode for each row of `weights`, in batches, each with its own actor."""
    keys = episode_keys(replicate.seed, Phase.SHOW, 0, len(weights))
    size = min(_BATCH, replicate.task.max_copies, len(keys))
    with closing(replicate.task.make_envs(size, replicate.seed)) as envs:
        batches = (slice(start, start + size) for start in range(0, len(keys), size))
        return [record(envs, new_actor(), weights[rows], keys[rows]) for rows in batches]


def _outcomes(batches: Sequence[Episodes]) -> Floats:
    """For each episode: its total rewards, its length, and a checksum of what was observed."""
    rows = []
    for batch in batches:
        seen = np.hstack([batch.observations, batch.masks], dtype=float)
        sums = np.add.reduceat(seen, batch.lengths.cumsum() - batch.lengths)
        checksums = sums @ np.sqrt(2 + np.arange(sums.shape[1]))  # no two columns weigh the same
        rows.append(np.column_stack([batch.totals, batch.lengths, checksums]))
    return np.concatenate(rows)


def _agree(first: Floats, second: Floats) -> Bools:
    return np.isclose(first, second, rtol=1e-6, atol=0)


def _differ_in_distribution(stored: Floats, today: Floats, again: Floats) -> Bools:
    """For each column, whether two paired tests tell the stored outcomes from today's.

    One finds a shift of the mean. The other finds that the stored outcome of an episode is further
    from today's than another of today's is, as when two actions swap their rewards. If nothing has
    changed, both differences are symmetric about 0, which is all that Wilcoxon's test assumes.
    """
    from scipy.stats import wilcoxon  # workers import this module, and never get here

    differences = np.hstack([stored - today, abs(stored - today) - abs(again - today)])
    p_values = np.array([wilcoxon(each).pvalue if each.any() else 1 for each in differences.T])
    return p_values.reshape(2, -1).min(axis=0) < _FALSE_ALARM / len(p_values)
