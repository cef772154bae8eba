"""GPyTorch kernels on a belief, an action and weights: their parts, and how they are stored."""
