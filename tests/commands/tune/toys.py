"""Trainers whose answers can be worked by hand."""

import numpy as np

START = {"speed": 1.0, "effort": 0.01}
ASKED = {"start": START, "require": "energy<=4", "maximize": "speed"}


def runner(weights, seed, noise=0.02):
    """It maximises speed - w * speed^2, so speed is 1 / (2 w), up to 10, and 2 at w = 0.25."""
    speed = min(weights["speed"] / (2 * abs(weights["effort"])), 10)
    luck = np.random.default_rng(seed).lognormal(0, noise, 2)
    return {"speed": speed * luck[0], "energy": speed**2 * luck[1]}


def drive(tuner, train, jobs=1):
    while trials := tuner.ask(jobs):
        for trial in trials:
            tuner.tell(trial, train(trial.weights, trial.seed))
    return tuner.result()


def checks(result):
    return {check.name: check.passed for check in result.choice.checks}
