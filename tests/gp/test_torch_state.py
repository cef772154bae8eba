"""What the user does to torch changes none of our results, and we change nothing of theirs."""

from contextlib import contextmanager

import numpy as np
import pytest
import torch

import mogp


@contextmanager
def setting(read, write, value):
    before = read()
    write(value)
    try:
        yield
    finally:
        write(before)


def state():
    return (
        torch.get_default_dtype(),
        torch.get_default_device(),
        torch.get_num_threads(),
        torch.is_grad_enabled(),
        torch.is_inference_mode_enabled(),
        torch.is_autocast_enabled("cpu"),
        torch.get_rng_state().tolist(),
    )


def fitted():
    fit = mogp.kernels.fit("CamRestaurants", mogp.kernels.rbf(), episodes=5, points=20)
    policy = mogp.train("CamRestaurants", learner=fit.kernel, episodes=5)
    observation = np.ones(len(policy._learner.spec.observation))
    return fit.after, policy.values(observation, 0.5).mean.tolist()


@pytest.fixture(scope="module")
def expected():
    return fitted()


@pytest.mark.parametrize(
    "change",
    [
        lambda: setting(torch.get_default_dtype, torch.set_default_dtype, torch.float16),
        lambda: setting(torch.get_num_threads, torch.set_num_threads, 3),
        lambda: torch.device("meta"),
        lambda: torch.autocast("cpu"),
        torch.no_grad,
        torch.inference_mode,
    ],
    ids=["dtype", "threads", "device", "autocast", "no_grad", "inference_mode"],
)
def test_a_kernel_is_fitted_and_trained_the_same_under_any_setting(expected, change):
    with change():
        before = state()
        assert fitted() == expected
        assert state() == before
