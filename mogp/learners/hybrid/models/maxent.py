"""The maximum-entropy model S(s, a) = softmax over allowed a of f(s) . w_a (equation 3).

It is fitted by stochastic gradient descent with one AdaGrad step size for each feature, so a pass
costs (non-zero features x actions) and needs no memory beyond the weights.
"""

import math

import numpy as np

from mogp.core.arrays import Floats, Ints, Masks
from mogp.core.compiled import compiled_algebra, inner
from mogp.learners.hybrid.models.decisions import Decisions, EarlyStopping

_RATE = 0.3


def fit_maxent(
    decisions: Decisions, train: Ints, validation: Ints, rng: np.random.Generator
) -> Floats:
    """Weights (features, actions) for the `train` dialogues, stopped early on `validation`."""
    weights = np.zeros((decisions.features.shape[1], decisions.masks.shape[1]), np.float32)
    squares, scratch = np.ones(len(weights)), np.empty(weights.shape[1], np.float32)
    steps, stopping = decisions.steps_of(train), EarlyStopping(weights)
    average = weights.copy()
    while stopping.running:
        data = (decisions.sparse, decisions.actions, decisions.masks)
        _descend(*data, rng.permutation(steps), weights, squares, scratch)
        average += 0.6 * (weights - average)  # smooths out the noise of the last few steps
        stopping.record(average, float(surprisals(average, decisions, validation).mean()))
    return stopping.weights


def surprisals(weights: Floats, decisions: Decisions, dialogues: Ints) -> Floats:
    """-log S of each decision taken. The exponential of their mean is the perplexity."""
    steps = decisions.steps_of(dialogues)
    out, scratch = np.empty(len(steps)), np.empty(weights.shape[1], np.float32)
    _surprisals(decisions.sparse, decisions.actions, decisions.masks, steps, weights, scratch, out)
    return out


def softmax(logits: Floats, masks: Masks | None = None) -> Floats:
    if masks is not None:
        logits = np.where(masks, logits, -np.inf)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@inner
def _predict(sparse: tuple, masks: Masks, step: int, weights: Floats, out: Floats) -> None:
    offsets, columns, values = sparse
    mask = masks[min(step, len(masks) - 1)]
    for action in range(len(out)):
        out[action] = 0.0 if mask[action] else -1e30
    for entry in range(offsets[step], offsets[step + 1]):
        row, value = weights[columns[entry]], values[entry]
        for action in range(len(out)):
            out[action] += value * row[action]
    top, total = out[0], 0.0
    for logit in out:
        top = max(top, logit)
    for action in range(len(out)):
        out[action] = math.exp(max(out[action] - top, np.float32(-40)))  # no subnormal numbers
        total += out[action]
    for action in range(len(out)):
        out[action] /= total


@compiled_algebra
def _descend(
    sparse: tuple,
    actions: Ints,
    masks: Masks,
    steps: Ints,
    weights: Floats,
    squares: Floats,
    errors: Floats,
) -> None:
    offsets, columns, values = sparse
    for step in steps:
        _predict(sparse, masks, step, weights, errors)
        errors[actions[step]] -= 1
        size = 0.0
        for error in errors:
            size += error * error
        for entry in range(offsets[step], offsets[step + 1]):
            column, value = columns[entry], values[entry]
            squares[column] += size * value * value
            row, rate = weights[column], np.float32(_RATE * value / math.sqrt(squares[column]))
            for action in range(len(errors)):
                row[action] -= rate * errors[action]


@compiled_algebra
def _surprisals(
    sparse: tuple,
    actions: Ints,
    masks: Masks,
    steps: Ints,
    weights: Floats,
    scratch: Floats,
    out: Floats,
) -> None:
    for index, step in enumerate(steps):
        _predict(sparse, masks, step, weights, scratch)
        out[index] = -math.log(scratch[actions[step]])
