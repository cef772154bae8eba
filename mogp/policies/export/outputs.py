"""Each learner's forward pass, as ONNX operators.

Every function takes float32 observations and weights, and gives a float32 score for each discrete
action, or the outputs of a continuous actor.
"""

import numpy as np

from mogp.learners.deep.inputs import CLIP, WEIGHT_GAIN
from mogp.learners.deep.learner import DeepLearner
from mogp.learners.network import SOFTNESS
from mogp.learners.paper import PaperLearner
from mogp.learners.shared.learner import SharedLearner
from mogp.policies.export.graph import Graph

single = np.float32


def normalised(graph: Graph, weights: str) -> str:
    return graph("Div", weights, graph("ReduceSum", weights, np.array([1])))


def deep_outputs(graph: Graph, learner: DeepLearner, observations: str, weights: str) -> str:
    """`Inputs`, and then the averaged actor."""
    inputs, states = learner.inputs, learner.inputs.states
    columns = graph.columns(observations, states.sources)
    if states.indicators.any():
        matches = graph("Equal", columns, single(np.nan_to_num(states.values)))
        columns = graph("Where", states.indicators, graph.cast(matches, single), columns)
    # Two subtractions keep the mean's precision, which matters if a column has a large offset.
    limit, rounded_mean = single(CLIP), single(inputs.observations.mean)
    columns = graph("Sub", columns, rounded_mean)
    columns = graph("Sub", columns, single(inputs.observations.mean - rounded_mean))
    columns = graph("Clip", graph("Div", columns, single(inputs.spread)), -limit, limit)

    shares = normalised(graph, graph("Mul", weights, single(inputs.reward_scales)))
    even = single(1 / len(inputs.reward_scales))
    both = graph("Sub", graph("Concat", weights, shares, axis=1), even)
    values = graph("Concat", columns, graph("Mul", both, single(WEIGHT_GAIN)), axis=1)

    *hidden, last = learner.actor.average.layers
    for layer in hidden:
        half = graph("Gemm", values, layer[:-1] / 2, layer[-1] / 2)
        root = graph("Sqrt", graph("Add", graph("Mul", half, half), SOFTNESS))
        values = graph("Add", half, root)
    return graph("Gemm", values, last[:-1], last[-1])


def paper_outputs(graph: Graph, learner: PaperLearner, observations: str, weights: str) -> str:
    """The posterior mean of Q, on a task whose structure names its belief state."""
    assert learner.spec.structure is not None
    beliefs = graph.columns(observations, np.arange(*learner.spec.structure.state))
    unit = graph("Div", weights, graph("ReduceL2", weights, axes=[1]))
    features = graph("Concat", beliefs, unit, axis=1)
    return graph("MatMul", features, single(learner.posterior.mean.T))


def shared_outputs(graph: Graph, learner: SharedLearner, observations: str, weights: str) -> str:
    """Each objective's Q, which is an affine function of the observation, weighted."""
    columns = len(learner.spec.observation)
    origin = learner.features.contexts(np.zeros((1, columns)))
    selection = learner.features.contexts(np.eye(columns)) - origin
    table = learner.objective_means(np.eye(origin.size, dtype=single))
    flat = table.reshape(len(table), -1)
    values = graph("Gemm", observations, selection @ flat, origin @ flat)
    values = graph("Reshape", values, np.array([0, *table.shape[1:]]))
    weighted = graph("Mul", values, graph("Unsqueeze", weights, np.array([2])))
    return graph("ReduceSum", weighted, np.array([1]), keepdims=0)
