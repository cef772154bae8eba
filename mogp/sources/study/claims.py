"""The study of Ultes et al. (2017): its published figures, and tests of its claims.

The figures are there to be shown beside ours. Nothing is tuned towards them.
"""

import itertools
from collections.abc import Iterable, Mapping

from mogp.decision.evidence import SUCCESS, TURNS
from mogp.decision.results import Choice
from mogp.sources.study.results import Claim, ClaimVerdict, DomainSize, PaperRow
from mogp.sources.sweep.results import BalanceResult
from mogp.sources.sweep.retraining import SIGNIFICANCE

# Constraints, requests, entities; the chosen weight and reward; success, then turns, at the
# standard balance and the chosen one.
_PUBLISHED = {
    "CamRestaurants": ((3, 9, 110), (0.4, 14), (0.888, 0.862), (6.4, 6.3)),
    "CamHotels": ((5, 11, 33), (0.6, 30), (0.751, 0.798), (8.1, 8.2)),
    "SFRestaurants": ((6, 11, 271), (0.7, 47), (0.624, 0.657), (8.5, 9.1)),
    "SFHotels": ((6, 10, 182), (0.6, 30), (0.667, 0.694), (8.0, 8.0)),
    "TV": ((6, 14, 94), (0.6, 30), (0.757, 0.805), (7.4, 7.4)),
    "Laptops": ((11, 21, 126), (0.7, 47), (0.446, 0.546), (7.5, 8.7)),
}
DOMAINS = tuple(_PUBLISHED)
ERROR_RATES = (0.0, 0.15, 0.3, 0.45)
_GRID_STEP = 0.1
_RESEMBLANCE = 0.1  # the mean gap in success within which two curves resemble each other

Runs = Mapping[str, BalanceResult]  # by domain, all in one setting


def paper_row(domain: str) -> PaperRow:
    size, (weight, reward), success, turns = _PUBLISHED[domain]
    return PaperRow(
        size=DomainSize(**dict(zip(DomainSize.model_fields, size, strict=True))),
        success_weight=weight,
        success_reward=reward,
        standard_success=success[0],
        chosen_success=success[1],
        standard_turns=turns[0],
        chosen_turns=turns[1],
    )


def judge_claims(runs: Runs, hang_up: bool) -> list[Claim]:
    tests = {
        "Success rises to a plateau": _plateau,
        "The balance depends on the domain": _domain_dependence,
        "Multi- and single-objective curves agree": _agreement,
        "The chosen balance raises success": _gain,
    }
    if len(runs) == 1:
        del tests["The balance depends on the domain"]
    outcomes = {name: test(runs) for name, test in tests.items()}
    return [
        Claim(name=name, hang_up=hang_up, verdict=verdict, evidence=evidence)
        for name, (verdict, evidence) in outcomes.items()
    ]


def _plateau(runs: Runs) -> tuple[ClaimVerdict, str]:
    def having(status: str) -> list[str]:
        return [name for name, run in runs.items() if run.choice.status == status]

    evidence = f"The edge lies inside the grid in {_tally(having('chosen'), runs)}."
    if flat := having("flat"):
        evidence += f" The curve is flat in {_tally(flat, runs)}."
    if rising := having("no_plateau"):
        evidence += f" It never levels off in {_tally(rising, runs)}."
    return _verdict(having("chosen"), len(runs)), evidence


def _domain_dependence(runs: Runs) -> tuple[ClaimVerdict, str]:
    choices = {name: run.choice for name, run in runs.items() if run.choice.status == "chosen"}
    if len(choices) < 2:
        return "does not hold", "Fewer than two domains have a plateau to choose from."
    pairs = list(itertools.combinations(choices.values(), 2))
    apart = sum(max(_below(*pair), _below(*pair[::-1])) >= 1 - SIGNIFICANCE for pair in pairs)
    weights = [_success_weight(choice) for choice in choices.values()]
    unproven: ClaimVerdict = "holds in part" if len(set(weights)) > 1 else "does not hold"
    return "holds" if apart else unproven, (
        f"Where there is a plateau, the chosen success weight runs from {min(weights):g} to "
        f"{max(weights):g}. In {apart} of {len(pairs)} pairs of those domains, one takes a higher "
        "weight than the other in at least 95% of bootstrap resamples."
    )


def _agreement(runs: Runs) -> tuple[ClaimVerdict, str]:
    gaps, agreeing = [], []
    for name, run in runs.items():
        single = run.approaches["single"]
        assert single.mean_gap is not None
        assert single.chosen_weights is not None
        gaps.append(single.mean_gap[SUCCESS])
        distance = round(abs(single.chosen_weights[0] - _success_weight(run.choice)), 9)
        if gaps[-1] <= _RESEMBLANCE and distance <= _GRID_STEP:
            agreeing.append(name)
    return _verdict(agreeing, _all_but_one(runs)), (
        f"The success curves are within {100 * _RESEMBLANCE:g} points on average, and lead to "
        f"choices within one grid step, in {_tally(agreeing, runs)}. The mean gaps run from "
        f"{100 * min(gaps):.1f} to {100 * max(gaps):.1f} points."
    )


def _gain(runs: Runs) -> tuple[ClaimVerdict, str]:
    found = {name: run.retraining.differences for name, run in runs.items() if run.retraining}
    success = {name: differences[SUCCESS] for name, differences in found.items()}
    clear = {name: gap.mean for name, gap in success.items() if gap.p_value < SIGNIFICANCE}
    better = [name for name, gap in clear.items() if gap > 0]
    worse = [name for name, gap in clear.items() if gap < 0]
    return _verdict(better, _all_but_one(runs)), (
        f"After retraining, success is higher than at the standard balance (p < {SIGNIFICANCE}) in "
        f"{_tally(better, runs)}, and lower in {_tally(worse, runs)}. The changes run from "
        f"{_span(100 * gap.mean for gap in success.values())} points, and "
        f"{_span(differences[TURNS].mean for differences in found.values())} turns."
    )


def _success_weight(choice: Choice) -> float:
    assert choice.weights is not None  # the plateau rule always names one
    return choice.weights[0]


def _below(first: Choice, second: Choice) -> float:
    """The chance that a resample of the first picks a lower weight than one of the second."""
    pairs = itertools.product(first.wins, second.wins)
    return sum(a.share * b.share for a, b in pairs if (a.weights or ()) < (b.weights or ()))


def _all_but_one(runs: Runs) -> int:
    """The paper itself makes two of its claims for five of its six domains."""
    return len(runs) - 1 if len(runs) == len(DOMAINS) else len(runs)


def _verdict(domains: list[str], enough: int) -> ClaimVerdict:
    return "holds" if len(domains) >= enough else "holds in part" if domains else "does not hold"


def _tally(domains: list[str], runs: Runs) -> str:
    names = f" ({', '.join(domains)})" if 0 < len(domains) < len(runs) else ""
    return f"{len(domains)} of {len(runs)} domains{names}"


def _span(values: Iterable[float]) -> str:
    ordered = sorted(values)
    return f"{ordered[0]:+.1f} to {ordered[-1]:+.1f}"
