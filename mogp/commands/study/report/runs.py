"""A study's runs, grouped as its figures and tables show them."""

from collections.abc import Sequence
from dataclasses import dataclass

from mogp.commands.balance.results import BalanceResult
from mogp.commands.study.results import Claim, DomainStudy, OldClaim, StudyResult
from mogp.decision.wording import short
from mogp.report.measures import Measure
from mogp.report.table import Cell, NumberCell

ORIGINS = {"synthetic": "synthetic domains", "file": "domains read from files"}
STANDARD_REWARD = 20
SUCCESS = Measure("success", decimals=1, percent=True, higher_is_better=True)
TURNS = Measure("turns", decimals=1, percent=False, higher_is_better=False)


@dataclass(frozen=True)
class Variant:
    """Every domain's run with hang-up, or every domain's run without."""

    hang_up: bool
    label: str
    suffix: str  # the end of its files' names
    runs: Sequence[tuple[DomainStudy, BalanceResult]]


def setting_label(study: StudyResult, hang_up: bool) -> str:
    if study.as_published:
        return "run as published"
    return "with hang-up" if hang_up else "without hang-up"


def variants(study: StudyResult) -> list[Variant]:
    """The settings that the study ran, the one with hang-up first."""
    found = []
    for hang_up in (True, False):
        results = ((d, d.with_hang_up if hang_up else d.without_hang_up) for d in study.domains)
        if runs := [(domain, run) for domain, run in results if run]:
            suffix = "" if hang_up or study.as_published else "-no-hang-up"
            found.append(Variant(hang_up, setting_label(study, hang_up), suffix, runs))
    return found


def success_reward(result: BalanceResult) -> float | None:
    """The chosen reward for success, at a turn penalty of -1."""
    return (result.choice.rewards or {}).get(SUCCESS.name)


def reward_cell(result: BalanceResult) -> Cell:
    reward = success_reward(result)
    return None if reward is None else NumberCell(reward, short(reward))


def finding(claim: Claim | OldClaim) -> str:
    return claim.finding if isinstance(claim, Claim) else claim.finding or claim.verdict
