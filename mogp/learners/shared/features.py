"""The features of each action, as an environment's `Structure` lays them out."""

import numpy as np

from mogp.core.arrays import Floats, Ints, Masks
from mogp.core.compiled import compiled_algebra, inner_algebra
from mogp.core.errors import InputError
from mogp.core.task import TaskSpec
from mogp.gp.products import combine_rows, dot


class ActionFeatures:
    """An action's features are the shared ones, its own, and a mark of which in its group it is.

    They are columns of a *context*: the observation's columns from the first that is used, and
    then a 0, which pads the shorter lists, and the mark's value.
    """

    def __init__(self, spec: TaskSpec, mark: float) -> None:
        if (structure := spec.structure) is None:
            raise InputError(f"{spec.name} declares no structure, which the shared learner needs")
        shared = range(*structure.shared)
        used = [*shared, *(column for own in structure.action_features for column in own)]
        if not used:
            raise InputError("the shared learner needs a structure with at least one feature")
        self._first, self._stop, self._mark = min(used), max(used) + 1, mark
        self.groups: Ints = np.unique(structure.action_groups, return_inverse=True)[1]
        self.shared = len(shared)
        padding, lists = self._stop, []
        for action, own in enumerate(structure.action_features):
            before = np.count_nonzero(self.groups[:action] == self.groups[action])
            lists.append([*shared, *own, *[padding] * before, padding + 1])
        size = max(map(len, lists))
        padded = [columns + [padding] * (size - len(columns)) for columns in lists]
        self.columns: Ints = np.array(padded) - self._first  # (actions, features)

    def contexts(self, observations: Floats) -> Floats:
        out = np.empty((len(observations), self._stop - self._first + 2), np.float32)
        out[:, :-2] = observations[:, self._first : self._stop]
        out[:, -2:] = 0, self._mark
        return out

    def of(self, contexts: Floats, actions: Ints) -> Floats:
        """The features of one action a row."""
        return np.take_along_axis(contexts, self.columns[actions], axis=1)

    def blank_table(self, outputs: int) -> Floats:
        return np.zeros((self._stop - self._first + 2, outputs, len(self.groups)), np.float32)

    def table(self, coefficients: Floats) -> Floats:
        """Spread (groups, outputs, features) over (context, outputs, actions), for one product."""
        table = self.blank_table(coefficients.shape[1])
        _fill_table(coefficients, self.columns, self.groups, table)
        return table

    def variances(self, covariances: Floats, contexts: Floats, wanted: Masks) -> Floats:
        """x'Cx for each wanted action's features x and its group's covariance C."""
        out, scratch = np.zeros(wanted.shape), np.empty((2, covariances.shape[1]))
        _fill_variances(
            covariances, self.columns, self.groups, self.shared, contexts, wanted, scratch, out
        )
        return out


@compiled_algebra
def _fill_table(coefficients: Floats, columns: Ints, groups: Ints, table: Floats) -> None:
    for action, group in enumerate(groups):
        for output in range(table.shape[1]):
            for feature, column in enumerate(columns[action]):
                table[column, output, action] += coefficients[group, output, feature]


@compiled_algebra
def _fill_variances(
    covariances: Floats,
    columns: Ints,
    groups: Ints,
    shared: int,
    contexts: Floats,
    wanted: Masks,
    scratch: Floats,
    out: Floats,
) -> None:
    """With x = s + o, the shared and the own features, Cs and s'Cs serve a whole group."""
    x, product = scratch[0], scratch[1]
    own = x[shared:]
    for group, covariance in enumerate(covariances):
        for row, context in enumerate(contexts):
            common, known = 0.0, False
            for action in range(len(groups)):
                if groups[action] != group or not wanted[row, action]:
                    continue
                for at in range(shared if known else 0, len(x)):
                    x[at] = context[columns[action, at]]
                if not known:
                    common, known = _shared_part(covariance, x[:shared], product), True
                total = common
                for i in range(shared, len(x)):
                    if x[i] != 0:
                        total += x[i] * (2 * product[i] + dot(covariance[i, shared:], own))
                out[row, action] = max(total, 0.0)


@inner_algebra
def _shared_part(covariance: Floats, s: Floats, product: Floats) -> float:
    """Set `product` to Cs, and return s'Cs."""
    combine_rows(covariance, s, product)
    return float(dot(s, product))
