"""A rule's verdict in plain words, with what to try when it is no clear answer."""

from collections.abc import Iterable

import numpy as np

from mogp.core.weights import weight_text
from mogp.decision.criteria import heavy_enough, leading_column, meets
from mogp.decision.evidence import SUCCESS, Sweep
from mogp.decision.results import Criteria, Point, Requirement
from mogp.decision.rules import Verdict

_NOISY_GAP = 0.05  # in success: too wide to call flat, if only noise lets it pass
_TRAIN_LONGER = "train for longer (--episodes) or with another --learner"
UNCONFIRMED = (
    "The choice did not hold on fresh episodes. Before you rely on it, raise --seeds or "
    f"--eval-episodes, or {_TRAIN_LONGER}."
)


def explain(
    sweep: Sweep, criteria: Criteria, verdict: Verdict, *, dialogue: bool, hang_up: bool
) -> tuple[str, str | None]:
    """What was found, and advice if there is any."""
    if verdict.row is None:
        return _unmet(sweep, criteria)
    point = sweep.point(verdict.row)
    if len(sweep.grid) == 1:
        return "Only one weight was swept, so there was nothing to choose.", "Give more --weights."
    if verdict.edge is not None:
        message, advice = _plateau(sweep, verdict, may_not_hang_up=dialogue and not hang_up)
    elif criteria.rule == "knee":
        message, advice = _knee(point, verdict)
    else:
        message, advice = _constraints(sweep, criteria, point)
    if criteria.rule != "constraints" and (limits := _limits(criteria)):
        message += f" Only weights with {limits} could be chosen."
    return message, advice or _doubt(sweep, criteria, point)


def weights(vector: Iterable[float]) -> str:
    """A weight vector as the command line takes it."""
    return ":".join(map(weight_text, vector))


def amount(name: str, value: float) -> str:
    if name == SUCCESS and 0 <= value <= 1:
        return f"{value:.1%}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def change(name: str, gap: float) -> str:
    return f"{100 * gap:+.1f} points" if name == SUCCESS and abs(gap) <= 1 else f"{gap:+.3g}"


def means(point: Point) -> str:
    return ", ".join(f"{name} {amount(name, value)}" for name, value in point.mean.items())


def _plateau(sweep: Sweep, verdict: Verdict, may_not_hang_up: bool) -> tuple[str, str | None]:
    column = leading_column(sweep.objectives)
    swept, success = sweep.grid[:, column], sweep.means[:, column]
    edge, chosen = swept[verdict.edge], swept[verdict.row]
    best = amount(SUCCESS, success.max())
    if verdict.status == "no_plateau":
        return (
            f"Success never levels off: it is still rising at the highest weight, {edge:g}, where "
            f"it is {best}. There is no plateau to choose from, so {chosen:g} is only a fallback.",
            f"Sweep higher success weights (--weights), or {_TRAIN_LONGER}.",
        )
    if verdict.status == "flat" and success.max() == 0:
        return (
            "The curve is flat: the policy never succeeds, at any weight.",
            f"Sweep higher success weights (--weights), or {_TRAIN_LONGER}.",
        )
    if verdict.status == "flat" and success.max() - success[verdict.edge] > _NOISY_GAP:
        return (
            f"The curve is too noisy to tell from a flat one: success at the lowest weight, "
            f"{edge:g}, is {amount(SUCCESS, success[verdict.edge].item())} and the best is {best}, "
            f"but that gap may be chance. So {chosen:g} is only a fallback.",
            "Raise --eval-episodes or --seeds.",
        )
    if verdict.status == "flat":
        cause = "Let the system give up (leave out --no-hang-up), sweep" if may_not_hang_up else ""
        return (
            f"The curve is flat: success at the lowest weight, {edge:g}, is already as good as the "
            f"best ({best}). No edge shows, so {chosen:g} is only a fallback.",
            f"{cause or 'Sweep'} lower success weights (--weights), or keep your present balance "
            "with --min-weight.",
        )
    message = (
        f"Success reaches its plateau at a success weight of {edge:g}, with "
        f"{amount(SUCCESS, success[verdict.edge].item())} against a best of {best}. The choice is "
        f"{chosen:g}"
    )
    steps_inside = np.sum((swept > edge) & (swept <= chosen))
    return message + (", one step inside that edge." if steps_inside == 1 else "."), None


def _knee(point: Point, verdict: Verdict) -> tuple[str, str | None]:
    where = f"{weights(point.weights)} ({means(point)})"
    if verdict.status == "flat":
        return (
            f"The curve is flat: no objective has to be given up for another, beyond chance. "
            f"The weights {where} do as well as any.",
            f"If the objectives should conflict, sweep wider (--lattice 10), or {_TRAIN_LONGER}.",
        )
    if verdict.status == "no_knee":
        kind = "the cheapest of the most successful" if SUCCESS in point.mean else "the most even"
        return (
            f"The front has no knee: no compromise does better than a mix of its extremes. "
            f"The weights {where} are only {kind}.",
            "Say what you need with --require, or look between the weights with --refine.",
        )
    return f"The front bends most at the weights {where}: past them, gains cost more.", None


def _constraints(sweep: Sweep, criteria: Criteria, point: Point) -> tuple[str, str | None]:
    goal = "does best on the rest"
    if criteria.minimize is not None:
        goal = f"has the lowest {criteria.minimize}"
    elif criteria.maximize is not None:
        goal = f"has the highest {criteria.maximize}"
    among = f"the weights with {limits}" if (limits := _limits(criteria)) else "all weights"
    message = f"Of {among}, {weights(point.weights)} {goal} ({means(point)})."
    scales = dict(zip(sweep.objectives.names, sweep.objectives.scales, strict=True))
    if criteria.minimize is not None and scales[criteria.minimize] > 0:
        return message, (
            f"The policy counts {criteria.minimize} as a reward, so its lowest value is its worst. "
            "For the smallest penalty, use --maximize."
        )
    return message, None


def _unmet(sweep: Sweep, criteria: Criteria) -> tuple[str, str]:
    candidates = np.flatnonzero(heavy_enough(criteria, sweep.objectives, sweep.grid))
    message = f"No weight has {_limits(criteria)}."
    advice = f"Relax the requirement, sweep other --weights, or {_TRAIN_LONGER}."
    for requirement in criteria.require:
        name = requirement.objective
        values = sweep.means[candidates, sweep.objectives.names.index(name)]
        row = values.argmax() if ">" in requirement.relation else values.argmin()
        message += (
            f" The best {name} is {amount(name, values[row])}, "
            f"at {weights(sweep.grid[candidates[row]])}."
        )
        if name == SUCCESS and values.max() <= 1 < requirement.bound:
            advice = "Success is a share: write 0.9 or 90%."
    return message, advice


def _limits(criteria: Criteria) -> str:
    limits = [str(requirement) for requirement in criteria.require]
    if criteria.min_weight is not None:
        limits.append(f"a weight of at least {criteria.min_weight:g}")
    return " and ".join(limits)


def _doubt(sweep: Sweep, criteria: Criteria, point: Point) -> str | None:
    """A warning if a requirement is met by the mean but not by its whole interval."""

    def is_safe(requirement: Requirement) -> bool:
        ends = np.array([point.ci95[name] for name in sweep.objectives.names]).T
        return bool(meets(requirement, sweep.objectives, ends).all())

    close = [str(requirement) for requirement in criteria.require if not is_safe(requirement)]
    if not close:
        return None
    return (
        f"The 95% interval does not clear {' and '.join(close)}. To be sure, raise --seeds or "
        "--eval-episodes, or ask for a little more."
    )


def below_break_even(weight: float, break_even: float) -> str | None:
    if weight >= break_even:
        return None
    return (
        f"This is below the break-even weight, {break_even:.2f}, so a policy that is trained for "
        "it alone may learn to hang up at once. Check with --retrain, or set --min-weight."
    )
