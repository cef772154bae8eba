"""Optuna's samplers on the synthetic trainers, given the same start, box and log scales."""

import warnings

import numpy as np
import optuna

from benchmarks.tune.trainers import DECADES, Trainer


def peer_answers(name: str, trainer: Trainer, budget: int) -> list[dict[str, float]]:
    """The answer after each training: the trial of least violation, then the best goal."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    warnings.simplefilter("ignore", FutureWarning)
    options = {
        "seed": trainer.instance,
        "n_startup_trials": 5,
        "constraints_func": lambda trial: trial.user_attrs["violations"],
    }
    sampler = {
        "gp": lambda: optuna.samplers.GPSampler(**options),
        "tpe": lambda: optuna.samplers.TPESampler(**options),
        "random": lambda: optuna.samplers.RandomSampler(trainer.instance),
    }[name]()
    study = optuna.create_study(direction="maximize", sampler=sampler)
    first, *others = trainer.terms
    study.enqueue_trial(dict.fromkeys(others, 1.0))
    ranked, answers = [], []
    for seed in range(budget):
        trial = study.ask()
        weights = {first: 1.0} | {
            term: trial.suggest_float(term, 10.0**-DECADES, 10.0**DECADES, log=True)
            for term in others
        }
        found = np.array(list(trainer.train(weights, seed).values()))
        better = trainer.signs * np.sign(found)
        violations = better[1:] * np.log(trainer.bounds / found[1:])
        goal = float(better[0] * np.log(abs(found[0])))
        trial.set_user_attr("violations", violations.tolist())
        study.tell(trial, goal)
        ranked.append(((violations.clip(0).sum(), -goal), weights))
        answers.append(min(ranked, key=lambda entry: entry[0])[1])
    return answers
