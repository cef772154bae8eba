"""The supervised model S(s, a) = softmax over allowed a of f(s) . w_a (equation 3 of the paper).

This is multinomial logistic regression, or maximum entropy, fitted by stochastic gradient descent
with one AdaGrad step size for each feature. A pass costs (non-zero features x actions).
"""

import math

import numpy as np
from scipy.special import softmax

from mogp.core.arrays import Floats, Ints, Masks
from mogp.core.compiled import jit_fastmath, jit_helper
from mogp.learners.hybrid.models.decisions import Decisions, EarlyStopping

_LEARNING_RATE = 0.3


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
        _adagrad_pass(*data, rng.permutation(steps), weights, squares, scratch)
        average += 0.6 * (weights - average)  # smooths out the noise of the last few steps
        stopping.record(average, float(surprisals(average, decisions, validation).mean()))
    return stopping.weights


def surprisals(weights: Floats, decisions: Decisions, dialogues: Ints) -> Floats:
    """The negative log-likelihood of each logged action. exp of their mean is the perplexity."""
    steps = decisions.steps_of(dialogues)
    out, scratch = np.empty(len(steps)), np.empty(weights.shape[1], np.float32)
    _surprisals(decisions.sparse, decisions.actions, decisions.masks, steps, weights, scratch, out)
    return out


def masked_softmax(logits: Floats, masks: Masks) -> Floats:
    return softmax(np.where(masks, logits, -np.inf), axis=1)


@jit_helper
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


@jit_fastmath
def _adagrad_pass(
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
            row = weights[column]
            rate = np.float32(_LEARNING_RATE * value / math.sqrt(squares[column]))
            for action in range(len(errors)):
                row[action] -= rate * errors[action]


@jit_fastmath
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
