"""State that copies share, and state that outlives a reset."""

from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from itertools import islice

from gymnasium import ObservationWrapper, RewardWrapper

from mogp.core.errors import InputError
from mogp.envs.probe.rollouts import MAX_EPISODES, Probe
from mogp.envs.probe.traces import RecordedEnv, Trace

_WARM_UP_STEPS, _WARMED_UP_ROLLOUTS = 1000, 4


def check_copies(probe: Probe, first: Trace, again: Trace) -> bool:
    """Check that copies are independent. Return True if a new copy repeats the first rollout."""
    shares = not _independent(probe, first)
    repeats = (not shares and first.agrees(again)) or first.agrees(probe.rollout_in_new_env(0))
    if not repeats:
        probe.notes.append(
            "Two copies differ even with the same seed and actions, so runs will not repeat, "
            "and weights are not compared on the same episodes. Draw from self.np_random."
        )
    elif shares and probe.adapter.side_by_side:
        _one_at_a_time(probe)
    return repeats


def _independent(probe: Probe, alone: Trace) -> bool:
    """Whether a copy's rollout stays the same while another copy steps in between."""
    with ExitStack() as stack:
        copy = stack.enter_context(probe.new_recorded_env())
        try:
            other = stack.enter_context(probe.new_recorded_env())
        except Exception:  # one copy could be made, so this one wants what the first holds
            _one_at_a_time(probe)
            return False
        if other.env.unwrapped is copy.env.unwrapped:
            raise InputError("the function must make a new environment each time it is called")
        return alone.agrees(
            probe.rollout(copy, 0, between_steps=partial(next, other.endless_steps()))
        )


def _one_at_a_time(probe: Probe) -> None:
    probe.update_adapter(side_by_side=False)
    probe.notes.append(
        "Copies of the environment are not independent: they share a simulator or other "
        "state. Episodes therefore run one at a time, in one process, which is slower. If each "
        "process has a simulator of its own, --jobs runs more of them."
    )


def warmed_up_rollouts(
    probe: Probe, copy: RecordedEnv, first: Trace, again: Trace
) -> dict[int, Trace]:
    """Rollouts after many steps, if a wrapper has state that has had no effect yet.

    A normaliser may wait for enough samples, and a running maximum may be met at the first step.
    """
    if not (first.agrees(again) and _stateful_wrappers(probe, first, again)):
        return {}
    list(islice(copy.endless_steps(), _WARM_UP_STEPS))
    return {
        action_seed: probe.rollout(copy, 0, action_seed)
        for action_seed in range(1, _WARMED_UP_ROLLOUTS + 1)
    }


def _stateful_wrappers(probe: Probe, first: Trace, again: Trace) -> list[int]:
    """The wrappers that keep state across resets, and may change rewards or observations."""
    return [
        depth
        for depth, numbers in first.wrapper_state.items()
        if numbers != again.wrapper_state[depth]
        and (
            isinstance(probe.layers[depth], RewardWrapper | ObservationWrapper)
            or first.changed_by(depth)
        )
    ]


def check_resets(
    probe: Probe, first: Trace, again: Trace, later: Mapping[int, Trace], *, repeats: bool
) -> bool:
    """Return True if the environment or a wrapper keeps state across `reset`.

    Evaluation creates new environments, so that state makes it differ from training.
    """
    pairs = (
        (probe.rollout_in_new_env(0, action_seed), used) for action_seed, used in later.items()
    )
    new, used = next((pair for pair in pairs if not pair[0].agrees(pair[1])), (first, again))
    if new.agrees(used):
        return False
    if not _report_stateful_wrapper(probe, first, again, (new, used), repeats=repeats):
        if not repeats:
            return False
        _report_stateful_environment(probe, first, again)
    probe.rewards_unchanged = False
    return True


def _report_stateful_wrapper(
    probe: Probe, first: Trace, again: Trace, differing: tuple[Trace, Trace], *, repeats: bool
) -> bool:
    """Return True if a wrapper's state explains why two rollouts differ, and report it."""
    (new, used), depths = differing, range(len(probe.layers))
    cause = max((depth for depth in depths if not new.agrees_at(depth, used)), default=depths[-1])
    stateful = _stateful_wrappers(probe, first, again)
    if cause != depths[-1] and (repeats or cause in stateful):
        probe.faults.append(_keeps_state(probe.layer_name(cause)))
        return True
    # The environment's own randomness hides a wrapper's effect, but Gymnasium's normalisers say
    # whether they are still updating.
    suspects = [depth for depth in stateful if first.changed_by(depth)]
    updates = [getattr(probe.layers[depth], "update_running_mean", None) for depth in suspects]
    if True in updates:
        probe.faults.append(_keeps_state(probe.layer_name(suspects[updates.index(True)])))
    elif None in updates:
        probe.doubts.append(_keeps_state(probe.layer_name(suspects[updates.index(None)])))
    return bool(suspects)


def _keeps_state(wrapper: str) -> str:
    return (
        f"The wrapper {wrapper} keeps state from one episode to the next, as a running "
        "normaliser does. That state restarts in each test copy, so the totals are on no "
        "fixed scale. Remove the wrapper or freeze it: mogp needs no normalising."
    )


def _report_stateful_environment(probe: Probe, first: Trace, again: Trace) -> None:
    """Report state in the environment itself: a fault if it takes the place of the seed."""
    other = probe.rollout_in_new_env(MAX_EPISODES)
    # Is what changed the second time the same in a new copy with other seeds?
    if first.agrees(other) or (first.same_rewards(other) and not first.same_rewards(again)):
        probe.update_adapter(side_by_side=False)
        probe.faults.append(
            "An episode depends on how many came before it, and not on its seed, as with a "
            "generator seeded in the constructor or a running normaliser. Episodes run one at "
            "a time, but every test still repeats the same ones. Make reset start afresh, and "
            "draw from self.np_random."
        )
    else:
        probe.doubts.append(
            "The same seed and actions gave another episode the second time, so some state, "
            "such as a running normaliser's, outlives reset. It restarts in each test copy, "
            "so tests may not be like training. Make reset start afresh."
        )
