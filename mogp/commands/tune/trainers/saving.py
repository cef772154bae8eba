"""Saves a trained policy in its own library's format, so that the best one outlives the search."""

import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

POLICY_FILES = ("policy.npz", "policy.zip", "vec_normalize.pkl")


def saved_files(policy: Any) -> dict[str, bytes]:
    """The files of one of mogp's policies or a Stable-Baselines3 model. Others give none."""
    if policy is None:
        return {}
    model, *beside = policy if isinstance(policy, tuple) and policy else (policy,)
    # A policy that cannot be saved has still been tested, so its training is not lost for that.
    with tempfile.TemporaryDirectory() as folder, suppress(Exception):
        own, zipped, statistics = (Path(folder, name) for name in POLICY_FILES)
        if hasattr(model, "get_vec_normalize_env"):
            model.save(zipped)
            if (normalizer := next(iter(beside), model.get_vec_normalize_env())) is not None:
                normalizer.save(str(statistics))
        elif type(model).__module__.startswith("mogp."):
            model.save(own)
        return {file.name: file.read_bytes() for file in Path(folder).iterdir()}
    return {}
