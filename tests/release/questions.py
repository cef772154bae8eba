"""What is asked of the stored files and of the interface, through public names alone.

`record.py` put these questions to release 52fa883, and the tests put them to today's code.
"""

import inspect
import json
import warnings
from functools import partial
from operator import attrgetter
from pathlib import Path

import gymnasium
import numpy as np
import typer.main

import mogp
from mogp.cli import app
from tests.release.environments import Machine, Offers, Slide

STORED = Path(__file__).with_name("stored")
FIXTURES = Path(__file__).parents[1] / "fixtures"
CAFES = FIXTURES / "domain-1.toml"
cafes = partial(gymnasium.make, "mogp/Dialogue-v0", domain=CAFES)

POLICIES = {
    FIXTURES / "paper-policy-1.npz": cafes,
    FIXTURES / "shared-policy-1.npz": cafes,
    STORED / "shared-single.npz": Offers,
    STORED / "shared-structure.npz": Offers,
    STORED / "paper-continuous.npz": Slide,
    STORED / "replay-discrete.npz": Machine,
    STORED / "replay-continuous.npz": Slide,
    **{
        STORED / f"kernel-{name}.npz": Slide for name in ("product", "rbf", "matern", "unbracketed")
    },
}

_SMALL = {"eval_episodes": 10, "seeds": 2, "jobs": 1, "progress": False}
RUNS = {
    "dialogue-run": partial(
        mogp.balance,
        "CamRestaurants",
        episodes=150,
        weights=[0.1, 0.5, 0.9],
        compare="handcrafted",
        **_SMALL,
    ),
    "environment-run": partial(
        mogp.balance, Machine, objectives="output,upkeep", steps=400, lattice=4, **_SMALL
    ),
}
STUDY = partial(mogp.study, domains="CamRestaurants", paper_only=True, episodes=60, **_SMALL)

_ASKED = {"speaker": "system", "acts": "request(area)"}
HISTORIES = [
    [],
    [_ASKED, {"speaker": "user", "acts": "inform(area=north)", "confidence": 0.15}],
    [_ASKED, {"speaker": "user", "acts": "inform(area=north)", "confidence": 0.95}],
]


def policy_answers(path):
    """Play an episode at each weight, and note every action and the last step's values."""
    policy, env, episodes = mogp.load_policy(path), POLICIES[path](), []
    for seed, weight in enumerate([None] * 3 if policy.weights else [0.2, 0.6, 0.9]):
        (observation, info), actions, done = env.reset(seed=seed), [], False
        while not done:
            mean, std = policy.values(observation, weight)
            actions.append(policy.action(observation, weight, mask=info.get("action_mask")))
            observation, _, terminated, truncated, info = env.step(actions[-1])
            done = terminated or truncated
        episodes.append({"actions": actions, "mean": mean.tolist(), "std": std.tolist()})
    about = ("learner", "objectives", "actions", "episodes", "weights")
    return {"played": episodes, **{name: getattr(policy, name) for name in about}}


def manager_answers():
    manager = mogp.DialogueManager(CAFES, FIXTURES / "shared-policy-1.npz")
    turns = [
        [("inform(area=north)", 0.5), ("inform(area=centre)", 0.3)],
        "inform(area=north, stars=1)",
        "request(phone)",
        "bye()",
    ]
    replies = [manager.respond(heard, weights=0.7) for heard in turns]
    return [{"act": each.act, "action": each.action, "belief": each.belief} for each in replies]


def hybrid_answers(name):
    policy = mogp.load_hybrid_policy(STORED / f"{name}.npz")
    states = HISTORIES if name == "hybrid-calls" else [[0.3, -0.2], [-1.0, 0.5], [0.0, 0.0]]
    with warnings.catch_warnings(action="ignore"):  # of falling back on the likeliest action
        return [
            {
                "actions": [policy.action(state, weights) for weights in (None, 0.2, 0.8)],
                "probabilities": policy.probabilities(state),
            }
            for state in states
        ]


def log_answers(name):
    result = mogp.hybrid(STORED / name, folds=2, calls=100, progress=False)
    return {"dialogues": result.dialogues, "actions": result.policy.actions}


def entry_point_answers():
    """The handcrafted policy's dialogues, in environments made from the entry points' names."""
    options = {"domain": "CamHotels", "setting": "env3", "error_rate": 0.3, "hang_up": False}
    env = gymnasium.envs.registration.load_env_creator("mogp.dialogue.env:DialogueEnv")(
        **options, objectives=["success", "turns", "repeats"], record=True, channel_seed=1
    )
    (observation, info), done, steps = env.reset(seed=3), False, []
    while not done:
        observation, reward, done, _, info = env.step(info["handcrafted_action"])
        steps.append([float(observation.sum()), *reward.tolist(), int(info["action_mask"].sum())])
    make = gymnasium.envs.registration.load_env_creator("mogp.dialogue.vector_env:make_vector_env")
    envs = make(num_envs=3, **options)
    (_, infos), totals = envs.reset(seed=5), np.zeros((3, 2))
    for _ in range(30):
        _, rewards, _, _, infos = envs.step(infos["handcrafted_action"])
        totals += rewards
    return {
        "steps": steps,
        "said": [turn.system for turn in env.transcript().turns],
        "names": [list(env.objective_names), list(env.action_names)],
        "scales": list(map(float, env.objective_scales)),
        "reward": [env.reward_dim, *env.reward_space.shape],
        "totals": totals.tolist(),
    }


def means(curve):
    return [{"weights": point.weights, "mean": point.mean} for point in curve]


def signatures(names):
    """Each callable's parameters in order, and whether each must be given."""
    return {
        name: {
            each.name: {"kind": each.kind.name, "required": each.default is each.empty}
            for each in inspect.signature(attrgetter(name)(mogp)).parameters.values()
            if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        }
        for name in names
    }


def flags(command=None, words="mogp"):
    command = command or typer.main.get_command(app)
    found = [f"{words} {flag}" for each in command.params for flag in each.opts if flag[0] == "-"]
    for name, inner in getattr(command, "commands", {}).items():
        found += [f"{words} {name}", *flags(inner, f"{words} {name}")]
    return found


def fields(value, path=""):
    """The dotted names of a result's fields, at every depth."""
    if isinstance(value, list | tuple):
        return {name for each in value for name in fields(each, path)}
    if isinstance(value, dict):
        return fields(list(value.values()), path)
    names = getattr(type(value), "model_fields", None) or getattr(value, "__dataclass_fields__", ())
    return {path} | {
        inner for name in names for inner in fields(getattr(value, name), f"{path}.{name}")
    }


def as_json(value):
    return json.loads(json.dumps(value))
