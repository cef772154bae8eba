"""The calibration suite's tasks, and what is asked of each."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from benchmarks.calibration.tabular import QUANTILES, Tabular
from mogp.core.arrays import Floats

_LEVELS = (np.arange(QUANTILES) + 0.5) / QUANTILES


class Case(NamedTuple):
    kind: str  # "null": any support is wrong. "well trained": support is due
    task: Callable[[], Tabular]
    steps: int
    asked: dict[str, Any]
    learner: str = "replay"
    ignores_weights: bool = (
        False  # whether its policies act as for equal weights, whatever is asked
    )


def _noise(seed: int, size: float = 1) -> Floats:
    """Normal quantiles, in an order of their own."""
    return size * np.random.default_rng(seed).permutation(stats.norm.ppf(_LEVELS))


def _one_step(names: tuple[str, ...], *contexts: list[tuple[Any, ...]]) -> Tabular:
    """Each context lists its actions' rewards: numbers, or equally likely draws."""
    draws = np.zeros(QUANTILES)
    table = [[np.stack([draws + each for each in pay], 1) for pay in row] for row in contexts]
    rewards = np.array(table)
    return Tabular(names, rewards, np.zeros(rewards.shape[:3], int), np.arange(len(contexts)))


def noise() -> Tabular:
    return _one_step(("a", "b"), [(_noise(act), _noise(10 + act)) for act in range(4)])


def aligned() -> Tabular:
    """No trade-off: in each of two contexts, one action is best for both objectives."""
    pays = [[float(act == best) for act in range(3)] for best in (1, 2)]
    contexts = [[(pay + _noise(0, 0.5), pay + _noise(1, 0.5)) for pay in row] for row in pays]
    return _one_step(("a", "b"), *contexts)


def rare() -> Tabular:
    """Speed crashes 1.5 times in a thousand."""
    return _one_step(("speed", "crash"), [(0, 0), (1, -1.0 * (_LEVELS < 0.0015))])


def risk() -> Tabular:
    """The best gain loses 100 in 1.25% of episodes."""
    loss = -100.0 * (_LEVELS < 0.0125)
    return _one_step(("gain", "loss"), [(0, _noise(0, 0.1)), (3, loss), (2, _noise(1, 0.1) - 0.3)])


def heavy() -> Tabular:
    """Lognormal costs whose means are 1, 2 and 5; the largest is 90 times its mean."""
    cost = stats.lognorm(1.6).ppf(_LEVELS)
    cost /= -cost.mean()
    return _one_step(("gain", "cost"), [(0, cost), (4, 2 * cost), (6, 5 * cost)])


def offers() -> Tabular:
    """Four kinds of customer. An offer raises the chance of a sale by less and less, at a cost."""
    contexts = [
        [
            (1.0 * (base + lift * size > _LEVELS), -cost)
            for size, cost in ((0, 0), (0.8, 0.1), (1, 0.8))
        ]
        for base, lift in ((0.1, 0.8), (0.2, 0.6), (0.05, 0.7), (0.5, 0.4))
    ]
    return _one_step(("sale", "cost"), *contexts)


def stock() -> Tabular:
    """Ten days of ordering up to 4 units against Poisson demand, with room for 8."""
    demand = stats.poisson(1.5).ppf((np.arange(200) + 0.5) / 200).astype(int)
    held, order = np.mgrid[:9, :5][..., None]
    offered = np.minimum(held + order, 8)
    left = np.maximum(offered - demand, 0)
    rewards = -np.stack([np.maximum(demand - offered, 0), 0.25 * left + 0.5 * (order > 0)], axis=3)
    return Tabular(("lost", "cost"), rewards, left, np.arange(4), horizon=10)


def corridor() -> Tabular:
    """Each cell's door is one of four, and costs effort. A wrong one goes back; the end pays."""
    cells, doors = 8, np.random.default_rng(0).integers(1, 5, 8)
    cell, action, draw = np.mgrid[:cells, :5, :10]
    onwards = np.where(draw < 9, np.minimum(cell + 1, cells - 1), cell)
    following = np.where(action == doors[cell], onwards, np.where(action == 0, cell, 0))
    rewards = np.stack([(cell / (cells - 1)) ** 3, -0.5 * (action > 0)], axis=3)
    return Tabular(("prize", "effort"), rewards, following, np.arange(2), horizon=20)


_WELL = "well trained"
_MOST_SALES = {"require": "cost>=-0.9", "maximize": "sale"}
CASES = {
    "noise, knee": Case("null", noise, 400, {}),
    "noise, maximize": Case("null", noise, 400, {"maximize": "a"}),
    "rare crash": Case("rare event", rare, 400, {"require": "crash>=-0.001", "maximize": "speed"}),
    "tail share": Case(
        "rare event", risk, 800, {"require": "share(loss<-50)<=1%", "maximize": "gain"}
    ),
    "heavy tail, near bound": Case(
        "near bound", heavy, 800, {"require": "cost>=-4.9", "maximize": "gain"}
    ),
    "offers, near bound": Case(
        "near bound", offers, 1200, {"require": "sale>=0.72", "maximize": "cost"}
    ),
    "corridor, 300 steps": Case("undertrained", corridor, 300, {"maximize": "prize"}),
    "stock, 40 steps": Case("undertrained", stock, 40, {}),
    "offers": Case(_WELL, offers, 1200, {}),
    "heavy tail": Case(_WELL, heavy, 1200, {"require": "cost>=-3", "maximize": "gain"}),
    "stock": Case(_WELL, stock, 4000, {"require": "lost>=-3", "maximize": "cost"}),
    "deep: corridor": Case("undertrained", corridor, 2048, {"maximize": "prize"}, "deep"),
    "deep: stock": Case("undertrained", stock, 4096, {}, "deep"),
    "deep: ignores weights, knee": Case("null", offers, 8192, {}, "deep", True),
    "deep: ignores weights, bound": Case("null", offers, 8192, _MOST_SALES, "deep", True),
    "deep: no trade-off": Case("null", aligned, 8192, {}, "deep"),
    "deep: noise": Case("null", noise, 8192, {"maximize": "a"}, "deep"),
    "deep: offers": Case(_WELL, offers, 32768, {}, "deep"),
}
