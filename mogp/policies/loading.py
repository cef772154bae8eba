"""Open a stored policy of any kind."""

from os import PathLike
from typing import TYPE_CHECKING

from mogp.core.errors import InputError
from mogp.core.files import File, absolute_path, stored_kind
from mogp.learners.storage import unpack_policy
from mogp.policies.policy import Policy

if TYPE_CHECKING:
    from gpytorch.kernels import Kernel

    from mogp.policies.external.stored import TrainedPolicy
    from mogp.policies.hybrid import HybridPolicy
    from mogp.policies.table import TablePolicy


def load_policy(
    path: File, *, kernel: "Kernel | None" = None, allow_pickle: bool = False
) -> "Policy | HybridPolicy | TablePolicy | TrainedPolicy":
    """Read the policy file of any command. Its header says which kind of policy it holds.

    `kernel` is needed only if the policy was trained with a kernel class of your own. What your
    own trainer returned is stored as a pickle, which runs code, and so needs `allow_pickle`.
    """
    path = absolute_path(path)
    kind = stored_kind(path)
    if kernel is not None and kind in ("hybrid policy", "table policy"):
        raise InputError(f"{path} holds a {kind}, which takes no kernel")
    # Each kind is imported only when it is needed: Polars alone takes longer than loading does.
    if kind == "hybrid policy":
        from mogp.policies.hybrid import load_hybrid_policy

        return load_hybrid_policy(path)
    if kind == "table policy":
        from mogp.policies.table import load_table_policy

        return load_table_policy(path)
    if kind == "trainer's policy":
        if not allow_pickle:
            raise InputError(
                f"{path} holds a pickle of what a trainer returned, and reading it runs code. If "
                "you trust the file, use mogp.load_policy(path, allow_pickle=True)"
            )
        from mogp.policies.external.stored import unpack_trained

        return unpack_trained(path)
    return Policy(*unpack_policy(path, kernel))


def load_any_policy(policy: "Policy | HybridPolicy | File") -> "Policy | HybridPolicy":
    """A policy that can act in an environment or a dialogue, loaded first if it is a path."""
    from mogp.policies.hybrid import HybridPolicy

    loaded = load_policy(policy) if isinstance(policy, str | PathLike) else policy
    if not isinstance(loaded, Policy | HybridPolicy):
        raise InputError(
            f"{policy} is no policy for an environment or a dialogue. One from `mogp offline` acts "
            "on the rows of a table: use `mogp act`"
        )
    return loaded
