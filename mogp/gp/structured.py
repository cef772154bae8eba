"""The features of each action, as an environment's `Structure` lays them out."""

import numpy as np

from mogp.core.arrays import Floats, Ints, Masks
from mogp.core.compiled import compiled_algebra
from mogp.core.errors import InputError
from mogp.core.task import TaskSpec
from mogp.gp.products import combine_rows, dot


class ActionFeatures:
    """An action's features: the shared ones, its own, and a one-hot of its place in its group.

    All are read from a *context* row. That holds the observation's columns that are used, then a 0
    to pad shorter lists, then `mark`, the value of the one-hot entry.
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
        self._members = self.groups.argsort(kind="stable")  # the actions, group by group
        self._starts = np.append(0, np.bincount(self.groups).cumsum())

    def contexts(self, observations: Floats) -> Floats:
        """The context row of each observation."""
        out = np.empty((len(observations), self._stop - self._first + 2), np.float32)
        out[:, :-2] = observations[:, self._first : self._stop]
        out[:, -2:] = 0, self._mark
        return out

    def of(self, contexts: Floats, actions: Ints) -> Floats:
        """The features of each row's action: (rows, features)."""
        starts = np.arange(0, contexts.size, contexts.shape[1])
        return contexts.take(self.columns[actions] + starts[:, None])  # twice as quick as by axis

    def blank_table(self, outputs: int) -> Floats:
        return np.zeros((self._stop - self._first + 2, outputs, len(self.groups)), np.float32)

    def table(self, coefficients: Floats) -> Floats:
        """Lay out coefficients, (groups, outputs, features), as (context, outputs, actions).

        One product with the contexts then gives every action's mean.
        """
        table = self.blank_table(coefficients.shape[1])
        _fill_table(coefficients, self.columns, self.groups, table)
        return table

    def variances(self, covariances: Floats, contexts: Floats, wanted: Masks) -> Floats:
        """x'Cx for each wanted action's features x and its group's covariance C."""
        out, scratch = (
            np.zeros(wanted.shape),
            np.empty((2, covariances.shape[1]), covariances.dtype),
        )
        places = np.empty(covariances.shape[1], np.int64)
        layout = self.columns, self._members, self._starts, self.shared
        _fill_variances(covariances, layout, contexts, wanted, scratch, places, out)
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
    layout: tuple[Ints, Ints, Ints, int],
    contexts: Floats,
    wanted: Masks,
    scratch: Floats,
    places: Ints,
    out: Floats,
) -> None:
    """Compute x'Cx as s'Cs + 2 o'Cs + o'Co, for shared features s and an action's own o.

    Cs and s'Cs are computed once for a whole group.
    """
    columns, members, starts, shared = layout
    x, product = scratch[0], scratch[1]
    for group in range(len(covariances)):
        covariance = covariances[group]
        for row in range(len(contexts)):
            common = -1.0
            for member in range(starts[group], starts[group + 1]):
                action = members[member]
                if not wanted[row, action]:
                    continue
                if common < 0:
                    for at in range(shared):
                        x[at] = contexts[row, columns[action, at]]
                    combine_rows(covariance, x[:shared], product)
                    common = abs(float(dot(x[:shared], product)))
                count = 0  # most own features are 0, so list the others
                for at in range(shared, len(x)):
                    x[count], places[count] = contexts[row, columns[action, at]], at
                    count += x[count] != 0
                total = common
                for i in range(count):
                    cross = product[places[i]]
                    for j in range(i):
                        cross += covariance[places[i], places[j]] * x[j]
                    total += x[i] * (2 * cross + covariance[places[i], places[i]] * x[i])
                out[row, action] = total if total > 0 else 0.0
