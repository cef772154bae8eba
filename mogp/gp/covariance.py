"""A GPyTorch kernel as a function of NumPy arrays."""

import gpytorch
import numpy as np
import torch
from gpytorch.kernels import Kernel
from linear_operator import to_dense

from mogp.core.arrays import Floats
from mogp.gp.torch_state import isolated_torch


def gram_matrix(kernel: Kernel, left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """The kernel's exact value at every pair of rows."""
    # Given the same rows twice, GPyTorch multiplies kernels through approximate square roots.
    padded = torch.cat([right, right[:1]]) if len(left) == len(right) else right
    with gpytorch.settings.lazily_evaluate_kernels(False):
        return kernel(left, padded).to_dense()[..., : len(right)]


class Covariance:
    """Evaluates a float64 kernel without gradients. A call is costly, so ask for many rows."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel

    @isolated_torch(gradients=False)
    def __call__(self, left: Floats, right: Floats) -> Floats:
        if not len(left) or not len(right):
            return np.zeros((len(left), len(right)))
        return gram_matrix(self.kernel, torch.from_numpy(left), torch.from_numpy(right)).numpy()

    @isolated_torch(gradients=False)
    def diagonal(self, rows: Floats) -> Floats:
        """k(x, x) for each row."""
        # Dividing by a lengthscale, which is 1 x 1, adds a leading dimension.
        return to_dense(self.kernel(torch.from_numpy(rows), diag=True)).numpy().ravel()
