"""What is asked of the files that release 1165cc4 stored, through public names alone.

`record.py` put these questions to that release, and the tests put them to today's code.
"""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from gymnasium.spaces import Box

import mogp
from tests.release import questions as first
from tests.release.environments import Machine, Offers, Slide

STORED = Path(__file__).with_name("stored")


class Glide(Slide):
    """`Slide` with a continuous action."""

    action_space = Box(0, 2, (1,))

    def step(self, action):
        return super().step(float(action[0]))


POLICIES = {
    "shared": first.cafes,
    "structure": Offers,
    "paper": first.cafes,
    "replay": Machine,
    "kernel": Slide,
    "model": Glide,
}
SEARCH = {"start": {"speed": 1, "effort": 0.01}, "require": "energy<=4", "maximize": "speed"}
_ROLES = {"objectives": ["sales", "cost"], "costs": ["cost"], "progress": False}
TABLES = {
    "decisions": partial(mogp.offline, action="offer", propensity="p", **_ROLES),
    "doses": partial(mogp.offline, action="dose", bins=3, **_ROLES),
    "episodes": partial(mogp.offline, action="offer", episode="id", step="week", **_ROLES),
}


def train(weights, seed):
    speed = min(weights["speed"] / (2 * weights["effort"]), 10)
    speed *= np.random.default_rng(seed).normal(1, 0.01)
    return {"speed": speed, "energy": speed**2}


def table(name, rows=1500):
    """A synthetic experiment, in which an offer helps older customers on the basic plan."""
    rng = np.random.default_rng(0)
    age, plan = rng.integers(20, 80, rows), rng.choice(["basic", "plus"], rows)
    dose = rng.random(rows)
    given = dose if name == "doses" else (dose > 0.5) * 1.0
    sales = 1 + 3 * given * (age > 50) * (plan == "basic") + rng.normal(0, 0.5, rows)
    columns = {"age": age, "plan": plan, "sales": sales, "cost": given}
    offer = np.where(given, "voucher", "none")
    own = {
        "decisions": {"offer": offer, "p": np.full(rows, 0.5)},
        "doses": {"dose": dose},
        "episodes": {"offer": offer, "id": np.arange(rows) // 3, "week": np.arange(rows) % 3},
    }
    return pl.DataFrame(columns | own[name])


def policy_answers(name):
    """Play an episode at each weight, and note every action."""
    policy, env, episodes = mogp.load_policy(STORED / f"{name}.npz"), POLICIES[name](), []
    for seed, weight in enumerate([0.2, 0.6, 0.9]):
        (observation, info), actions, done = env.reset(seed=seed), [], False
        while not done:
            action = policy.action(observation, weight, mask=info.get("action_mask"))
            actions.append(np.asarray(action).tolist())
            observation, _, terminated, truncated, info = env.step(action)
            done = terminated or truncated
        episodes.append(actions)
    about = ("learner", "objectives", "episodes", "weights")
    return {"played": episodes, **{each: getattr(policy, each) for each in about}}


def table_answers(name, path):
    policy = mogp.load_table_policy(path)
    rows = table(name, 60).select(policy.columns)
    actions = [list(policy.action(rows, weights)) for weights in (0.1, 0.3, 0.5, 0.9)]
    about = ("columns", "actions", "objectives", "weights")
    return {"given": actions, **{each: getattr(policy, each) for each in about}}


def hybrid_answers(name, path):
    policy = mogp.load_hybrid_policy(path)
    states = first.HISTORIES if name == "calls" else [[0.3, -0.2], [-1.0, 0.5], [0.0, 0.0]]
    with warnings.catch_warnings(action="ignore"):  # of falling back on the likeliest action
        return [
            {
                "actions": [policy.action(state, weights) for weights in (0.2, 0.8)],
                "probabilities": policy.probabilities(state),
            }
            for state in states
        ]


def setting_answers():
    """The handcrafted policy's outcomes in the stored setting."""
    tested = mogp.evaluate(
        "CamRestaurants", "handcrafted", weights=0.5, episodes=50, setting=STORED / "setting.toml"
    )
    return tested.points[0].mean
