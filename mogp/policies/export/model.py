"""A learner's greedy policy as an ONNX model, from the raw observation to the action."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from mogp.core.arrays import Floats
from mogp.core.errors import InputError
from mogp.core.task import TaskSpec
from mogp.envs.actions import action_codec
from mogp.learners.base import Learner
from mogp.learners.deep.learner import DeepLearner
from mogp.policies.export.graph import Graph
from mogp.policies.export.outputs import deep_outputs, normalised, paper_outputs, shared_outputs

EXPORTABLE = (
    "Policies of the deep and shared learners can, and those of the paper learner on a task with a "
    "structure, such as a dialogue. Any other acts in Python, through mogp.load_policy"
)
_OUTPUTS: dict[str, Callable[[Graph, Any, str, str], str]] = {
    "deep": deep_outputs,
    "paper": paper_outputs,
    "shared": shared_outputs,
}


def onnx_model(learner: Learner, fixed_weights: Floats | None) -> Any:
    """The `ModelProto`. The weights are an input if `fixed_weights` is None."""
    spec = learner.spec
    if learner.name not in _OUTPUTS or (learner.name == "paper" and spec.structure is None):
        raise InputError(f"this {learner.name} policy cannot be exported. {EXPORTABLE}")
    graph = Graph()
    observations = _observations(graph, spec)
    weights = _weights(graph, spec, observations, fixed_weights)
    outputs = _OUTPUTS[learner.name](graph, learner, observations, weights)
    if isinstance(learner, DeepLearner) and spec.action_box is not None:
        action = _continuous_action(graph, spec, outputs)
    else:
        action = _best_action(graph, learner, observations, outputs)
    described = {
        "task": spec.name,
        "objectives": spec.objectives.names,
        "actions": spec.actions,
        "weights": None if fixed_weights is None else fixed_weights.tolist(),
    }
    metadata = {name: json.dumps(value) for name, value in described.items()}
    if (array := spec.action_array) is None:
        return graph.model(action, np.int64, (), metadata)
    return graph.model(action, array.dtype, array.shape, metadata)


def _observations(graph: Graph, spec: TaskSpec) -> str:
    """The rows that `observation_row` makes, from an input of flattened observations."""
    wide = spec.wide_columns
    columns = len(spec.observation) - 2 * len(wide)
    meaning = (
        "what its features function gives" if spec.details.get("own_features") else "flattened"
    )
    given = graph.input("observation", np.float64 if wide else np.float32, columns, meaning)
    if not wide:
        return given
    parts, remainder = [graph.cast(given, np.float32)], graph.columns(given, wide)
    for _ in range(2):
        remainder = graph("Sub", remainder, _to_single_precision(graph, remainder))
        parts.append(graph.cast(remainder, np.float32))
    return graph("Concat", *parts, axis=1)


def _to_single_precision(graph: Graph, doubles: str) -> str:
    return graph.cast(graph.cast(doubles, np.float32), np.float64)


def _weights(graph: Graph, spec: TaskSpec, observations: str, fixed: Floats | None) -> str:
    names = spec.objectives.names
    if fixed is None:
        meaning = f"for {', '.join(names)}; each row is divided by its sum"
        return normalised(graph, graph.input("weights", np.float32, len(names), meaning))
    shape = graph("Concat", graph("Shape", observations, end=1), np.array([len(names)]), axis=0)
    return graph("Expand", fixed.astype(np.float32), shape)


def _continuous_action(graph: Graph, spec: TaskSpec, outputs: str) -> str:
    """The means, scaled from [-1, 1] to the box and clipped to it."""
    box = spec.action_box
    assert box is not None
    low, high = np.array(box.low), np.array(box.high)
    means = graph.cast(graph.columns(outputs, range(len(low))), np.float64)
    action = graph("Add", graph("Mul", means, (high - low) / 2), (high + low) / 2)
    action = graph("Min", graph("Max", action, low), high)
    return graph("Reshape", action, np.array([-1, *box.shape]))


def _best_action(graph: Graph, learner: Learner, observations: str, scores: str) -> str:
    """The allowed action of the highest score, as the environment numbers it."""
    spec = learner.spec
    if (allowed := _allowed(graph, learner, observations)) is not None:
        scores = graph("Where", allowed, scores, np.float32(-np.inf))
    values = action_codec(spec.actions, spec.action_array).values(np.arange(len(spec.actions)))
    return graph("Gather", values.astype(np.int64), graph("ArgMax", scores, axis=1, keepdims=0))


def _allowed(graph: Graph, learner: Learner, observations: str) -> str | None:
    """Which actions are allowed, or None if no mask forbade one in training."""
    spec, count = learner.spec, len(learner.spec.actions)
    if (starts := learner.mask_columns) is None:
        return None
    if starts:
        return graph.cast(graph.columns(observations, starts[0] + np.arange(count)), bool)
    if spec.action_array is None:
        return graph.input("mask", bool, count, "true where an action is allowed")
    # An array action is allowed if none of the values that it needs is forbidden.
    codec = action_codec(spec.actions, spec.action_array)
    needs = np.array([codec.mask(row) for row in np.eye(count, dtype=np.int8)], np.float32)
    meaning = "true where a value is allowed, with a block for each part of the action"
    forbidden = graph("Not", graph.input("mask", bool, needs.shape[1], meaning))
    conflicts = graph("MatMul", graph.cast(forbidden, np.float32), needs.T)
    return graph("Equal", conflicts, np.float32(0))
