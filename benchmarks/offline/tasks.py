"""Logs whose policies can be valued exactly. Each task draws a table, and knows the truth."""

from collections.abc import Callable
from importlib.metadata import distribution
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.stats import poisson

from benchmarks.common import DATA

Act = Callable[[pl.DataFrame], Any]  # a table of states -> an action for each row


class Draw(NamedTuple):
    table: pl.DataFrame
    options: dict[str, Any]  # for `mogp.offline`
    truth: Callable[[Act], np.ndarray]  # a policy's mean of each objective


class Routing:
    """Real questions, marked for a small and a large model. The log hides one of the marks."""

    def __init__(self) -> None:
        if not DATA.is_dir():
            raise SystemExit(f"Skipped: this needs routing.csv. Set MOGP_DATA (nothing at {DATA}).")
        questions = pl.read_csv(DATA / "logs" / "routing.csv")
        self.marks = questions.select("small_correct", "large_correct").to_numpy()
        self.states = questions.select("subject", "words", "digits")
        words = np.log(questions["words"].to_numpy())
        self.chances = np.clip(0.35 + 0.15 * (words - words.mean()) / words.std(), 0.1, 0.9)

    def draw(self, rng: np.random.Generator, *, split: bool = False) -> Draw:
        """Draw 70% as many questions as there are, and take all of them as the truth.

        With `split`, draw without replacement, and take the other 30% as the truth.
        """
        count, size = len(self.marks), int(0.7 * len(self.marks))
        rows = rng.choice(count, size, replace=not split)
        judged = np.setdiff1d(np.arange(count), rows) if split else np.arange(count)
        large = (rng.random(size) < self.chances[rows]).astype(int)
        table = self.states[rows].with_columns(
            model=np.array(["small", "large"])[large],
            p=np.where(large, self.chances[rows], 1 - self.chances[rows]),
            correct=self.marks[rows, large],
            cost=large,
        )

        def truth(act: Act) -> np.ndarray:
            calls = (np.asarray(act(self.states[judged])) == "large").astype(int)
            return np.array([self.marks[judged, calls].mean(), calls.mean()])

        options = {"action": "model", "objectives": ["correct", "cost"], "costs": ["cost"]}
        return Draw(table, {**options, "state": self.states.columns, "propensity": "p"}, truth)


class Chain:
    """A finite decision process. A subclass sets these, and says what its table holds."""

    states: pl.DataFrame  # a row for each state that is not terminal
    moves: np.ndarray  # (states, actions, states): rows sum to less than 1 where it can end
    outcomes: np.ndarray  # (states, actions, objectives): means
    first: np.ndarray
    horizon: int

    def value(self, chances: np.ndarray) -> np.ndarray:
        """The mean totals of a policy that takes each action with these chances."""
        moves = np.einsum("sa,san->sn", chances, self.moves)
        here, visits = self.first, np.zeros(len(self.first))
        for _ in range(self.horizon):
            visits, here = visits + here, here @ moves
            if here.sum() < 1e-6:
                break
        return visits @ np.einsum("sa,sak->sk", chances, self.outcomes)

    def truth(self, act: Act) -> np.ndarray:
        return self.value(np.eye(self.moves.shape[1])[np.asarray(act(self.states))])

    def optimum(self, mix: np.ndarray) -> float:
        """The highest mean total of outcomes . mix, by value iteration over the horizon."""
        values = np.zeros(len(self.first))
        for _ in range(self.horizon):
            values = (self.outcomes @ mix + self.moves @ values).max(axis=1)
        return float(self.first @ values)


class Sepsis(Chain):
    """ICU-Sepsis (Choudhary, Gupta and Thomas 2024). Its logs are synthetic."""

    horizon = 500

    def __init__(self) -> None:
        file = distribution("icu-sepsis").locate_file("icu_sepsis/envs/assets/dynamics.npz")
        model, live = np.load(str(file)), 713  # then come death, survival and an absorbing state
        moves = model["tx_mat"][:live]
        self.moves, self._cumulative = moves[..., :live].copy(), moves.cumsum(axis=2)
        self.doses = (np.arange(25) // 5 + np.arange(25) % 5) / 8
        self.outcomes = np.stack(np.broadcast_arrays(moves[..., live + 1], self.doses), axis=2)
        self.first, self.behaviour = model["d_0"][:live], model["expert_policy"][:live]
        self.states = pl.DataFrame(model["state_cluster_centers"][:live])

    def draw(self, rng: np.random.Generator, episodes: int = 10_000) -> Draw:
        live, steps = len(self.first), []
        going, here = np.arange(episodes), rng.choice(live, episodes, p=self.first)
        while len(going):
            actions = _pick(self.behaviour[here].cumsum(axis=1), rng)
            following = _pick(self._cumulative[here, actions], rng)
            steps.append((going, np.full(len(going), len(steps)), here, actions, following))
            going, here = going[following < live], following[following < live]
        episode, step, here, actions, following = map(np.concatenate, zip(*steps, strict=True))
        table = self.states[here].with_columns(
            patient=episode,
            step=step,
            treatment=actions,
            survival=(following == live + 1).astype(int),
            dose=self.doses[actions],
        )
        options = {"action": "treatment", "objectives": ["survival", "dose"], "costs": ["dose"]}
        return Draw(
            table, {**options, "episode": "patient", "step": "step", "randomized": True}, self.truth
        )


class Inventory(Chain):
    """Order 0 to 5 units a day against Poisson demand, for 50 days. Orders are logged at random."""

    horizon = 50

    def __init__(self) -> None:
        demands = np.arange(40)
        offered = np.minimum(12, np.add.outer(np.arange(13), np.arange(6)))[..., None]
        chances, self._left = poisson.pmf(demands, 2), np.maximum(offered - demands, 0)
        costs = self._left + 3.0 * (np.arange(6) > 0)[:, None]
        self._results = np.stack([np.maximum(demands - offered, 0), costs], axis=3)
        self.moves = np.einsum("d,sadn->san", chances, np.eye(13)[self._left])
        self.outcomes = np.einsum("d,sadk->sak", chances, self._results)
        self.first, self.states = np.eye(13)[3], pl.DataFrame({"stock": np.arange(13)})
        self.behaviour = np.full((13, 6), 1 / 6)

    def draw(self, rng: np.random.Generator, episodes: int = 400) -> Draw:
        stock, days = np.full(episodes, 3), []
        for day in range(self.horizon):
            order, demand = rng.integers(6, size=episodes), rng.poisson(2, episodes)
            lost, cost = self._results[stock, order, demand].T
            row = {"shop": np.arange(episodes), "day": day, "stock": stock, "order": order}
            days.append(pl.DataFrame({**row, "lost": lost, "cost": cost}))
            stock = self._left[stock, order, demand]
        options = {"action": "order", "objectives": ["lost", "cost"], "costs": ["lost", "cost"]}
        return Draw(
            pl.concat(days),
            {**options, "episode": "shop", "step": "day", "randomized": True},
            self.truth,
        )


def _pick(cumulative: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (cumulative < rng.random((len(cumulative), 1)) * cumulative[:, -1:]).sum(axis=1)
