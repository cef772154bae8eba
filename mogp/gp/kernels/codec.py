"""Serialise a GPyTorch kernel without pickle, and rebuild it. Importing this imports torch.

A stored record can call only the constructors listed here. Any other class must be passed in again.
"""

import copy
from collections.abc import Iterator
from types import MappingProxyType
from typing import Any

import torch
from gpytorch import kernels
from gpytorch.constraints import Interval
from gpytorch.kernels import Kernel
from gpytorch.priors import Prior
from torch import Tensor

from mogp.core.errors import InputError
from mogp.gp.kernels.parts import Dot, On, SameAction, UnitDot, require_kernel
from mogp.gp.kernels.record import KernelNode, KernelRecord
from mogp.gp.torch_state import isolated_torch

_ALLOWED = MappingProxyType(
    {
        cls.__name__: cls
        for cls in (
            *(On, SameAction, Dot, UnitDot),
            *(kernels.AdditiveKernel, kernels.ProductKernel, kernels.ScaleKernel),
            *(kernels.ConstantKernel, kernels.LinearKernel, kernels.PolynomialKernel),
            *(kernels.RBFKernel, kernels.MaternKernel, kernels.RQKernel, kernels.IndexKernel),
            *(kernels.PeriodicKernel, kernels.CosineKernel, kernels.PiecewisePolynomialKernel),
        )
    }
)


@isolated_torch()
def serialise(kernel: Kernel) -> KernelRecord:
    """The kernel's structure and parameter values, without its priors and constraints."""
    require_kernel(kernel)
    values = {
        name: (constraint.transform(tensor) if constraint else tensor).flatten().tolist()
        for name, tensor, constraint in _value_tensors(copy.deepcopy(kernel).cpu().double())
    }
    return KernelRecord.checked({"tree": _to_node(kernel), "values": values}, "the kernel")


@isolated_torch()
def rebuild(record: KernelRecord, given: Kernel | None = None) -> Kernel:
    """The inverse of `serialise`. `given` supplies the code of any class not listed."""
    if given is not None:
        if serialise(given).tree != record.tree:
            raise InputError("the policy was trained with another kernel than the one given")
        kernel = copy.deepcopy(given).cpu()
    elif unlisted := sorted(_unlisted_classes(record.tree)):
        raise InputError(
            f"the policy's kernel uses {', '.join(map(repr, unlisted))}, and a policy file holds "
            "no code. Load it in Python and pass the kernel that it was trained with, as kernel="
        )
    try:
        if given is None:
            kernel = _from_node(record.tree)
        _load_values(kernel.double(), record)
    except (RuntimeError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"the stored kernel cannot be rebuilt: {error}") from error
    return kernel


def _to_node(kernel: Kernel) -> dict[str, Any]:
    cls = type(kernel)
    if _ALLOWED.get(cls.__name__) is not cls:
        return {"type": f"class {cls.__name__}"}  # the prefix avoids clashes with listed names
    if cls is SameAction:
        return {"type": cls.__name__}
    parts = getattr(kernel, "kernels", kernel.children())
    return {
        "type": cls.__name__,
        "options": _constructor_options(kernel),
        "parts": [_to_node(part) for part in parts if isinstance(part, Kernel)],
    }


def _constructor_options(kernel: Kernel) -> dict[str, Any]:
    names = ("inputs", "active_dims", "ard_num_dims", "nu", "power", "q")
    found = {name: getattr(kernel, name, None) for name in names}
    if isinstance(kernel, kernels.IndexKernel):
        found["num_tasks"], found["rank"] = kernel.covar_factor.shape[-2:]
    return {
        name: value.tolist() if isinstance(value, Tensor) else value
        for name, value in found.items()
    }


def _unlisted_classes(node: KernelNode) -> set[str]:
    own = set() if node.type in _ALLOWED else {node.type.removeprefix("class ")}
    return own.union(*map(_unlisted_classes, node.parts))


def _from_node(node: KernelNode) -> Kernel:
    parts = [_from_node(part) for part in node.parts]
    options = node.options.model_dump(exclude_none=True)
    leading = [options.pop("inputs")] if node.type == "On" else []
    return _ALLOWED[node.type](*leading, *parts, **options)


@torch.no_grad()
def _load_values(kernel: Kernel, record: KernelRecord) -> None:
    for name, tensor, constraint in _value_tensors(kernel):
        value = torch.tensor(record.values[name], dtype=torch.float64).reshape(tensor.shape)
        tensor.copy_(constraint.inverse_transform(value) if constraint else value)


def _value_tensors(kernel: Kernel) -> Iterator[tuple[str, Tensor, Interval | None]]:
    """Every parameter and float buffer that bears on the kernel's value, with its constraint."""
    for path, module in kernel.named_modules(remove_duplicate=False):
        if isinstance(module, Interval | Prior):
            continue
        own = (*module.named_parameters(recurse=False), *module.named_buffers(recurse=False))
        for name, tensor in own:
            if tensor.is_floating_point():
                constraint = getattr(module, f"{name}_constraint", None)
                yield f"{path}.{name.removeprefix('raw_')}".lstrip("."), tensor, constraint
