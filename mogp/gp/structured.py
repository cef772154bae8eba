"""The `shared` learner's features of each action, read from a task's declared `Structure`."""

import numpy as np

from mogp.core.arrays import Floats, Ints, Masks
from mogp.core.compiled import jit_fastmath
from mogp.core.errors import InputError
from mogp.core.task import TaskSpec
from mogp.gp.products import combine_rows, dot


class ActionFeatures:
    """An action's features: the shared ones, its own, and a one-hot of its place in its group.

    All are read from a *context* row. That holds the observation's columns that are used, then a 0
    to pad shorter lists, then `one_hot_value`, the value of the one-hot entry.
    """

    def __init__(self, spec: TaskSpec, one_hot_value: float) -> None:
        if (structure := spec.structure) is None:
            raise InputError(f"{spec.name} declares no structure, which the shared learner needs")
        shared = range(*structure.shared)
        used = [*shared, *(column for own in structure.action_features for column in own)]
        if not used:
            raise InputError("the shared learner needs a structure with at least one feature")
        self._first, self._stop = min(used), max(used) + 1
        self._one_hot_value = one_hot_value
        self.groups: Ints = np.unique(structure.action_groups, return_inverse=True)[1]
        self.shared = len(shared)
        padding, column_lists = self._stop, []
        for action, own in enumerate(structure.action_features):
            place_in_group = np.count_nonzero(self.groups[:action] == self.groups[action])
            column_lists.append([*shared, *own, *[padding] * place_in_group, padding + 1])
        size = max(map(len, column_lists))
        padded = [columns + [padding] * (size - len(columns)) for columns in column_lists]
        self.columns: Ints = np.array(padded) - self._first  # (actions, features)
        self._members = self.groups.argsort(kind="stable")  # the actions, group by group
        self._starts = np.append(0, np.bincount(self.groups).cumsum())

    def contexts(self, observations: Floats) -> Floats:
        """The context row of each observation."""
        out = np.empty((len(observations), self._stop - self._first + 2), np.float32)
        out[:, :-2] = observations[:, self._first : self._stop]
        out[:, -2:] = 0, self._one_hot_value
        return out

    def of(self, contexts: Floats, actions: Ints) -> Floats:
        """The features of each row's action: (rows, features)."""
        starts = np.arange(0, contexts.size, contexts.shape[1])
        return contexts.take(self.columns[actions] + starts[:, None])  # flat indices: 2x faster

    def blank_table(self, outputs: int) -> Floats:
        return np.zeros((self._stop - self._first + 2, outputs, len(self.groups)), np.float32)

    def table(self, coefficients: Floats) -> Floats:
        """Lay out coefficients, (groups, outputs, features), as (context, outputs, actions).

        One product with the contexts then gives every action's mean.
        """
        table = self.blank_table(coefficients.shape[1])
        _fill_table(coefficients, self.columns, self.groups, table)
        return table

    def variances(self, covariances: Floats, contexts: Floats, masks: Masks) -> Floats:
        """x · C x for each allowed action's features x and its group's covariance C."""
        out = np.zeros(masks.shape)
        scratch = np.empty((2, covariances.shape[1]), covariances.dtype)
        nonzero_at = np.empty(covariances.shape[1], np.int64)
        layout = self.columns, self._members, self._starts, self.shared
        _fill_variances(covariances, layout, contexts, masks, scratch, nonzero_at, out)
        return out


@jit_fastmath
def _fill_table(coefficients: Floats, columns: Ints, groups: Ints, table: Floats) -> None:
    for action, group in enumerate(groups):
        for output in range(table.shape[1]):
            for feature, column in enumerate(columns[action]):
                table[column, output, action] += coefficients[group, output, feature]


@jit_fastmath
def _fill_variances(
    covariances: Floats,
    layout: tuple[Ints, Ints, Ints, int],
    contexts: Floats,
    masks: Masks,
    scratch: Floats,
    nonzero_at: Ints,
    out: Floats,
) -> None:
    """x · C x = s · C s + 2 o · C s + o · C o, for shared features s and an action's own o."""
    columns, members, starts, n_shared = layout
    x, cov_s = scratch[0], scratch[1]
    for group in range(len(covariances)):
        covariance = covariances[group]
        for row in range(len(contexts)):
            shared_term = -1.0  # s · C s; it and C s are computed once for the whole group
            for member in range(starts[group], starts[group + 1]):
                action = members[member]
                if not masks[row, action]:
                    continue
                if shared_term < 0:
                    for feature in range(n_shared):
                        x[feature] = contexts[row, columns[action, feature]]
                    combine_rows(covariance, x[:n_shared], cov_s)
                    shared_term = abs(float(dot(x[:n_shared], cov_s)))
                n_nonzero = 0  # most own features are 0, so list the others
                for feature in range(n_shared, len(x)):
                    x[n_nonzero] = contexts[row, columns[action, feature]]
                    nonzero_at[n_nonzero] = feature
                    n_nonzero += x[n_nonzero] != 0
                total = shared_term
                for i in range(n_nonzero):
                    cross = cov_s[nonzero_at[i]]
                    for j in range(i):
                        cross += covariance[nonzero_at[i], nonzero_at[j]] * x[j]
                    total += x[i] * (2 * cross + covariance[nonzero_at[i], nonzero_at[i]] * x[i])
                out[row, action] = total if total > 0 else 0.0
