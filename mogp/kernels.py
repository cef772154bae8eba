"""Kernels over belief, action and weights, to pass as `learner=`. Importing this imports torch.

Any GPyTorch kernel will do; `On` says which inputs a part of it acts on. See docs/method.md.
"""

from collections.abc import Mapping
from typing import Any, Unpack

from gpytorch.kernels import Kernel
from threadpoolctl import threadpool_limits

from mogp.api.policies import Policy
from mogp.api.tasks import TaskName, TaskOptions, resolve_task
from mogp.core.compiled import announce_compilation
from mogp.core.errors import InputError
from mogp.gp.marginal import KernelFit
from mogp.learners.kernel import KernelLearner
from mogp.learners.kernel_fit import fit_kernel
from mogp.learners.kernel_library import matern, paper, product, rbf, unbracketed
from mogp.learners.kernel_parts import On, SameAction, require_kernel

__all__ = [
    "KernelFit",
    "On",
    "SameAction",
    "dictionary_size",
    "fit",
    "matern",
    "paper",
    "product",
    "rbf",
    "unbracketed",
]


def fit(
    task: TaskName,
    kernel: Kernel,
    *,
    episodes: int = 1000,
    points: int = 1000,
    seed: int = 0,
    learner_settings: Mapping[str, Any] | None = None,
    **options: Unpack[TaskOptions],
) -> KernelFit:
    """Fit a copy of the kernel, and the noise, to a task's returns by marginal likelihood.

    A pilot run with the kernel as it is collects `episodes`; `points` of their steps are used.
    """
    require_kernel(kernel)
    problem = resolve_task(task, **options)
    pilot = KernelLearner.for_kernel(problem.spec, kernel, **(learner_settings or {}))
    with announce_compilation(), threadpool_limits(1):
        return fit_kernel(problem, pilot, episodes=episodes, points=points, seed=seed)


def dictionary_size(policy: Policy) -> int:
    """How many points a policy that was trained on a kernel keeps, over all its actions."""
    learner = getattr(policy, "_learner", None)
    if not isinstance(learner, KernelLearner):
        raise InputError(f"only a policy trained on a kernel has a dictionary, not {policy}")
    return learner.dictionary_size
