"""Choose reward weights from one Gaussian-process multi-objective policy.

The names here and in `mogp.kernels` are the public API. They load when first used, so that the
command line starts quickly. Importing `mogp` registers `mogp/Dialogue-v0` with Gymnasium.
"""

import importlib
from typing import Any

import gymnasium

_HOMES = {
    "balance": "mogp.api.balance",
    "choose": "mogp.api.balance",
    "study": "mogp.api.study",
    "hybrid": "mogp.api.hybrid",
    "collect": "mogp.api.collect",
    "train": "mogp.api.training",
    "evaluate": "mogp.api.training",
    "load_policy": "mogp.api.policies",
    "Policy": "mogp.api.policies",
    "DialogueManager": "mogp.api.manager",
    "list_domains": "mogp.api.domains",
    "describe_domain": "mogp.api.domains",
    "init_domain": "mogp.api.domains",
    "Objective": "mogp.dialogue.transcript",
    "Transcript": "mogp.dialogue.transcript",
    "InputError": "mogp.core.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mogp' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


gymnasium.register(
    "mogp/Dialogue-v0",
    entry_point="mogp.dialogue.env:DialogueEnv",
    vector_entry_point="mogp.dialogue.vector_env:make_vector_env",
    disable_env_checker=True,  # it warns of every vector reward
)
