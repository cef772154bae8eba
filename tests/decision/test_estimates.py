"""Evidence that holds standard errors, predictions, and weights in the user's units."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from mogp.core.conventions import Conventions
from mogp.core.task import Objectives
from mogp.decision.choice import decide
from mogp.decision.criteria import make_criteria
from mogp.decision.evidence import Evidence, Predictions, Sweep
from mogp.decision.statistics import Design

OBJECTIVES = Objectives(names=("gain", "cost"), scales=(1, -2))
GRID = np.array([[0.2, 0.8], [0.5, 0.5], [0.8, 0.2]])
MEANS = np.array([[1.0, 1.0], [2.0, 2.0], [2.2, 4.0]])


def scored(errors=None):
    """Two hundred estimates at each weight, 0.1 either side of the means."""
    values = MEANS[None, :, None] + np.resize([0.1, -0.1], 200)[:, None]
    totals = values * OBJECTIVES.scales
    design = Design(observed=False)
    return Sweep(OBJECTIVES, GRID, totals, totals.mean(axis=2), design=design, errors=errors)


def test_errors_add_to_an_interval_in_quadrature():
    errors = np.zeros((2, 3, 2))
    errors[:, 1, 1] = 0.6, -0.8  # raw, so together 0.5 in units of cost
    half = stats.t.ppf(0.975, 199) * np.hypot(0.1 / np.sqrt(199), 0.5)
    assert scored(errors).point(1).ci95["cost"] == pytest.approx((2 - half, 2 + half))
    assert scored(errors).rows([1]).point(0) == scored(errors).point(1)
    assert scored(errors).point(0) == scored().point(0)


def test_an_error_keeps_a_choice_further_from_its_bound():
    criteria = make_criteria(OBJECTIVES, require="cost<=2.1", maximize="gain")
    assert decide(Evidence(scored()), criteria).weights == (0.5, 0.5)
    assert decide(Evidence(scored(np.full((1, 3, 2), 0.4))), criteria).weights == (0.2, 0.8)


def test_only_an_error_that_the_weights_do_not_share_unsettles_the_winner():
    criteria = make_criteria(OBJECTIVES, maximize="gain")
    shared, separate = np.ones((1, 3, 2)), np.eye(3)[..., None] * np.ones(2)
    assert decide(Evidence(scored(shared)), criteria).wins[0].share == 1
    assert decide(Evidence(scored(separate)), criteria).wins[0].share < 0.6


def test_a_point_stays_within_what_is_possible():
    sweep = replace(scored(np.ones((1, 3, 2))), limits=np.array([[0, 2.1], [0, np.inf]]))
    assert sweep.point(2).mean["gain"] == sweep.point(2).ci95["gain"][1] == 2.1
    assert sweep.point(0).ci95["gain"][0] == 0


def test_a_decision_on_predictions_reports_what_was_measured_in_the_users_units():
    grid = np.array([[1, -0.3, 5], [1, -0.03, 5], [1, -0.003, 5]])
    given = {"terms": ("speed", "effort", "alive"), "declared": Conventions(episode="training")}
    ends = np.stack([MEANS - 0.01, MEANS + 0.03])
    predicted = Predictions.of_model(OBJECTIVES, grid, MEANS, 0 * MEANS + 0.01, ends, **given)
    criteria = make_criteria(OBJECTIVES, require="cost<=3", maximize="gain")
    guess = decide(Evidence(predicted), criteria)
    assert (guess.verdict, guess.range, guess.wins) == ("uncertain", None, ())
    assert guess.rewards == {"speed": 1, "effort": -0.03, "alive": 5}
    assert "speed=1, effort=-0.03, alive=5" in guess.message
    assert guess.point.ci95["gain"] == pytest.approx((1.99, 2.03))

    values = np.array([[1.7, 2.4], [1.8, 2.5], [1.9, 2.6]])[:, None, None]
    fresh = Sweep.of_values(OBJECTIVES, grid[[1]], values, design=Design("trainings"), **given)
    choice = decide(Evidence(predicted, fresh), criteria)
    assert choice.point.mean == pytest.approx({"gain": 1.8, "cost": 2.5})
    assert choice.confirmation.message.startswith("Confirmed on 3 fresh trainings")
