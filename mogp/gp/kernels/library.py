"""The composite kernel of Ultes et al. (2017), and its variants. Importing this imports torch.

Each is a kernel on a belief b, an action a and reward weights w.
"""

import math

import torch
from gpytorch.kernels import Kernel, MaternKernel, RBFKernel, ScaleKernel

from mogp.core.errors import InputError
from mogp.gp.kernels.parts import Dot, On, SameAction, UnitDot
from mogp.gp.torch_state import isolated_torch


@isolated_torch()
def paper() -> Kernel:
    """delta(a, a') (b·b' + w·w'), with w scaled to unit length: the `paper` learner's kernel."""
    return SameAction() * (_with_scale(On("belief", Dot())) + _with_scale(On("weights", UnitDot())))


@isolated_torch()
def unbracketed() -> Kernel:
    """delta(a, a') b·b' + w·w': `paper` without its brackets. The greedy policy ignores w."""
    return SameAction() * _with_scale(On("belief", Dot())) + _with_scale(On("weights", UnitDot()))


@isolated_torch()
def product() -> Kernel:
    """delta(a, a') (b·b') (w·w'), with w scaled to unit length."""
    return _times_weights(UnitDot())


@isolated_torch()
def rbf(*, lengthscale: float = 0.5) -> Kernel:
    """delta(a, a') b·b' exp(-|w - w'|^2 / (2 lengthscale^2))."""
    return _times_weights(_with_lengthscale(RBFKernel(), lengthscale))


@isolated_torch()
def matern(*, lengthscale: float = 0.5, nu: float = 1.5) -> Kernel:
    """delta(a, a') b·b' Matern(w, w'), whose smoothness `nu` is 0.5, 1.5 or 2.5."""
    if nu not in (0.5, 1.5, 2.5):
        raise InputError(f"nu must be 0.5, 1.5 or 2.5, not {nu!r}")
    return _times_weights(_with_lengthscale(MaternKernel(nu=nu), lengthscale))


def _times_weights(weight_kernel: Kernel) -> Kernel:
    return SameAction() * _with_scale(On("belief", Dot())) * On("weights", weight_kernel)


def _with_scale(kernel: Kernel) -> Kernel:
    """Add a trainable output scale of 1. GPyTorch would start at 0.693, in float32."""
    scaled = ScaleKernel(kernel).double()
    scaled.outputscale = torch.tensor(1.0, dtype=torch.float64)
    return scaled


def _with_lengthscale(kernel: Kernel, lengthscale: float) -> Kernel:
    if not isinstance(lengthscale, int | float) or not 0 < lengthscale < math.inf:
        raise InputError(f"lengthscale must be a positive number, not {lengthscale!r}")
    kernel.double().lengthscale = torch.tensor(lengthscale, dtype=torch.float64)
    return kernel
