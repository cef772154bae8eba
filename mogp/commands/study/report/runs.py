"""A study's runs, grouped as its figures and tables show them."""

from collections.abc import Sequence
from dataclasses import dataclass

from mogp.commands.balance.results import BalanceResult
from mogp.commands.study.results import Claim, DomainStudy, OldClaim, StudyResult
from mogp.dialogue.conventions import SUCCESS

ORIGINS = {"synthetic": "synthetic domains", "file": "domains read from files"}
STANDARD_REWARD = 20


@dataclass(frozen=True)
class Variant:
    """Every domain's run with hang-up, or every domain's run without."""

    hang_up: bool
    runs: Sequence[tuple[DomainStudy, BalanceResult]]

    @property
    def label(self) -> str:
        return hang_up_label(self.hang_up)

    @property
    def suffix(self) -> str:
        """What ends the names of its files."""
        return "" if self.hang_up else "-no-hang-up"


def hang_up_label(hang_up: bool) -> str:
    return "with hang-up" if hang_up else "without hang-up"


def variants(study: StudyResult) -> list[Variant]:
    """The settings that the study ran, the one with hang-up first."""
    both = (
        Variant(True, [(each, run) for each in study.domains if (run := each.with_hang_up)]),
        Variant(False, [(each, run) for each in study.domains if (run := each.without_hang_up)]),
    )
    return [variant for variant in both if variant.runs]


def success_reward(result: BalanceResult) -> float | None:
    """The chosen reward for success, at a turn penalty of -1."""
    return (result.choice.rewards or {}).get(SUCCESS)


def finding(claim: Claim | OldClaim) -> str:
    return claim.finding if isinstance(claim, Claim) else claim.finding or claim.verdict
