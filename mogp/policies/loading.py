"""Open a stored policy."""

from os import PathLike
from pathlib import Path

from mogp.policies.hybrid import HybridPolicy, holds_hybrid_policy, load_hybrid_policy
from mogp.policies.policy import Policy, as_policy


def load_any_policy(policy: Policy | HybridPolicy | str | PathLike[str]) -> Policy | HybridPolicy:
    """A policy of either kind, or the one in a file."""
    if isinstance(policy, str | PathLike) and holds_hybrid_policy(Path(policy)):
        return load_hybrid_policy(policy)
    return policy if isinstance(policy, HybridPolicy) else as_policy(policy)
