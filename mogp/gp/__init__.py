"""Kernels and posteriors. Nothing here knows of reinforcement learning or dialogue."""
