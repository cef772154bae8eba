"""Whether rewards, masks and observations reach a learner as the environment means them."""

import itertools
from collections.abc import Sequence

import numpy as np
from gymnasium import ActionWrapper

from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.envs.contents import Contents
from mogp.envs.masks import MaskSource, place_name, unmapped_mask
from mogp.envs.observations import merged_columns, widened
from mogp.envs.probe.rollouts import Probe
from mogp.envs.probe.traces import RecordedEnv, Trace, close_to

_SEARCH_STEPS = 3000  # for a key of the reward that may be misspelt


def find_terms(probe: Probe, copy: RecordedEnv, contents: Contents) -> None:
    """Refuse a misspelt objective: one that no step reports and the environment's code lacks."""
    reader, turns = copy.batch.read_reward, copy.endless_steps()
    unknown = [name for name in reader.unseen if not contents.mentions(name)]
    for step in itertools.count():
        if not (unknown := [name for name in unknown if name in reader.unseen]):
            break
        if step > _SEARCH_STEPS + probe.adapter.max_steps * (not copy.finished):
            raise reader.misspelt(unknown[0])
        next(turns)
    for name in reader.unseen:
        absent = f"No step of a short trial reported {name!r}"
        if (other := reader.lookalike(name)) is not None:
            probe.doubts.append(
                f"{absent}, so it counts as 0, but steps did report {other}. If that is the term, "
                "report it in info under the objective's name; if not, report the objective as 0 "
                "where it does not apply."
            )
        else:
            probe.notes.append(
                f"{absent}; the keys seen were {reader.seen}. It counts as 0 wherever it is absent."
            )


def check_masks(probe: Probe, trace: Trace) -> None:
    """Refuse a wrapper that is seen to change actions on their way to the mask's layer."""
    depth, _, converters, place = (trace.masked and probe.adapter.mask) or MaskSource()
    if place:
        probe.notes.append(
            f"mogp takes {place_name(place)} for the legal actions. If it is something else, "
            "rename it."
        )
    if converters:
        probe.notes.append(
            f"The action mask is for the actions inside {probe.layer_name(converters[0])}, so mogp "
            "converts it. A saved policy cannot: give it a mask of the wrapper's own actions."
        )
    plain = [at for at in range(depth) if not isinstance(probe.layers[at], ActionWrapper)]
    for call, at in itertools.product(trace.calls, plain):
        if call[at] and call[at + 1] and not close_to(call[at][0].action, call[at + 1][0].action):
            raise InputError(unmapped_mask(probe.layer_name(at)))


def check_frames(probe: Probe, traces: Sequence[Trace]) -> None:
    """Detect frame skipping that loses reward terms, and have the adapter add them up."""
    steps = [call for trace in traces for call in trace.calls if len(call[0][0].action)]
    probe.rewards_unchanged &= all(
        len(call[-1]) == 1 and close_to(call[0][0].reward, call[-1][0].reward) for call in steps
    )
    counts = np.array([[len(frames) for frames in call] for call in steps])
    if not len(skipping := np.flatnonzero((np.diff(counts) > 0).any(axis=0))):
        return
    depth = int(skipping[-1]) + 1
    # One that steps `unwrapped` passes by the wrappers in between.
    name = probe.layer_name(np.flatnonzero(counts[:, :depth].any(axis=0))[-1])
    steps = [call for call in steps if call[depth]]
    if not all(len(frame.reward) for call in steps for frame in call[depth]):
        return  # the objectives are made further out
    reported = np.array([call[0][0].reward for call in steps])
    last = np.array([call[depth][-1].reward for call in steps])
    lost = np.isclose(reported, last).all(axis=0) & (steps[0][0][0].scalar is not None)
    if lost.any():
        probe.update_adapter(frames=(depth, tuple(lost.tolist())))
        probe.notes.append(
            f"{name} skips frames, and info holds the reward terms of the last one only. mogp "
            "adds up those of every frame."
        )
    totals = np.array([np.sum([frame.reward for frame in call[depth]], 0) for call in steps])
    if (~np.isclose(reported, totals).all(axis=0) & last.any(axis=0) & ~lost).any():
        probe.doubts.append(
            f"{name} skips frames, and a step's objectives are not the sums over its frames. "
            "Unless that is meant, add them up in the wrapper."
        )


def check_totals(probe: Probe, trace: Trace) -> None:
    """Detect terms in `info` that are running totals: the reward is linear in their changes."""
    rows = []
    before: Floats = np.zeros(0)
    for frame in (call[0][0] for call in trace.calls):
        if not len(frame.action):
            before = np.zeros(len(probe.spec.objectives))
        elif frame.scalar is not None:
            rows.append((frame.scalar, frame.reward, frame.reward - before))
            before = frame.reward
    if len(rows) < 3 * (len(probe.spec.objectives) + 1):  # so few would fit anything
        return
    rewards, terms, changes = map(np.array, zip(*rows, strict=True))
    if _is_linear_in(changes, rewards) and not _is_linear_in(terms, rewards):
        probe.doubts.append(
            "The reward follows the changes in the objectives' keys of info, so they may be totals "
            "so far, which mogp would add up again at every step. Report each step's own share."
        )


def _is_linear_in(terms: Floats, rewards: Floats) -> bool:
    columns = np.column_stack([terms, np.ones(len(terms))])
    if not (np.isfinite(columns).all() and np.isfinite(rewards).all()):
        return False
    fitted = columns @ np.linalg.lstsq(columns, rewards, rcond=None)[0]
    return np.allclose(fitted, rewards, rtol=0, atol=1e-5 * np.abs(rewards).max())


def check_observations(probe: Probe, seen: Floats) -> None:
    """Note observations that leave their space, and widen columns too fine for float32."""
    entries = probe.spec.observation
    low, high = np.array([(entry.low, entry.high) for entry in entries], float).T  # NaN if none
    slack = np.nan_to_num(1e-6 * (high - low))
    outside = ((seen < low - slack) | (seen > high + slack)).any(axis=0)
    fractions = (seen % 1 != 0).any(axis=0) & [entry.kind != "real" for entry in entries]
    for columns, how in (
        (outside, "leaves the bounds of its space"),
        (fractions, "holds fractions, and its space has whole numbers"),
    ):
        if columns.any():
            probe.notes.append(
                f"Column {columns.argmax()} of the observation {how}. The paper and kernel "
                "learners cannot tell such values apart, so correct the space."
            )
    if wide := merged_columns(seen):
        probe.spec = widened(probe.spec, wide)
        probe.notes.append(
            f"Column {wide[0]} of the observation needs more than single precision, so its "
            "remainder goes into further columns. Smaller numbers would be learned better."
        )
