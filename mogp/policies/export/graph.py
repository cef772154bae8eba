"""Build an ONNX graph one operator at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mogp.core.errors import import_extra
from mogp.runs.versions import mogp_version

_OPSET, _IR_VERSION = 17, 8  # of 2022, which most runtimes read


class Graph:
    """Tensors are known by their names. The first axis of every input and output is the batch."""

    def __init__(self) -> None:
        self._onnx = import_extra("onnx", "onnx")
        self._inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """Apply an operator to tensors. An operand that is no name becomes a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        result = f"{operator}_{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, names, [result], **attributes))
        return result

    def input(self, name: str, dtype: DTypeLike, columns: int, meaning: str) -> str:
        self._inputs.append(self._described(name, dtype, [columns], meaning))
        return name

    def cast(self, tensor: str, dtype: DTypeLike) -> str:
        return self("Cast", tensor, to=self._type(dtype))

    def columns(self, tensor: str, indices: Any) -> str:
        return self("Gather", tensor, np.array(indices, np.int64), axis=1)

    def model(
        self, action: str, dtype: DTypeLike, shape: Sequence[int], metadata: Mapping[str, str]
    ) -> Any:
        """The checked `ModelProto`, whose one output is the tensor `action`, cast to `dtype`."""
        helper = self._onnx.helper
        last = helper.make_node("Cast", [action], ["action"], to=self._type(dtype))
        output = self._described("action", dtype, shape, "what `env.step` takes")
        nodes = [*self._nodes, last]
        model = helper.make_model(
            helper.make_graph(nodes, "policy", self._inputs, [output], self._constants),
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
            producer_name="mogp",
            producer_version=mogp_version(),
        )
        helper.set_model_props(model, dict(metadata))
        self._onnx.checker.check_model(model, full_check=True)
        return model

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def _described(self, name: str, dtype: DTypeLike, shape: Sequence[int], meaning: str) -> Any:
        axes = ["batch", *shape]
        text = f"{np.dtype(dtype)} [{', '.join(map(str, axes))}], {meaning}"
        return self._onnx.helper.make_tensor_value_info(name, self._type(dtype), axes, text)

    def _type(self, dtype: DTypeLike) -> int:
        return self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
