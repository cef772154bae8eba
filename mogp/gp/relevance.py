"""A length scale for each input (automatic relevance determination). This imports torch."""

import numpy as np
import torch
from gpytorch.constraints import Interval
from gpytorch.kernels import RBFKernel, ScaleKernel

from mogp.core.arrays import Floats
from mogp.gp.inducing import Hyperparameters
from mogp.gp.marginal import maximise_likelihood
from mogp.gp.torch_state import isolated_torch

_LENGTHSCALES, _VARIANCES = (0.1, 200.0), (1e-3, 400.0)
_ITERATIONS = 15
_GAIN = 3.0  # on the targets, since GPyTorch allows no noise below 0.01


@isolated_torch()
def fit_hyperparameters(inputs: Floats, targets: Floats, start: Hyperparameters) -> Hyperparameters:
    """Maximise the marginal likelihood from `start`. Inputs and targets are standardised."""
    correlation = RBFKernel(inputs.shape[1], lengthscale_constraint=Interval(*_LENGTHSCALES))
    kernel = ScaleKernel(
        correlation, outputscale_constraint=Interval(*np.multiply(_VARIANCES, _GAIN**2))
    ).double()
    # Well inside the bounds, where an input that once seemed irrelevant still has a gradient.
    correlation.lengthscale = torch.from_numpy(np.clip(start.lengthscales, 0.3, 30))
    kernel.outputscale = torch.tensor(_GAIN**2 * np.clip(start.scale**2, 0.1, 100))
    fit = maximise_likelihood(kernel, inputs, _GAIN * targets, _GAIN * start.noise, _ITERATIONS)
    lengthscales = correlation.lengthscale.detach().numpy().ravel()
    return Hyperparameters(
        lengthscales, kernel.outputscale.sqrt().item() / _GAIN, fit.noise / _GAIN
    )
