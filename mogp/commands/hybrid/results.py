"""What the hybrid learner finds. `HybridResult` is its `results.json`."""

from typing import Literal

from mogp.core.conventions import Conventions
from mogp.core.records import Record
from mogp.core.task import Objectives
from mogp.decision.results import Choice, Curve, Difference, Interval
from mogp.learners.hybrid.cross_validation import HybridSettings
from mogp.learners.hybrid.dataset import TRUE_USER as TRUE_USER
from mogp.learners.hybrid.flights.corpus import FLIGHTS as FLIGHTS
from mogp.learners.hybrid.models.combination import Combination

HYBRID_RESULTS_FORMAT = 1


class ScoreRow(Record):
    """A learned policy on simulated calls, or a logged system on its own calls."""

    name: str
    learned: bool
    calls: int
    means: dict[str, float]  # every score, and its components
    ci95: Interval  # the main score's interval


class CombinationScore(Record):
    """The test folds' scores of one policy: pure SL, pure RL, or a hybrid with one U or UO."""

    kind: Literal["supervised", "reinforcement", "U", "UO"]
    value: float
    departures: float  # the share of decisions that differ from the supervised policy's
    fallbacks: float  # the share in which no Q beat u, so that the supervised policy decided
    scores: dict[str, float]  # with each simulated user, the main one first
    gain: Difference  # the score minus the supervised policy's, with the main simulated user

    def __str__(self) -> str:
        return str(Combination(self.kind, self.value))


class CrossValidation(Record):
    folds: int
    trials: tuple[CombinationScore, ...]
    chosen: tuple[str, ...]  # the policy that each fold chose on its validation data


class Comparison(Record):
    """The hybrid policy's score minus another's."""

    other: str
    user: str
    difference: Difference  # allows for the spread between folds as well as between calls
    p_value_over_calls: float  # the paper's test, which takes the fitted models as given


class AgainstLogs(Record):
    """The learned policy against the logged systems, like for like."""

    verdict: Literal["better", "worse", "cannot tell"]
    policy: Literal["hybrid", "supervised"]
    headline: str
    detail: str
    score: float  # the policy's mean score on the learned user
    logged: float  # the logged calls' mean score, up to the first offer if `until_offer`
    imitation: float  # the mean score of behaviour cloning, on the same learned user
    until_offer: bool  # whether calls are cut at their first offer
    difference: Difference  # `score` minus `logged`


class ModelFit(Record):
    """Held-out errors of the models, and of baselines that ignore the state."""

    unigram_perplexity: float
    q_error: float | None  # root mean square, against the returns; None with no outcome
    mean_error: float | None  # the same error when the mean return is the prediction
    user_perplexity: float | None  # on the validation folds


class HybridResult(Record):
    kind: Literal["hybrid"] = "hybrid"
    format: int = HYBRID_RESULTS_FORMAT
    corpus: str
    synthetic: bool
    logging_policies: str | None  # for logs from `collect`
    dialogues: int
    users: int
    decisions: int
    features: int
    actions: int
    perplexity: float  # the behaviour-cloned model's, on held-out dialogues
    fit: ModelFit
    score: str  # the measure behind `scores`
    scores: dict[str, float]  # logged, supervised and, given an outcome, reinforcement and hybrid
    scores_by_user: dict[str, dict[str, float]]  # the learned policies, with each simulated user
    success_correlations: dict[str, float]  # each score's correlation with logged success
    whole: tuple[ScoreRow, ...]  # the paper's Table 3
    until_offer: tuple[ScoreRow, ...]  # its Table 4, where calls stop at the first offer
    comparisons: tuple[Comparison, ...]
    cross_validations: tuple[CrossValidation, ...]  # Figures 2 and 3; the tables use the last
    policy_rule: str  # the saved policy's U or UO, the best over all validation folds
    objectives: Objectives
    curves: dict[str, Curve]  # with weights: "hybrid" on the learned user; for flights, "true" too
    choice: Choice | None  # model-based, like the curve
    reward: dict[str, float] | None  # the weights of the questionnaire reward
    settings: HybridSettings
    notes: tuple[str, ...]
    # The first release stored none of these.
    against_logged: AgainstLogs | None = None
    command: str | None = None  # repeats the run
    conventions: Conventions | None = None
