"""Kernels over belief, action and weights, to pass as `learner=`. Importing this imports torch.

Any GPyTorch kernel will do; `On` says which inputs a part of it acts on. See docs/method.md.
"""

from collections.abc import Mapping
from os import PathLike
from typing import Any, Unpack

from gpytorch.kernels import Kernel
from threadpoolctl import threadpool_limits

from mogp.core.compiled import announce_compilation
from mogp.core.errors import InputError, require_at_least
from mogp.core.files import absolute_path
from mogp.gp.kernels.library import matern, paper, product, rbf, unbracketed
from mogp.gp.kernels.parts import On, SameAction, require_kernel
from mogp.gp.marginal import KernelFit
from mogp.learners.hybrid.warm_start import read_warm_start
from mogp.learners.kernel.fit import KernelFitter
from mogp.learners.kernel.learner import KernelLearner
from mogp.learners.loop import train
from mogp.policies.policy import Policy
from mogp.tasks import TaskName, TaskOptions, resolve_task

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
    logs: str | PathLike[str] | None = None,
    episodes: int = 1000,
    points: int = 1000,
    seed: int = 0,
    learner_settings: Mapping[str, Any] | None = None,
    **options: Unpack[TaskOptions],
) -> KernelFit:
    """Fit a copy of the kernel, and the noise, to a task's returns by marginal likelihood.

    The episodes come from `logs`, as `collect` writes them, or else from a pilot run of `episodes`
    with the kernel as it is. A sample of `points` of their steps is used.
    """
    require_kernel(kernel)
    require_at_least("episodes", episodes, 1)
    require_at_least("seed", seed, 0)
    logs = absolute_path(logs)
    resolved_task = resolve_task(task, **options)
    pilot = KernelLearner.for_kernel(resolved_task.spec, kernel, **(learner_settings or {}))
    fitter = KernelFitter(pilot, points, seed)
    with announce_compilation(), threadpool_limits(1):
        if logs is None:
            train(resolved_task, pilot, seed=seed, episodes=episodes, on_batch=fitter.add)
        else:
            fitter.add_logged(read_warm_start(logs, resolved_task).episodes)
        return fitter.fit()


def dictionary_size(policy: Policy) -> int:
    """How many points a policy that was trained on a kernel keeps, over all its actions."""
    learner = getattr(policy, "_learner", None)
    if not isinstance(learner, KernelLearner):
        raise InputError(f"only a policy trained on a kernel has a dictionary, not {policy}")
    return learner.dictionary_size
