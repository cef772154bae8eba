import pytest

from mogp.commands.balance.checks import sweep_checks
from mogp.learners.model.inspection import Accuracy, Inspection


@pytest.mark.parametrize(
    ("errors", "passed"),
    [((0.1, 0.9, 0.9), False), ((0.1, 0.9), True), ((0.71, 0.71), True), ((2.0,), False)],
    ids=["mostly missed", "half missed", "drawn anew", "worse than the mean"],
)
def test_a_model_must_predict_half_of_the_columns(errors, passed):
    changes = [Accuracy(name="change in x", error=error, deviation=1) for error in errors]
    still = Accuracy(name="change in y", error=0, deviation=0)
    reward = Accuracy(name="reward: a", error=1, deviation=1)
    inspection = Inspection(steps=100, accuracy=(*changes, still, reward), trajectories=())
    assert sweep_checks(inspection)[0](None).passed is passed
