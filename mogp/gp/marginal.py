"""Fitting a kernel's parameters and the noise by marginal likelihood, with GPyTorch."""

from typing import NamedTuple

import gpytorch
import torch
from gpytorch.constraints import GreaterThan
from gpytorch.distributions import MultivariateNormal
from gpytorch.kernels import Kernel
from gpytorch.likelihoods import GaussianLikelihood
from linear_operator import to_linear_operator
from linear_operator.utils.errors import NanError, NotPSDError

from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.gp.covariance import gram_matrix
from mogp.gp.torch_state import isolated_torch


class KernelFit(NamedTuple):
    """A fitted kernel and noise, and the log marginal likelihood per point before and after."""

    kernel: Kernel
    noise: float  # a standard deviation
    before: float
    after: float


class _Regression(gpytorch.models.ExactGP):
    def __init__(self, kernel: Kernel, inputs: torch.Tensor, targets: torch.Tensor) -> None:
        super().__init__(inputs, targets, GaussianLikelihood())
        self.kernel = kernel

    def forward(self, rows: torch.Tensor) -> MultivariateNormal:
        gram = to_linear_operator(gram_matrix(self.kernel, rows, rows))
        return MultivariateNormal(rows.new_zeros(len(rows)), gram)


@isolated_torch()
def maximise_likelihood(
    kernel: Kernel, inputs: Floats, targets: Floats, noise: float, iterations: int = 40
) -> KernelFit:
    """Maximise the exact marginal likelihood by L-BFGS, changing the kernel in place.

    `inputs` is (points, columns). The search starts from the kernel's values and this `noise`.
    """
    rows, observed = torch.from_numpy(inputs), torch.from_numpy(targets)
    model = _Regression(kernel, rows, observed).double().train()
    model.likelihood.noise = torch.tensor(max(noise**2, 1e-3), dtype=torch.float64)
    _use_log_transforms(model)
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.LBFGS(
        trainable, max_iter=iterations, tolerance_change=1e-7, line_search_fn="strong_wolfe"
    )
    tried: list[tuple[float, list[torch.Tensor]]] = []  # log likelihoods, with their parameters

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        value = -likelihood(model(rows), observed)
        value.backward()
        if value.isfinite():
            tried.append((-value.item(), [parameter.detach().clone() for parameter in trainable]))
        return value.detach()

    # GPyTorch's fast estimate of a large log determinant is random, which a line search cannot use.
    with gpytorch.settings.fast_computations(False, False, False):
        try:
            before = -float(optimiser.step(loss))
            after = -float(loss())
        except (NanError, NotPSDError) as error:
            if len(tried) < 2:
                raise InputError(
                    f"the kernel's parameters diverged; constrain them, or give priors ({error})"
                ) from error
            # A line search can overshoot along a flat direction, so keep the best step so far.
            before = tried[0][0]
            after, best = max(tried, key=lambda each: each[0])
            for parameter, value in zip(trainable, best, strict=True):
                parameter.data.copy_(value)
    optimiser.zero_grad()
    return KernelFit(kernel.eval(), model.likelihood.noise.sqrt().item(), before, after)


@torch.no_grad()
def _use_log_transforms(model: gpytorch.Module) -> None:
    """Search over the logarithm of each parameter that has only a lower bound.

    Under GPyTorch's softplus, a step that lifts one scale to 300 can sink another to e^-300, where
    it has no gradient to come back by.
    """
    for module in list(model.modules()):
        for name, raw in module.named_parameters(recurse=False):
            constraint = getattr(module, f"{name}_constraint", None)
            if isinstance(constraint, GreaterThan) and constraint.enforced:
                logarithmic = GreaterThan(constraint.lower_bound, torch.exp, torch.log).double()
                raw.copy_(logarithmic.inverse_transform(constraint.transform(raw)))
                module.register_constraint(name, logarithmic)
