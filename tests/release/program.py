"""A program written against release 52fa883. It uses every public name, and must run for good."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

import mogp
from tests.release.environments import Machine, Offers, Slide

QUICK = {"eval_episodes": 10, "seeds": 2, "jobs": 1, "progress": False}


def domains(folder: Path):
    table = folder / "shops.csv"
    table.write_text("shop,area,kind,phone\na,north,books,1\nb,south,toys,2\nc,north,toys,3\n")
    reading = {"constraints": ["area", "kind"], "name_column": "shop"}
    *_, written = mogp.init_domain(table, out=folder / "shops.toml", force=True, **reading)
    summary = mogp.describe_domain(written)
    assert summary.entities == mogp.describe_domain(table, **reading).entities == 3
    assert "CamRestaurants" in [domain.name for domain in mogp.list_domains()]
    with pytest.raises(mogp.InputError):
        mogp.describe_domain("Nowhere")
    return summary


def dialogue_policy(folder: Path):
    task = {"setting": "env1", "error_rate": 0.1, "hang_up": False}
    file = folder / "policy.npz"
    mogp.train("CamRestaurants", episodes=100, seed=1, out=file, **task)
    policy = mogp.train("CamRestaurants", policy=mogp.load_policy(file), episodes=50, **task)
    assert isinstance(policy, mogp.Policy)
    assert (policy.learner, policy.episodes, policy.weights) == ("shared", 150, None)
    policy.save(file)

    observation, info = gymnasium.make("mogp/Dialogue-v0", **task).reset(seed=0)
    action = policy.action(observation, 0.7, mask=info["action_mask"])
    mean, std = policy.values(observation, (0.4, 0.6))
    assert info["action_mask"][action]
    assert len(mean) == len(std) == len(policy.actions)

    manager = mogp.DialogueManager("CamRestaurants", policy)
    reply = manager.respond([("inform(food=thai)", 0.6), ("inform(area=north)", 0.2)], weights=0.7)
    assert reply.belief["food"]["thai"] == pytest.approx(0.6)
    assert reply.action in reply.values
    manager.reset()
    assert "thai" not in manager.respond("inform(area=north)", 0.5).belief.get("food", {})

    for fixed in ("handcrafted", "random"):
        assert len(mogp.evaluate("TV", fixed, lattice=2, episodes=5, gamma=0.9).points) == 3
    return mogp.evaluate("CamRestaurants", file, weights=0.7, episodes=5, seed=2, **task)


def dialogue_balance(folder: Path):
    def confirmations(transcript: mogp.Transcript) -> int:
        return sum(turn.system.startswith("confirm(") for turn in transcript.turns)

    own = mogp.balance(
        "CamRestaurants",
        objectives=["success", "turns", mogp.Objective("confirmations", confirmations, scale=-10)],
        weights=[(0.8, 0.2, 0.0), (0.4, 0.1, 0.5)],
        require="turns<=26",
        minimize="confirmations",
        episodes=25,
        **QUICK,
    )
    assert list(own.curve[0].mean) == ["success", "turns", "confirmations"]
    result = mogp.balance(
        "CamRestaurants",
        learner="paper",
        learner_settings={"exploration": 2.0},
        episodes=150,
        weights=[0.1, 0.5, 0.9],
        compare=["single", "handcrafted"],
        rule="plateau",
        min_weight=0.1,
        refine=True,
        retrain=True,
        reference="0,-50",
        seed=1,
        **QUICK,
    )
    assert isinstance(result, mogp.Balance)
    assert result.choice.weights in [point.weights for point in result.curve]
    assert result.choice.rewards["turns"] == -1
    assert str(result)
    assert "<" in result._repr_html_()
    return result


def environment_balance(folder: Path):
    task = {"objectives": ["output", "upkeep"], "features": lambda wear: [wear], "max_steps": 6}
    out = folder / "run"
    result = mogp.balance(
        Machine, out=out, force=True, steps=300, lattice=4, gamma=0.9, **task, **QUICK
    )
    assert mogp.choose(out).choice == result.choice
    assert mogp.load_policy(out / result.policies[0]).objectives == ("output", "upkeep")
    chosen = mogp.choose(out, require=["upkeep>=-100"], maximize="output")

    env = mogp.ScalarReward(Machine(), chosen)
    env.reset(seed=0)
    _, reward, _, _, info = env.step(2)
    assert reward == pytest.approx(np.dot(chosen.choice.weights, info["vector_reward"]))
    assert mogp.ScalarReward(Machine(), 0.6, objectives=["output", "upkeep"]).weights[0] == 0.6

    assert isinstance(Offers.structure, mogp.Structure)
    policy = mogp.train(Offers, episodes=200, weights=0.5)
    assert policy.action([1, 0.9, 0.9, 0.6, 0.2, 0.1, 0.0]) == 1
    return chosen


def logs(folder: Path):
    log = mogp.collect(
        "CamRestaurants", out=folder / "log.jsonl", episodes=60, seed=1, gamma=None, force=True
    )
    assert (log.path, log.episodes) == (folder / "log.jsonl", 60)
    assert log.steps > 60
    assert log.policies
    assert log.means
    warm = mogp.balance("CamRestaurants", warm_start=log.path, episodes=25, weights=0.5, **QUICK)
    assert warm.settings.warm_start == "log.jsonl"
    result = mogp.hybrid(
        Path(__file__).with_name("stored") / "calls.jsonl",
        out=folder / "hybrid",
        weights=[0.2, 0.5, 0.8],
        reward={"success": 50},
        score="slots",
        folds=2,
        calls=100,
        trace_decay=0.8,
        gamma=1.0,
        seed=1,
        force=True,
        progress=False,
    )
    policy = mogp.load_hybrid_policy(folder / "hybrid" / "policy.npz")
    assert isinstance(result.policy, mogp.HybridPolicy)
    assert policy.action([], 0.5) == result.policy.action([], 0.5)
    assert sum(policy.probabilities([]).values()) == pytest.approx(1, abs=1e-5)
    assert {"hybrid", "logged"} <= set(result.scores)
    return result


def kernels(folder: Path):
    from gpytorch.kernels import LinearKernel, RBFKernel

    from mogp.kernels import KernelFit, On, SameAction

    for name in ("paper", "product", "rbf", "matern", "unbracketed"):
        policy = mogp.train(Slide, learner=getattr(mogp.kernels, name)(), episodes=2)
        assert mogp.kernels.dictionary_size(policy) > 0
    kernel = SameAction() * (On("belief", RBFKernel()) + On("weights", LinearKernel()))
    fitted = mogp.kernels.fit(Slide, kernel, episodes=5, points=20, seed=1)
    assert isinstance(fitted, KernelFit)
    mogp.train(Slide, learner=fitted.kernel, episodes=2, out=folder / "kernel.npz")
    assert mogp.load_policy(folder / "kernel.npz", kernel=fitted.kernel).episodes == 2
    return fitted


def study(folder: Path):
    result = mogp.study(
        learner="shared",
        domains=["CamRestaurants"],
        paper_only=True,
        hang_up=False,
        compare="single",
        episodes=30,
        seed=1,
        **QUICK,
    )
    assert result.domains[0].with_hang_up is None
    assert result.claims
    return result


PARTS = (domains, dialogue_policy, dialogue_balance, environment_balance, logs, kernels, study)
