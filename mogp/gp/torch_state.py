"""Keeps torch's process-wide settings from passing between the user's code and ours."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar

import torch

_Setting = TypeVar("_Setting")


@contextmanager
def isolated_torch(*, gradients: bool = True, seed: int = 0) -> Iterator[None]:
    """Run torch as in a new process, on one thread, and then put the caller's settings back.

    Inside, new tensors are float32 on the CPU, nothing is autocast, and torch's generator starts
    from `seed`. It also works as a decorator. Do not call the user's environment or trainer inside.
    """
    with ExitStack() as stack:

        def use(
            wanted: _Setting, read: Callable[[], _Setting], write: Callable[[_Setting], object]
        ) -> None:
            if (current := read()) != wanted:
                write(wanted)
                stack.callback(write, current)

        use(torch.float32, torch.get_default_dtype, torch.set_default_dtype)
        use(1, torch.get_num_threads, torch.set_num_threads)
        with suppress(RuntimeError):  # it cannot be read once it has been set for one backend alone
            use("highest", torch.get_float32_matmul_precision, torch.set_float32_matmul_precision)
        # A new tensor shows a device context, which `get_default_device` misses in torch 2.7.
        if torch.empty(0).device.type != "cpu":  # this context slows every call in it
            stack.enter_context(torch.device("cpu"))
        if torch.is_autocast_enabled("cpu"):
            stack.enter_context(torch.autocast("cpu", enabled=False))
        if torch.is_inference_mode_enabled():
            stack.enter_context(torch.inference_mode(False))
        use(gradients, torch.is_grad_enabled, torch.set_grad_enabled)
        stack.callback(torch.set_rng_state, torch.get_rng_state())
        torch.default_generator.manual_seed(seed)
        yield
