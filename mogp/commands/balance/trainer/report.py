"""What the report of a run with the user's own trainer or policies says in addition."""

import shlex

from mogp.commands.balance.results import BalanceResult
from mogp.commands.balance.trainer.results import TrainerResult
from mogp.decision import wording
from mogp.decision.results import Point
from mogp.report.document import Block, Caution, Code, Section
from mogp.report.table import Cell, Table
from mogp.report.tradeoff import Tradeoff

_UNCHECKED = (
    "These figures are those of one policy, which was trained over random weights and then given "
    "these. A training at these weights alone may behave differently"
)
_CONVERGENCE = (
    "mogp cannot see whether your trainer had converged, so a longer training may do better."
)


def recommendation(result: BalanceResult) -> str | None:
    """The answer as it stands in the headline: which policy, at which weights."""
    choice, task = result.choice, result.task
    if result.trainer is None or choice.weights is None:
        return None
    weights = wording.balance(choice.weights, task.objectives, task.conventions)
    return f"{_policy_name(result, result.trainer.best)} at {weights}"


def settings(trainer: TrainerResult) -> dict[str, object]:
    return {"trainer": trainer.name, "trained over": trainer.weight_space.describe()}


def lead_blocks(result: BalanceResult) -> list[Block]:
    """Whether the weights carry over to a training of their own, and how to go on from them."""
    trainer, choice = result.trainer, result.choice
    if trainer is None or choice.weights is None or choice.verdict == "unsupported":
        return []
    checked, space = trainer.carry_over, trainer.weight_space
    offer = ": --retrain checks that." if trainer.name else "."
    weights = dict(
        zip(space.terms, wording.signed(choice.weights, result.task.conventions), strict=True)
    )
    first = space.first_term or max(weights, key=weights.__getitem__)
    start = {first: weights[first]} | {term: weight for term, weight in weights.items() if weight}
    start_flag = shlex.quote(wording.named_weights(start).replace(", ", ","))
    command = f"mogp tune MODULE:FUNCTION --start {start_flag}"
    blocks: list[Block] = [Caution(note) for note in _edge_notes(result)]
    if checked is not None and checked.holds:
        return [*blocks, checked.message]
    return [
        *blocks,
        Caution(checked.message if checked else _UNCHECKED + offer),
        Code("To find weights for a training at fixed weights, start from these", command),
    ]


def policies_section(result: BalanceResult, tradeoff: Tradeoff) -> Section | None:
    """Each policy at the chosen weights, and any that were trained at those weights alone."""
    if result.trainer is None or not (policies := result.trainer.policies):
        return None
    judged, checked = bool(result.choice.criteria.require), result.trainer.carry_over
    named: list[tuple[str, Point, bool | None]] = [
        (_policy_name(result, at), each.point, each.meets) for at, each in enumerate(policies)
    ]
    named += [("trained at these weights alone", checked.point, checked.holds)] if checked else []
    rows: list[list[Cell]] = [
        [
            name,
            *(m.mean(point)._replace(remark=f"({m.interval(point)})") for m in tradeoff.measures),
            *["yes" if meets else "no, or too close"] * judged,
        ]
        for name, point, meets in named
    ]
    header = ["policy", *(each.name for each in tradeoff.measures), *["requirements met"] * judged]
    note = f"Each policy: {2 * result.settings.eval_episodes:,} episodes, with 95% intervals."
    table = Table(header, rows, "", note, marked=result.trainer.best, mark=tradeoff.standing)
    return Section("Each policy at these weights", [table, _CONVERGENCE])


def _policy_name(result: BalanceResult, index: int) -> str:
    assert result.trainer is not None
    if result.policies:
        return result.policies[index]
    seed = result.trainer.seeds[index]
    return f"the policy of seed {seed}" if result.trainer.name else f"policy[{seed}]"


def _edge_notes(result: BalanceResult) -> list[str]:
    assert result.trainer is not None
    space, weights = result.trainer.weight_space, result.choice.weights or ()
    at_edge = [
        term
        for term, weight, (near, far) in zip(space.terms, weights, space.ranges, strict=False)
        if near != far and weight in (abs(near), abs(far))
    ]
    note = "is at an end of its range, and a wider --range may do better."
    return [f"The weight of {term} {note}" for term in at_edge]
