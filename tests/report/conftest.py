"""Made-up results whose every number is known, so that outputs can be checked against them."""

import numpy as np
import pytest

from mogp.commands.balance import results as sweep_types
from mogp.commands.study import results as study_types
from mogp.commands.study.report import study_report
from mogp.core.task import Objectives, TaskSummary
from mogp.core.weights import simplex_lattice
from mogp.decision import results as types
from mogp.dialogue.conventions import dialogue_conventions
from mogp.report.writer import write_report

SETTINGS = sweep_types.RunSettings(
    episodes=3000, steps=None, eval_episodes=300, seeds=5, seed=0, learner_settings={"gamma": 1.0}
)
SUCCESSES = (0.0, 0.1, 0.6, 0.9, 0.93, 0.95, 0.94, 0.95, 0.92)


def point(weights, mean, margin=0.02):
    return types.Point(
        weights=weights,
        mean=mean,
        ci95={name: (value * (1 - margin), value * (1 + margin)) for name, value in mean.items()},
        utility=float(np.dot(weights, list(mean.values()))),
    )


def dialogue_curve(scale=1.0):
    return [
        point(
            (tenths / 10, (10 - tenths) / 10),
            {"success": success * scale, "turns": 1 + 6 * success + tenths / 5},
        )
        for tenths, success in enumerate(SUCCESSES, 1)
    ]


def approach(episodes, objectives):
    metrics = sweep_types.Metrics(
        expected_utility=12.5,
        set_expected_utility=13.25,
        hypervolume=1234.5,
        reference_point=[-7.5] * objectives,
    )
    return sweep_types.Approach(
        note="A policy.", training_episodes=episodes, training_steps=7 * episodes, metrics=metrics
    )


def run(task, curves, chosen, rewards=None, **rest):
    return sweep_types.BalanceResult(
        learner="paper",
        objectives=task.objectives.names,
        curves=curves,
        choice=types.Choice(
            weights=chosen.weights,
            rewards=rewards,
            rule="plateau",
            status="chosen",
            message="It levels off.",
            criteria=types.Criteria(rule="plateau"),
            point=chosen,
            break_even=0.25 if task.conventions.giving_up else None,
            verdict="supported",
            checks=[types.Check(name="learned", passed=True, detail="It beats random actions.")],
            wins=[types.Win(weights=chosen.weights, share=0.9), types.Win(weights=None, share=0.1)],
        ),
        task=task,
        approaches={
            key: approach({"paper": 3000, "single": 9000}.get(key, 0), len(task.objectives))
            for key in curves
        },
        settings=SETTINGS,
        versions={"mogp": "0.1.0"},
        command=f"mogp balance {task.name}",
        **rest,
    )


def retraining():
    def learning(weight, reward, last):
        weights = (weight, 1 - weight)
        points = [point(weights, {"success": s, "turns": 8 - s}) for s in (0.5, 0.7, last)]
        rewards = {"success": reward, "turns": -1}
        return sweep_types.LearningCurve(weights=weights, rewards=rewards, points=points)

    return sweep_types.Retraining(
        trained=(400, 800, 1200),
        unit="episodes",
        chosen=learning(0.6, 30, 0.875),
        standard=learning(0.5, 20, 0.825),
        differences={
            "success": types.Difference(mean=0.05, ci95=(0.02, 0.08), p_value=0.004),
            "turns": types.Difference(mean=-0.05, ci95=(-0.2, 0.1), p_value=0.5),
        },
        message="The chosen balance succeeds more often.",
    )


def dialogue_run(name="Cafes", *, source="synthetic", said="hello()", hang_up=True, chosen=5):
    task = TaskSummary(
        name=name,
        source=source,
        env_id=None,
        objectives=Objectives(names=("success", "turns"), scales=(40, -2)),
        details={"setting": "env3", "error_rate": 0.15, "hang_up": hang_up},
    )
    task = task.model_copy(update={"conventions": dialogue_conventions(task)})
    curve = dialogue_curve()
    success, turns = curve[chosen].weights
    return run(
        task,
        {"paper": curve, "single": dialogue_curve(0.9)},
        curve[chosen],
        {"success": round(20 * success / turns, 6), "turns": -1.0},
        retraining=retraining(),
        stages=[
            sweep_types.Stage(
                episodes=episodes,
                steps=7 * episodes,
                points=dialogue_curve(scale),
                chosen_weights=curve[pick].weights,
            )
            for episodes, scale, pick in ((750, 0.5, 7), (1500, 0.8, 6), (3000, 1, chosen))
        ],
        samples=[
            sweep_types.Sample(weights=each.weights, lines=[said, f"said at {each.weights[0]}"])
            for each in curve
        ],
    )


def environment_run(names, lattice=3):
    task = TaskSummary(
        name="Maze-v0",
        source="environment",
        env_id="Maze-v0",
        objectives=Objectives(names=tuple(names), scales=[1] * len(names)),
        details={},
    )
    sizes = 10.0 ** (np.arange(len(names)) % 4)
    curve = [
        point(weights, dict(zip(names, np.sqrt(weights) * sizes, strict=True)))
        for weights in simplex_lattice(len(names), lattice)
    ]
    return run(task, {"paper": curve}, curve[len(curve) // 2])


def study():
    def domain(name, constraints, chosen):
        size = study_types.DomainSize(constraints=constraints, requests=9, entities=110)
        paper = study_types.PaperRow(
            size=size,
            success_weight=0.4,
            success_reward=14,
            standard_success=0.888,
            chosen_success=0.862,
            standard_turns=6.4,
            chosen_turns=6.3,
        )
        runs = [dialogue_run(name, said=name, hang_up=on, chosen=chosen) for on in (True, False)]
        without = runs[1] if name == "Inns" else None
        retrained = retraining()
        control = study_types.Control(
            hang_up=True,
            curve=retrained.standard.model_copy(
                update={"points": retrained.chosen.points[1:2] * 3}
            ),
            differences={"success": types.Difference(mean=0.175, ci95=(0.1, 0.25), p_value=0.01)},
            corrected_p_values={"standard": 0.008, "control": 0.02},
        )
        return study_types.DomainStudy(
            name=name,
            size=size,
            paper=paper,
            with_hang_up=runs[0],
            without_hang_up=without,
            controls=[control],
        )

    return study_types.StudyResult(
        learner="paper",
        source="synthetic",
        domains=[domain("Cafes", 3, 4), domain("Inns", 6, 5)],
        error_rates=[
            study_types.ErrorRateRun(error_rate=rate, result=dialogue_run(chosen=chosen))
            for rate, chosen in ((0.0, 4), (0.3, 6))
        ],
        claims=[
            study_types.Claim(
                name="Plateau",
                hang_up=on,
                finding=finding,
                evidence="It was seen.",
            )
            for on, finding in ((True, "too noisy to tell"), (False, "contradicted"))
        ],
        settings=SETTINGS,
        versions={"mogp": "0.1.0"},
        command="mogp study",
    )


def with_choice(result, **changes):
    choice = types.Choice.model_validate({**dict(result.choice), **changes})
    return result.model_copy(update={"choice": choice})


@pytest.fixture(scope="session")
def change_choice():
    return with_choice


@pytest.fixture(scope="session")
def make_dialogue_run():
    return dialogue_run


@pytest.fixture(scope="session")
def make_environment_run():
    return environment_run


@pytest.fixture(scope="session")
def study_result():
    return study()


@pytest.fixture(scope="session")
def study_folder(study_result, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_report(study_report(study_result), folder)
    return folder
