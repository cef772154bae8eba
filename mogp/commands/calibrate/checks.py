"""Each statistic in the logs and in both simulators, and the checks and notes that follow."""

import math
from collections.abc import Iterator, Sequence

from mogp.commands.calibrate.calls import TurnTable
from mogp.commands.calibrate.results import Statistic
from mogp.commands.calibrate.statistics import ERROR_RATE, GOAL_MET, SUCCESS, TURNS, samples
from mogp.commands.calibrate.user import MIN_CASES
from mogp.decision.results import Check
from mogp.decision.statistics import Design, interval

LENGTH_TOLERANCE = 0.1  # as a share of the logged length
_TOLERANCES = {ERROR_RATE: 0.03, SUCCESS: 0.05, TURNS: LENGTH_TOLERANCE}
_NEGLIGIBLE = 0.03  # a smaller difference between shares is not worth a note


def compare_statistics(
    test: TurnTable, training: TurnTable, fitted: TurnTable, unfitted: TurnTable
) -> Iterator[Statistic]:
    """Every statistic that the held-out calls give, with the three that are checked first."""
    held_out = samples(test)
    others = [samples(each) for each in (training, fitted, unfitted)]
    for name in dict.fromkeys([*_TOLERANCES, *held_out]):
        sample, rest = held_out[name], [each[name].values for each in others]
        if len(sample.values) > 1:
            means = [each.mean() if len(each) else None for each in rest]
            yield Statistic(
                name=name,
                share=sample.share,
                parameters=sample.parameters if len(rest[0]) >= MIN_CASES else (),
                cases=len(sample.values),
                logged=sample.values.mean(),
                ci95=interval(sample.values, Design(clusters=sample.callers), share=sample.share),
                **dict(zip(("training", "fitted", "unfitted"), means, strict=True)),
            )


def run_checks(
    statistics: Sequence[Statistic], callers: tuple[int, int], *, fit_is_kept: bool
) -> Iterator[Check]:
    """Whether the setting that is written is near the held-out error rate, success and length.

    A miss counts only beyond sampling error. A fit has that of its own callers, as well as that of
    the held-out ones: `callers` has the number of each.
    """
    widening = math.sqrt(1 + callers[1] / callers[0]) if fit_is_kept else 1.0
    by_name = {each.name: each for each in statistics}
    for name, tolerance in _TOLERANCES.items():
        label = "error rate" if name == ERROR_RATE else name.lower()
        yield _check(label, by_name.get(name), tolerance, widening, fit_is_kept)


def _check(
    label: str, found: Statistic | None, tolerance: float, widening: float, fit_is_kept: bool
) -> Check:
    if found is None or found.fitted is None or found.unfitted is None:
        return Check(name=label, passed=None, detail="The logs do not give it.")
    simulated = found.fitted if fit_is_kept else found.unfitted
    (low, high) = found.ci95
    if found.share:
        allowed, form, within = tolerance, ".1%", f"{100 * tolerance:g} points"
    else:
        allowed, form, within = tolerance * found.logged, ".1f", f"{tolerance:.0%}"
    passed: bool | None = abs(simulated - found.logged) <= allowed
    ending = f"is {'' if passed else 'not '}within {within}"
    if not passed and low <= found.logged + (simulated - found.logged) / widening <= high:
        passed, ending = None, f"{ending}, but callers differ enough for that to be chance"
    detail = (
        f"Real {label} {found.logged:{form}} ({low:{form}} to {high:{form}}), unfitted "
        f"{found.unfitted:{form}}, fitted {found.fitted:{form}}. The "
        f"{'' if fit_is_kept else 'un'}fitted simulator {ending}."
    )
    return Check(name=label, passed=passed, detail=detail)


def fit_notes(statistics: Sequence[Statistic]) -> Iterator[str]:
    """What a user of the fitted simulator should know of how it differs from the callers."""
    by_name = {each.name: each.fitted for each in statistics}
    reported, met = by_name.get(SUCCESS), by_name.get(GOAL_MET)
    if reported is not None and met is not None and reported - met > _NEGLIGIBLE:
        yield (
            "Callers often report success although the last offer misses a constraint. The "
            "simulator rewards only an entity that fits, so its success rates are lower than "
            f"callers' verdicts: with the logged system, about {met:.0%} against {reported:.0%}."
        )
    if names := [each.name.lower() for each in statistics if _still_differs(each)]:
        yield f"The fitted simulator still differs from the callers in: {'; '.join(names)}."


def _still_differs(statistic: Statistic) -> bool:
    """Whether it is well outside the held-out interval, and as far from the callers of the fit."""
    fitted, training, (low, high) = statistic.fitted, statistic.training, statistic.ci95
    if fitted is None or training is None or statistic.cases < MIN_CASES:
        return False
    margin = _NEGLIGIBLE * (1 if statistic.share else 3 * max(training, 1))
    return not low - margin <= fitted <= high + margin and abs(fitted - training) > margin
