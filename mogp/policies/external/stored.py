"""The file of a policy that a user's trainer returned.

Only a pickle can hold an arbitrary object, and reading one runs code. So such a file is read only
by the run that wrote it, or when the user asks for that.
"""

import io
import pickle
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cloudpickle
import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from mogp.core.errors import InputError
from mogp.core.files import pack_arrays, unpack_arrays
from mogp.core.task import Task
from mogp.envs.wrappers.weight_space import WeightSpace
from mogp.policies.external.kinds import as_portable
from mogp.policies.external.stable_baselines import Predictor, is_algorithm, reduce_algorithm

KIND, FORMAT = "trainer's policy", 1
_SPACES = ("observation_space", "action_space", "single_observation_space", "single_action_space")


@dataclass(frozen=True)
class TrainedPolicy:
    """What a trainer returned, with the weights that it was trained over."""

    policy: Any  # as `evaluate` and `balance(policy=)` take it
    weight_space: WeightSpace

    @property
    def model(self) -> Any:
        """The trainer's own object."""
        return self.policy.model if isinstance(self.policy, Predictor) else self.policy

    @property
    def vec_normalize(self) -> Any:
        """The `VecNormalize` that it was trained under, with its statistics; None without one."""
        stages = self.policy.stages if isinstance(self.policy, Predictor) else ()
        return next((each.vec_normalize for each in stages if hasattr(each, "vec_normalize")), None)


def pack_trained(policy: Any, space: WeightSpace) -> bytes:
    try:
        _Pickler(file := io.BytesIO()).dump(as_portable(policy))
    except (pickle.PicklingError, TypeError, RuntimeError) as error:
        raise InputError(
            f"the trainer's policy cannot be stored ({error}). Return one that can be pickled, or "
            "train it yourself in mogp.RandomWeights and pass it as policy="
        ) from error
    header = {"weight_space": space.model_dump(mode="json")}
    return pack_arrays(KIND, FORMAT, header, {"pickle": np.frombuffer(file.getvalue(), np.uint8)})


def unpack_trained(source: Path | bytes) -> TrainedPolicy:
    header, arrays = unpack_arrays(source, KIND, FORMAT)
    space = WeightSpace.checked(header.get("weight_space"), "the policy's weights")
    return TrainedPolicy(pickle.loads(arrays["pickle"].tobytes()), space)


class _Pickler(cloudpickle.Pickler):
    """Leaves out the environments that a policy refers to, whose arguments may hold keys."""

    def reducer_override(self, value: Any) -> Any:
        if is_algorithm(value):
            return reduce_algorithm(value)
        if isinstance(value, gymnasium.Env | gymnasium.vector.VectorEnv):
            kept = {name: getattr(value, name) for name in _SPACES if hasattr(value, name)}
            return SimpleNamespace, (), kept
        if isinstance(value, EnvSpec) or Task in type(value).__mro__:
            return SimpleNamespace, ()
        return super().reducer_override(value)
