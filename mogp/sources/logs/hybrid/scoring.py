"""Scores of a dialogue's last state (section 3.2 of the paper)."""

import numpy as np

from mogp.core.arrays import Bools
from mogp.sources.logs.hybrid.problem import Measures
from mogp.sources.logs.hybrid.states import States

SLOT_SCORE, TASK_SCORE = "slot_score", "task_score"


def score_states(states: States, scored_slots: Bools, has_offers: bool) -> Measures:
    """The paper's score and its parts, and the task score.

    Filling all slots earns 100, as does confirming them: 25 each for the paper's four. The task
    score gives 100 if something was offered and no request is unanswered. Each action costs 1.
    """
    points = np.where(scored_slots, 100 / max(scored_slots.sum(), 1), 0)
    filled, confirmed = states["Filled"] @ points, states["Confirmed"] @ points
    length = -states.cost.astype(float)
    measures = {
        SLOT_SCORE: filled + confirmed + length,
        "no_confirmation": filled + length,
        "filled": filled,
        "confirmed": confirmed,
        "length": length,
    }
    if has_offers:
        measures[TASK_SCORE] = 100 * completed(states) + length
    return measures


def completed(states: States) -> Bools:
    return (states["Offered"] * states["NothingOwed"])[:, 0] > 0
