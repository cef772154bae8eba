"""Whether `reset(seed=)` reaches every random generator that an environment uses."""

from typing import NamedTuple

from mogp.envs.contents import Contents, global_generators, reseed, states
from mogp.envs.layers import layers
from mogp.envs.probe.rollouts import Probe


class Generators(NamedTuple):
    """The random generators that an environment uses, by their names in `Contents`."""

    contents: Contents
    seeded_when_made: set[str]  # the global ones that the constructor seeds or draws from
    seeded_by_reset: set[str]
    pinned: list[str]  # those that `reset` seeds with a constant


def find_generators(probe: Probe) -> Generators:
    """Find the generators that `reset(seed=)` does not seed, so that the adapter seeds them.

    Each generator is put in two different states before a reset with one seed. If it differs
    afterwards, the reset did not seed it.
    """
    reseed(global_generators().values(), 1)
    untouched = states(global_generators())
    with probe.make_env() as env:
        probe.layers, made = layers(env), states(global_generators())
        env.reset(seed=0)
        contents = Contents(env)
        after, found = [], contents.generators | global_generators()
        for disturbance, seed in ((1, 0), (2, 0), (3, 1)):
            reseed(found.values(), disturbance)
            env.reset(seed=seed)
            found = Contents(env).generators | global_generators()
            after.append(states(found))
    unseeded = [name for name in found if after[0].get(name) != after[1].get(name)]
    # The process's generators are shared however they are seeded.
    probe.update_adapter(unseeded=tuple(dict.fromkeys([*unseeded, *untouched])))
    return Generators(
        contents,
        {name for name in untouched if made[name] != untouched[name]},
        found.keys() - unseeded,
        [name for name in found if after[0].get(name) == after[1].get(name) == after[2][name]],
    )


def report_generators(probe: Probe, found: Generators, *, varies: bool, may_vary: bool) -> None:
    """Stop seeding the generators that are never used, and report the others."""
    unseeded = probe.adapter.unseeded
    # Any other might yet be drawn from, in some corner that the probe did not reach.
    of_spaces = [name for name in unseeded if name.endswith("space._np_random")]
    idle = {*global_generators(), *of_spaces} - probe.used_unseeded_rngs - found.seeded_when_made
    probe.update_adapter(unseeded=tuple(name for name in unseeded if name not in idle))
    if drawn := sorted(probe.used_unseeded_rngs - found.seeded_by_reset):
        probe.notes.append(
            f"The environment draws from a generator that reset(seed=) does not seed "
            f"({', '.join(drawn)}), so copies could all repeat one draw. mogp seeds it for "
            "each episode; elsewhere, draw from self.np_random."
        )
    if found.pinned and may_vary:
        (probe.doubts if varies else probe.faults).append(
            f"reset seeds a generator ({found.pinned[0]}) the same way whatever seed it is given, "
            "so every test episode repeats one draw from it, and intervals are too narrow. Seed "
            "it from reset's own seed, as super().reset(seed=seed) does."
        )
