"""Tests of the claims of Ultes et al. (2017).

Seeds are the independent units. A claim and its opposite are each tested in every domain, with
Holm's correction for the number of domains; where neither is shown, it is too noisy to tell.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import stats

from mogp.commands.study.published import DOMAINS
from mogp.commands.study.results import Claim, Finding
from mogp.core.arrays import Floats
from mogp.decision.statistics import SIGNIFICANCE, Estimate, estimate, holm

_GRID_STEP = 0.1
# As shares of dialogues that succeed:
_NEGLIGIBLE = 0.01  # a smaller gain is no gain
_LEVEL = 0.05  # a plateau rises or falls by less than this, or than a fifth of the whole rise
_RESEMBLANCE = 0.1  # the mean gap within which two curves agree


@dataclass(frozen=True)
class Successes:
    """Whether each test dialogue of one domain succeeded. Within a seed, all are paired."""

    curve: Floats  # (seeds, weights, dialogues), in ascending order of the success weight
    single: Floats  # the same, for single-objective policies
    choices: Floats | None  # the success weight from each seed's curve alone; None if no plateau
    # (seeds, dialogues), after retraining:
    chosen: Floats
    standard: Floats
    control: Floats

    @property
    def gains(self) -> dict[str, Floats]:
        return {"standard": self.chosen - self.standard, "control": self.chosen - self.control}

    def select_seeds(self, seeds: slice) -> "Successes":
        kept = {name: each[seeds] for name, each in vars(self).items() if each is not None}
        return replace(self, **kept)


Domains: TypeAlias = Mapping[str, Successes]  # all in one setting


class _Judgement(NamedTuple):
    finding: Finding
    evidence: str


class _PValues(NamedTuple):
    """In one domain, a p-value that is small if the claim is true, and one if it is false."""

    support: float
    contradiction: float


def judge_claims(domains: Domains, hang_up: bool, as_published: bool = False) -> list[Claim]:
    """`as_published` judges the gain as the paper does: against the standard balance alone."""
    one_seed = _Judgement("too noisy to tell", "One seed cannot show how much trainings differ.")
    claims = []
    for name, test in CLAIMS.items():
        if test is _judge_gain and as_published:
            test = _judge_gain_over_standard
        if test is _judge_domain_dependence and len(domains) == 1:
            continue
        finding, evidence = test(domains) if _has_several_seeds(domains) else one_seed
        claims.append(Claim(name=name, hang_up=hang_up, finding=finding, evidence=evidence))
    return claims


def corrected_gains(domains: Domains) -> dict[str, dict[str, float]]:
    """For each domain, the p-values of its gains, corrected for the number of domains."""
    if not _has_several_seeds(domains):
        return {}
    corrected = {
        over: holm([_estimate(each.gains[over]).p_value for each in domains.values()])
        for over in ("standard", "control")
    }
    return {
        name: {over: p_values[at] for over, p_values in corrected.items()}
        for at, name in enumerate(domains)
    }


def _judge_plateau(domains: Domains) -> _Judgement:
    curves = [each.curve for each in domains.values()]
    rises = [_estimate(curve[:, -1] - curve[:, 0]) for curve in curves]
    falls = [curve.mean(axis=(0, 2)).max() - curve[:, -1].mean() for curve in curves]
    risen = sum(p < SIGNIFICANCE for p in holm([_p_above(rise, 0) for rise in rises]))
    return _judge_by_domain(
        domains,
        [_plateau_test(curve) for curve in curves],
        exceptions=0,
        shown=f"Success rises, and ends level to within {100 * _LEVEL:g} points or a fifth of that "
        "rise,",
        opposite="it is flat, still climbs or falls again",
        figures=f"The rise alone is shown in {risen}: from the lowest weight to the highest, "
        f"success changes by {_format_points(rise.mean for rise in rises)}. It ends "
        f"{_format_points(falls, sign='')} below its peak.",
    )


def _plateau_test(curve: Floats) -> _PValues:
    """Test that success rises, slows down and ends level. All three must be shown, or one fail."""
    *earlier, last = np.moveaxis(curve, 1, 0)
    rise, last_step = last - earlier[0], last - earlier[-1]
    slowing = _estimate(rise / len(earlier) - last_step)  # 0 on a straight line
    level = max(_LEVEL, rise.mean() / 5)
    drops = [_estimate(each - last) for each in earlier]
    needed = [_p_above(_estimate(rise), 0), _p_above(slowing, 0)]
    needed += [_p_below(change, level) for change in (_estimate(last - earlier[-2]), *drops)]
    against = [_p_below(_estimate(rise), _NEGLIGIBLE), _p_below(slowing, 0)]
    against += [_p_above(_estimate(last_step), _LEVEL), *(_p_above(drop, level) for drop in drops)]
    return _PValues(max(needed), _p_any(against))


def _judge_domain_dependence(domains: Domains) -> _Judgement:
    """Test whether the weights that single seeds choose differ between domains."""
    choices = [each.choices for each in domains.values() if each.choices is not None]
    if len(choices) < 2:
        return _Judgement("too noisy to tell", "Fewer than two domains have a plateau.")
    # A permutation test of all the domains at once needs no correction, and allows for ties.
    p_value = stats.permutation_test(
        choices, _variance_of_means, vectorized=True, alternative="greater", random_state=0
    ).pvalue
    rounding = _GRID_STEP / np.sqrt(12 * len(choices[0]))  # the grid's rounding error
    means = [_floor_error(estimate(each), rounding) for each in choices]
    gaps = [first.minus(second) for first, second in itertools.permutations(means, 2)]
    weights = sorted(each.mean for each in means)
    evidence = (
        f"In the {len(choices)} domains with a plateau, the success weight that one seed's curve "
        f"gives averages {weights[0]:.2f} to {weights[-1]:.2f}. "
    )
    test = f"(p = {p_value:.2g}, in one permutation test of them all)"
    if p_value < SIGNIFICANCE:
        return _Judgement("supported", f"{evidence}Domains differ more than seeds do {test}.")
    if max(_p_below(gap, _GRID_STEP) for gap in gaps) < SIGNIFICANCE:
        return _Judgement("contradicted", f"{evidence}All are shown to lie within one grid step.")
    return _Judgement("too noisy to tell", f"{evidence}Seeds alone could differ that much {test}.")


def _judge_agreement(domains: Domains) -> _Judgement:
    """Test whether the mean gap between multi- and single-objective success is small."""
    distances, tests = [], []
    for each in domains.values():
        gaps = each.curve - each.single
        # The distance between the true curves lies between these: noise inflates the first, and
        # gaps of opposite signs cancel in the second.
        upper = _floor_error(estimate(np.abs(gaps.mean(axis=2)).mean(axis=1)), 1 / gaps[:, 0].size)
        lower = _estimate(gaps.mean(axis=1) * np.sign(gaps.mean()))
        tests.append(_PValues(_p_below(upper, _RESEMBLANCE), _p_above(lower, _RESEMBLANCE)))
        distances.append(np.abs(gaps.mean(axis=(0, 2))).mean())
    return _judge_by_domain(
        domains,
        tests,
        exceptions=_allowed_exceptions(domains),
        shown=f"The success curves are within {100 * _RESEMBLANCE:g} points on average",
        opposite="they are further apart",
        figures=f"The mean gap is {_format_points(distances, sign='')}.",
    )


def _judge_gain(domains: Domains) -> _Judgement:
    """Test whether retraining at the choice beats both the standard balance and the control."""
    gains = [
        {over: _estimate(gap) for over, gap in each.gains.items()} for each in domains.values()
    ]
    tests = [
        _PValues(
            max(_p_above(gain, 0) for gain in each.values()),
            _p_any([_p_below(gain, _NEGLIGIBLE) for gain in each.values()]),
        )
        for each in gains
    ]
    return _judge_by_domain(
        domains,
        tests,
        exceptions=_allowed_exceptions(domains),
        shown="Retraining at the chosen balance beats both the standard one and the control",
        opposite=f"it gains less than {100 * _NEGLIGIBLE:g} point on one of them",
        figures=_gain_figures(domains),
    )


def _judge_gain_over_standard(domains: Domains) -> _Judgement:
    """Test whether retraining at the choice beats the standard balance."""
    gains = [_estimate(each.gains["standard"]) for each in domains.values()]
    return _judge_by_domain(
        domains,
        [_PValues(_p_above(gain, 0), _p_below(gain, _NEGLIGIBLE)) for gain in gains],
        exceptions=_allowed_exceptions(domains),
        shown="Retraining at the chosen balance beats the standard one",
        opposite=f"it gains less than {100 * _NEGLIGIBLE:g} point",
        figures=_gain_figures(domains),
    )


def _gain_figures(domains: Domains) -> str:
    standard, control = (
        _format_points(each.gains[over].mean() for each in domains.values())
        for over in ("standard", "control")
    )
    return (
        f"Success changes by {standard} from the standard balance, and by {control} from the "
        "control, which has the standard ratio at the chosen success reward."
    )


CLAIMS = {
    "Success rises to a plateau": _judge_plateau,
    "The balance depends on the domain": _judge_domain_dependence,
    "Multi- and single-objective curves agree": _judge_agreement,
    "The chosen balance raises success": _judge_gain,
}


def _judge_by_domain(
    domains: Domains,
    tests: Sequence[_PValues],
    *,
    exceptions: int,
    shown: str,
    opposite: str,
    figures: str,
) -> _Judgement:
    """Judge a claim that must hold in all domains but `exceptions`, with Holm's correction."""
    supporting, contradicting = (
        [name for name, p in zip(domains, holm(list(p_values)), strict=True) if p < SIGNIFICANCE]
        for p_values in zip(*tests, strict=True)
    )
    contradicting = [name for name in contradicting if name not in supporting]
    needed = len(domains) - exceptions
    finding: Finding = "too noisy to tell"
    if len(supporting) >= needed:
        finding = "supported"
    elif len(contradicting) > exceptions:
        finding = "contradicted"
    undecided = len(domains) - len(supporting) - len(contradicting)
    evidence = (
        f"{shown} in {len(supporting)} of {len(domains)} domains{_names(supporting, domains)}; "
        f"{opposite} in {len(contradicting)}{_names(contradicting, domains)}; and the data "
        f"cannot decide in {undecided}. The claim needs {needed}. {figures}"
    )
    return _Judgement(finding, evidence)


def _allowed_exceptions(domains: Domains) -> int:
    """The paper itself makes two of its claims for five of its six domains."""
    return int(len(domains) == len(DOMAINS))


def _has_several_seeds(domains: Domains) -> bool:
    return all(len(each.curve) > 1 for each in domains.values())


def _estimate(gaps: Floats) -> Estimate:
    """Estimate the mean of (seeds, dialogues), as a t distribution with the seeds' freedom."""
    usual = estimate(gaps)
    freedom = len(gaps) - 1
    error = usual.margin() / Estimate(0, 1, freedom).margin()
    # Even if all agree, one dialogue could have gone the other way.
    return _floor_error(Estimate(usual.mean, error, freedom), 1 / gaps.size)


def _floor_error(value: Estimate, error: float) -> Estimate:
    return value._replace(error=max(value.error, error))


def _p_above(value: Estimate, bound: float) -> float:
    """A p-value that is under 0.05 just when the whole 95% interval lies above the bound."""
    return value._replace(mean=value.mean - bound).p_value if value.mean > bound else 1.0


def _p_below(value: Estimate, bound: float) -> float:
    return _p_above(value._replace(mean=-value.mean), -bound)


def _p_any(p_values: list[float]) -> float:
    """The p-value for at least one of several effects being real."""
    return min(holm(p_values))


def _variance_of_means(*groups: Floats, axis: int) -> Floats:
    return np.var([group.mean(axis=axis) for group in groups], axis=0).round(12)


def _names(some: Sequence[str], domains: Domains) -> str:
    return f" ({', '.join(some)})" if 0 < len(some) < len(domains) else ""


def _format_points(shares: Iterable[float], sign: str = "+") -> str:
    ordered = sorted(shares)
    ends = dict.fromkeys(f"{100 * share:{sign}z.1f}" for share in (ordered[0], ordered[-1]))
    return f"{' to '.join(ends)} points"
