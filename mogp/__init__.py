"""Choose reward weights from one Gaussian-process multi-objective policy."""
