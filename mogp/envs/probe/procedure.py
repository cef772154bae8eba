"""The probe: checks that an environment can be seeded, copied and read correctly.

The same episodes are played twice in one copy, then with other seeds, and then in a new copy that
takes turns with a second. Where two rollouts that should agree do not, the innermost layer at which
they differ is the cause.
"""

import numpy as np

from mogp.core.task import Diagnosis
from mogp.envs.layers import declared
from mogp.envs.probe import signals, state
from mogp.envs.probe.generators import find_generators, report_generators
from mogp.envs.probe.rollouts import MAX_EPISODES, Probe
from mogp.envs.probe.time_limit import fit_time_limit


def examine(probe: Probe) -> Diagnosis:
    """Run every check. This updates the probe's `spec` and `adapter`."""
    generators = find_generators(probe)
    with probe.new_recorded_env() as copy:
        first, again, reseeded = (probe.rollout(copy, seed) for seed in (0, 0, MAX_EPISODES))
        signals.find_terms(probe, copy, generators.contents)
        later = state.warmed_up_rollouts(probe, copy, first, again)
    repeats = state.check_copies(probe, first, again)
    carries = state.check_resets(probe, first, again, later, repeats=repeats)
    varies = not (repeats and first.agrees(reseeded))
    may_vary = (
        generators.contents.may_draw and declared(probe.layers[0], "deterministic") is not True
    )
    may_vary |= carries or bool(probe.used_unseeded_rngs)
    report_generators(probe, generators, varies=varies, may_vary=may_vary)
    signals.check_masks(probe, first)
    signals.check_frames(probe, [first, reseeded])
    signals.check_totals(probe, first)
    fit_time_limit(probe)
    signals.check_observations(probe, np.array(first.observations + reseeded.observations))
    return Diagnosis(
        randomness="seen" if varies else "unseen" if may_vary else "none",
        faults=tuple(probe.faults),
        doubts=tuple(probe.doubts),
        notes=tuple(probe.notes),
    )
