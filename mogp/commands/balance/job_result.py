"""What a job of `balance` stores."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mogp.commands.balance.recording import Recording
from mogp.core.arrays import Floats
from mogp.core.episodes import Outcomes
from mogp.core.files import pack_arrays, unpack_arrays
from mogp.runs.jobs import JOB_FORMAT


class JobResult(NamedTuple):
    """What a job stores: one or more tests of a policy, and what it was trained on."""

    totals: Floats  # undiscounted: (tests, weights, episodes, objectives)
    returns: Floats  # discounted means: (tests, weights, objectives)
    episodes: int = 0
    steps: int = 0
    samples: Sequence[list[str]] = ()  # the lines of one episode for each weight vector, or none
    note: str = ""  # where the training data came from, for the hybrid baseline
    capped: int = 0  # the test episodes that mogp's own limit on steps cut short
    stages: Sequence[tuple[int, int]] = ()  # the episodes and steps trained at each earlier stage
    stage_totals: Floats | None = None  # as `totals`, with a test for each stage, on fewer episodes
    stage_returns: Floats | None = None
    actions_change_state: bool = True
    inspection: dict[str, Any] | None = None  # what `Learner.inspect` gave
    policy_digest: str = ""  # a digest of the policy file that the job wrote
    last_gain: float | None = None  # the last `EarlyStopping.gain`
    recording: Recording | None = None  # episodes of that policy, to replay on resuming

    @classmethod
    def of(cls, tests: Sequence[Outcomes], **rest: Any) -> "JobResult":
        totals = np.stack([test.totals for test in tests])
        returns = np.stack([test.discounted.mean(axis=1) for test in tests])
        capped = sum(test.capped for test in tests)
        return cls(totals, returns, capped=capped, **rest)

    @classmethod
    def concatenate(cls, parts: Sequence["JobResult"], axis: int) -> "JobResult":
        """Return the first part, with the tests (`axis` 0) or the weights (1) of them all."""
        return parts[0]._replace(
            totals=np.concatenate([part.totals for part in parts], axis),
            returns=np.concatenate([part.returns for part in parts], axis),
            capped=sum(part.capped for part in parts),
        )

    @classmethod
    def read(cls, source: Path | bytes) -> "JobResult":
        header, arrays = unpack_arrays(source, "job", JOB_FORMAT)
        recording = Recording.from_arrays(arrays) if "recorded_actions" in arrays else None
        own: dict[str, Any] = {name: array for name, array in arrays.items() if name in cls._fields}
        return cls(**header | own, recording=recording)

    def pack(self) -> bytes:
        fields = self._asdict()
        if recording := fields.pop("recording"):
            fields |= recording.arrays()
        arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
        header = {name: value for name, value in fields.items() if name not in arrays}
        return pack_arrays("job", JOB_FORMAT, header, arrays)
