"""State that copies share, and state that outlives a reset."""

from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from itertools import islice

from gymnasium import ObservationWrapper, RewardWrapper

from mogp.core.errors import InputError
from mogp.envs.probe.playing import EPISODES, Probe
from mogp.envs.probe.traces import Trace, Watched

_WARM_UP_STEPS, _LATER_PLAYS = 1000, 4


def check_copies(probe: Probe, first: Trace, again: Trace) -> bool:
    """Returns whether a new copy repeats the first."""
    shares = not _independent(probe, first)
    repeats = (not shares and first.agrees(again)) or first.agrees(probe.fresh_play(0))
    if not repeats:
        probe.notes.append(
            "Two copies differ even with the same seed and actions, so runs will not repeat, "
            "and weights are not compared on the same episodes. Draw from self.np_random."
        )
    elif shares and probe.handling.side_by_side:
        _one_at_a_time(probe)
    return repeats


def _independent(probe: Probe, alone: Trace) -> bool:
    """Whether a copy plays as it does alone while another takes turns with it."""
    with ExitStack() as stack:
        copy = stack.enter_context(probe.copy())
        try:
            other = stack.enter_context(probe.copy())
        except Exception:  # one copy could be made, so this one wants what the first holds
            _one_at_a_time(probe)
            return False
        if other.env.unwrapped is copy.env.unwrapped:
            raise InputError("the function must make a new environment each time it is called")
        return alone.agrees(probe.play(copy, 0, between=partial(next, other.forever())))


def _one_at_a_time(probe: Probe) -> None:
    probe.handle(side_by_side=False)
    probe.notes.append(
        "Copies of the environment are not independent: they share a simulator or other "
        "state. Episodes therefore run one at a time, in one process, which is slower. If each "
        "process has a simulator of its own, --jobs runs more of them."
    )


def later_plays(probe: Probe, copy: Watched, first: Trace, again: Trace) -> dict[int, Trace]:
    """Where a wrapper holds state that has had no effect yet, plays by a well-used copy.

    A normaliser may wait for enough samples, and a running maximum may be met at the first step.
    """
    if not (first.agrees(again) and _stateful(probe, first, again)):
        return {}
    list(islice(copy.forever(), _WARM_UP_STEPS))
    return {choices: probe.play(copy, 0, choices) for choices in range(1, _LATER_PLAYS + 1)}


def _stateful(probe: Probe, first: Trace, again: Trace) -> list[int]:
    """The wrappers that may change what a learner sees, and whose numbers outlive a reset."""
    return [
        depth
        for depth, numbers in first.held.items()
        if numbers != again.held[depth]
        and (
            isinstance(probe.layers[depth], RewardWrapper | ObservationWrapper)
            or first.changed_by(depth)
        )
    ]


def check_resets(
    probe: Probe, first: Trace, again: Trace, later: Mapping[int, Trace], *, repeats: bool
) -> bool:
    """Returns whether state outlives a reset. Each test copy starts afresh, unlike training's."""
    pairs = ((probe.fresh_play(0, choices), used) for choices, used in later.items())
    new, used = next((pair for pair in pairs if not pair[0].agrees(pair[1])), (first, again))
    if new.agrees(used):
        return False
    depths = range(len(probe.layers))
    cause = max((depth for depth in depths if not new.agrees_at(depth, used)), default=depths[-1])
    stateful = _stateful(probe, first, again)
    if cause != depths[-1] and (repeats or cause in stateful):
        probe.faults.append(_keeps_state(probe.name(cause)))
    elif suspects := [depth for depth in stateful if first.changed_by(depth)]:
        # The environment's own differences hide the wrapper's, but Gymnasium's say what they do.
        updates = [getattr(probe.layers[depth], "update_running_mean", None) for depth in suspects]
        if True in updates:
            probe.faults.append(_keeps_state(probe.name(suspects[updates.index(True)])))
        elif None in updates:
            probe.doubts.append(_keeps_state(probe.name(suspects[updates.index(None)])))
    elif repeats:
        _blame_environment(probe, first, again)
    else:
        return False
    probe.own_rewards = False
    return True


def _keeps_state(wrapper: str) -> str:
    return (
        f"The wrapper {wrapper} keeps state from one episode to the next, as a running "
        "normaliser does. That state restarts in each test copy, so the totals are on no "
        "fixed scale. Remove the wrapper or freeze it: mogp needs no normalising."
    )


def _blame_environment(probe: Probe, first: Trace, again: Trace) -> None:
    other = probe.fresh_play(EPISODES)
    # Is what changed the second time the same in a new copy with other seeds?
    if first.agrees(other) or (first.pays_as(other) and not first.pays_as(again)):
        probe.handle(side_by_side=False)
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
