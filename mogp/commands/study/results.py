"""What the study of Ultes et al. (2017) finds when it is repeated here."""

from typing import Literal, TypeAlias

from mogp.commands.balance.results import RESULTS_FORMAT, BalanceResult, LearningCurve, RunSettings
from mogp.core.records import Record
from mogp.decision.results import Difference, Point

Finding: TypeAlias = Literal["supported", "contradicted", "too noisy to tell"]


class DomainSize(Record):
    constraints: int
    requests: int
    entities: int


class PaperRow(Record):
    """One domain in the paper's domain table and Table 1. Success is a share, as in `Point`."""

    size: DomainSize
    success_weight: float
    success_reward: float  # the paper's rounded figure, with a turn penalty of -1
    standard_success: float
    chosen_success: float
    standard_turns: float
    chosen_turns: float


class Control(Record):
    """Table 1's control: retraining at the standard ratio, scaled to the chosen success reward."""

    hang_up: bool
    curve: LearningCurve
    differences: dict[str, Difference]  # chosen minus control, after the last batch
    # Of the change in success from "standard" and from "control", corrected for the number of
    # domains. None with one seed.
    corrected_p_values: dict[str, float] | None


class DomainStudy(Record):
    """One domain. Each run has a `single` curve and a retraining; at least one run is there."""

    name: str
    size: DomainSize
    paper: PaperRow
    with_hang_up: BalanceResult | None
    without_hang_up: BalanceResult | None
    controls: tuple[Control, ...] = ()

    def control(self, hang_up: bool) -> Control | None:
        return next((each for each in self.controls if each.hang_up == hang_up), None)


class ErrorRateRun(Record):
    """A plain sweep at one semantic error rate."""

    error_rate: float
    result: BalanceResult


class Claim(Record):
    """One of the paper's claims, judged in one setting by a fixed test."""

    name: str
    hang_up: bool
    finding: Finding
    evidence: str  # the test and its outcome, in a sentence or two


class OldClaim(Record):
    """A claim as formats 1 and 2 stored it. Format 1 has only the verdict."""

    name: str
    hang_up: bool
    finding: Finding | None = None
    verdict: Literal["holds", "holds in part", "does not hold"]
    evidence: str


class FinalTests(Record):
    """One domain's row of Table 1. The keys are "standard", "control" and, of points, "chosen"."""

    points: dict[str, Point]  # the tests at the end of retraining
    gains: dict[str, Difference]  # the chosen balance's success minus this balance's
    p_values: dict[str, float]  # each gain's, corrected for the number of domains


class FiveSeeds(Record):
    """What the first five seeds show, as many as the paper had. The choices use all the seeds."""

    claims: tuple[Claim, ...]
    final_tests: dict[str, FinalTests]  # the keys are domains


class StudyResult(Record):
    """All that `study` found."""

    format: int = RESULTS_FORMAT
    learner: str
    as_published: bool = False
    source: Literal["synthetic", "file"]
    domains: tuple[DomainStudy, ...]
    error_rates: tuple[ErrorRateRun, ...] = ()  # the first domain's; empty with `paper_only`
    claims: tuple[Claim | OldClaim, ...]
    five_seeds: FiveSeeds | None = None  # set if the study is as published and has more seeds
    notes: tuple[str, ...] = ()
    settings: RunSettings
    versions: dict[str, str]
    command: str | None
