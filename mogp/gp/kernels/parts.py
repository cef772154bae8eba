"""GPyTorch kernels that know which input they act on. Importing this imports torch."""

import copy
from typing import Any, Literal

import numpy as np
import torch
from gpytorch import kernels
from gpytorch.kernels import Kernel
from linear_operator import to_dense
from torch import Tensor

from mogp.core.errors import InputError
from mogp.gp.covariance import Covariance
from mogp.gp.kernels.inputs import Input, InputColumns
from mogp.gp.torch_state import isolated_torch


class On(Kernel):
    """Apply a kernel to some of "belief", "action" and "weights" only.

    The action is one-hot, except that GPyTorch's `IndexKernel` gets its number.

    >>> On("belief", LinearKernel()) * On(["action", "weights"], RBFKernel())
    """

    def __init__(self, inputs: Input | list[Input] | tuple[Input, ...], kernel: Kernel) -> None:
        super().__init__()
        self.inputs = tuple(inputs) if isinstance(inputs, list | tuple) else (inputs,)
        if not self.inputs or any(name not in InputColumns._fields for name in self.inputs):
            raise InputError(f"On takes some of 'belief', 'action' and 'weights', not {inputs!r}")
        require_kernel(kernel)
        if any(isinstance(part, On) for part in kernel.modules()):
            raise InputError("On cannot hold another On, or SameAction: multiply or add them")
        self.kernel = kernel
        self._takes_index = any(isinstance(part, kernels.IndexKernel) for part in kernel.modules())
        if self._takes_index and self.inputs != ("action",):
            raise InputError(f"an IndexKernel acts on 'action' alone, not on {inputs!r}")
        self._columns: list[slice] = []  # `bind` knows the task, and fills this in

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **params: Any) -> Tensor:
        return to_dense(self.kernel(self._select(x1), self._select(x2), diag=diag, **params))

    def _select(self, rows: Tensor) -> Tensor:
        if not self._columns:
            raise InputError("this kernel has no columns until a learner uses it on a task")
        parts = [rows[..., columns] for columns in self._columns]
        if self._takes_index:
            return parts[0].argmax(dim=-1, keepdim=True)
        return parts[0] if len(parts) == 1 else torch.cat(parts, dim=-1)


class Dot(Kernel):
    """x · x', with no parameter."""

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **params: Any) -> Tensor:
        return (x1 * x2).sum(dim=-1) if diag else x1 @ x2.mT


class UnitDot(Dot):
    """x · x' after scaling each to unit length."""

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **params: Any) -> Tensor:
        x1, x2 = (torch.nn.functional.normalize(rows, dim=-1) for rows in (x1, x2))
        return super().forward(x1, x2, diag=diag)


class SameAction(On):
    """delta(a, a'). As a factor it gives each action its own dictionary, which is much faster."""

    def __init__(self) -> None:
        super().__init__("action", Dot())


def require_kernel(kernel: object) -> None:
    if not isinstance(kernel, Kernel):
        raise InputError(f"expected a GPyTorch kernel, such as RBFKernel(), not {kernel!r}")


@isolated_torch()
def bind(kernel: Kernel, layout: InputColumns) -> Kernel:
    """A float64 copy of the kernel that knows which columns are which, checked on random rows."""
    bound = copy.deepcopy(kernel).cpu().double().eval()
    for part in bound.modules():
        if isinstance(part, On):
            part._columns = [layout.columns(name) for name in part.inputs]
    try:
        # Some kernels draw their features on first use, and every copy must draw the same ones.
        _check_on_random_rows(Covariance(bound), layout)
    except (RuntimeError, ValueError, TypeError, IndexError) as error:
        raise InputError(
            f"the kernel cannot be used on this task's {layout.belief} belief, {layout.action} "
            f"action and {layout.weights} weight columns: {error}"
        ) from error
    return bound


def _check_on_random_rows(covariance: Covariance, layout: InputColumns) -> None:
    rng = np.random.default_rng(0)
    count = max(layout.action, 16)
    rows = layout.rows(
        rng.dirichlet(np.ones(layout.belief), count),
        np.arange(count) % layout.action,
        rng.dirichlet(np.ones(layout.weights), count),
    )
    gram, diagonal = covariance(rows, rows), covariance.diagonal(rows)
    if gram.shape != (count, count) or diagonal.shape != (count,):
        raise ValueError("it must give one number for each pair of rows, with no batch shape")
    if not np.isfinite(gram).all() or not gram.any():
        raise ValueError("its values are all zero, or not finite")
    tolerance = 1e-5 * np.abs(gram).max()
    if np.abs(gram - gram.T).max() > tolerance or np.linalg.eigvalsh(gram)[0] < -tolerance:
        raise ValueError("it is not symmetric and positive semi-definite")
    if not np.abs(gram.diagonal() - diagonal).max() <= tolerance:
        raise ValueError("with diag=True it must give k(x, x) for each row")


def action_role(kernel: Kernel) -> Literal["ignores", "separates", "mixes"]:
    """A kernel "separates" the actions if it is delta(a, a') times one that "ignores" them."""
    if kernel.active_dims is not None:
        return "mixes"
    if type(kernel) is SameAction:
        return "separates"
    if type(kernel) is On:
        return "mixes" if "action" in kernel.inputs else "ignores"
    if type(kernel) is kernels.ConstantKernel:
        return "ignores"
    if type(kernel) is kernels.ScaleKernel:
        return action_role(kernel.base_kernel)
    if type(kernel) in (kernels.AdditiveKernel, kernels.ProductKernel):
        roles = {action_role(part) for part in kernel.kernels}
        if len(roles) == 1:
            return roles.pop()
        if type(kernel) is kernels.ProductKernel and "mixes" not in roles:
            return "separates"
    return "mixes"
