"""A serialised kernel, as a policy file stores it. Reading one does not import torch."""

from pydantic import Field

from mogp.core.records import Record
from mogp.gp.kernels.inputs import Input


class KernelOptions(Record):
    """Constructor arguments. The bounds keep a damaged file from asking for much memory."""

    inputs: tuple[Input, ...] | None = None
    active_dims: tuple[int, ...] | None = None
    ard_num_dims: int | None = Field(default=None, ge=1, le=100_000)
    nu: float | None = None
    power: int | None = None
    q: int | None = None
    num_tasks: int | None = Field(default=None, ge=1, le=1024)
    rank: int | None = Field(default=None, ge=0, le=1024)


class KernelNode(Record):
    """One class, and the kernels that it is made of."""

    type: str
    options: KernelOptions = KernelOptions()
    parts: tuple["KernelNode", ...] = ()


class KernelRecord(Record):
    tree: KernelNode
    # Each parameter as the kernel uses it (a lengthscale, not its raw form), flattened.
    values: dict[str, tuple[float, ...]]
