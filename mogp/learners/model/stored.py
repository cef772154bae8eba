"""Store the dynamics, critics and memory as named arrays, and check them when read."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.gp.inducing import InducingPosterior
from mogp.learners.base import checked_array
from mogp.learners.model.critic import Critic
from mogp.learners.model.dynamics import Dynamics
from mogp.learners.model.memory import Transitions

Arrays = Mapping[str, np.ndarray]


def dynamics_arrays(dynamics: Dynamics) -> Arrays:
    arrays = {"centre": dynamics.centre, "spread": dynamics.spread}
    for index, gp in enumerate([*dynamics.outputs, dynamics.end, *dynamics.end_rewards]):
        arrays |= {
            f"gp{index}_points": gp.points,
            f"gp{index}_lengthscales": gp.lengthscales,
            f"gp{index}_coefficients": gp.coefficients,
            f"gp{index}_root": gp.root,
            f"gp{index}_prior": np.array([gp.offset, gp.scale]),
        }
    return arrays


def restored_dynamics(arrays: Arrays, like: Dynamics) -> Dynamics:
    width, outputs = like.states.width, len(like.outputs)
    gps = [
        _posterior(arrays, f"gp{index}", width + like.controls.width)
        for index in range(outputs + 1 + len(like.end_rewards))
    ]
    return replace(
        like,
        centre=checked_array(arrays, "centre", (width,)),
        spread=_positive(arrays, "spread", width),
        outputs=gps[:outputs],
        end=gps[outputs],
        end_rewards=gps[outputs + 1 :],
    )


def critic_arrays(name: str, critic: Critic) -> Arrays:
    units = {"centre": critic.centre, "spread": critic.spread, "scales": critic.scales}
    layers = {f"layer{depth}": layer for depth, layer in enumerate(critic.network.layers)}
    return {f"{name}_{part}": array for part, array in (units | layers).items()}


def restore_critic(arrays: Arrays, name: str, critic: Critic) -> None:
    critic.centre = checked_array(arrays, f"{name}_centre", critic.centre.shape)
    critic.spread = _positive(arrays, f"{name}_spread", len(critic.spread))
    critic.scales = _positive(arrays, f"{name}_scales", len(critic.scales))
    for depth, layer in enumerate(critic.network.layers):
        layer[:] = checked_array(arrays, f"{name}_layer{depth}", layer.shape, layer.dtype)


def restored_memory(arrays: Arrays, like: Transitions) -> Transitions:
    rows = len(checked_array(arrays, "ended", (None,), bool))
    return Transitions._make(
        checked_array(arrays, name, (rows, *column.shape[1:]), column.dtype)
        for name, column in like._asdict().items()
    )


def _posterior(arrays: Arrays, name: str, columns: int) -> InducingPosterior:
    points = checked_array(arrays, f"{name}_points", (None, columns))
    return InducingPosterior(
        points,
        _positive(arrays, f"{name}_lengthscales", columns),
        checked_array(arrays, f"{name}_coefficients", (len(points),)),
        checked_array(arrays, f"{name}_root", (len(points), len(points))),
        *checked_array(arrays, f"{name}_prior", (2,)),
    )


def _positive(arrays: Arrays, name: str, size: int) -> Floats:
    if ((array := checked_array(arrays, name, (size,))) <= 0).any():
        raise InputError(f"its array {name!r} must be positive")
    return array
