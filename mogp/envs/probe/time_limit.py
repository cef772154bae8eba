"""Choose a time limit for an environment that states none."""

from dataclasses import replace
from itertools import islice

from mogp.envs.probe.rollouts import Probe

_EPISODES, _STEPS = 3, 20_000  # the most to play in search of an episode's natural end


def fit_time_limit(probe: Probe) -> None:
    """Raise the default limit if episodes of random actions end by themselves after it.

    Many environments count their own steps, such as the 1,440 minutes of a day.
    """
    if not probe.adapter.default_limit:
        return
    longest, left = 0, _STEPS
    without_limit = replace(probe, adapter=replace(probe.adapter, max_steps=_STEPS + 1))
    with without_limit.new_recorded_env() as copy:
        for seed in range(_EPISODES):
            steps = sum(1 for _ in islice(copy.episode(seed, seed), left + 1)) - 1
            if copy.batch.running:
                break
            longest, left = max(longest, steps), left - steps
    if longest <= (limit := probe.adapter.max_steps):
        return
    while limit < 1.5 * longest:  # doubling leaves room for longer episodes, and is repeatable
        limit *= 2
    probe.update_adapter(max_steps=limit)
    details = probe.spec.details | {"max_steps": limit}
    probe.spec = probe.spec.model_copy(update={"details": details})
