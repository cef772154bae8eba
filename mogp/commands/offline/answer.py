"""The answer in words: who gets what, and what that gains and costs against today's practice."""

from collections.abc import Mapping

from mogp.commands.offline.results import OfflineResult, Support
from mogp.core.conventions import Conventions
from mogp.decision import wording
from mogp.decision.results import Difference, Point
from mogp.report.text import one_line

CANNOT_TELL = "The logs cannot tell whether any policy beats today's practice."
_MIN_AGREEMENT = (
    0.95  # the share of a group that must get its action, for a headline to name the group
)
_HEADLINE_LETTERS, _NAMED_ACTIONS = 70, 3


def headline(result: OfflineResult) -> str:
    """The verdict and the policy, with no full stop."""
    choice = result.choice
    if choice.weights is None or choice.verdict == "unsupported":
        return wording.headline(choice, result.log.columns.objectives, result.conventions)
    support = result.support[[point.weights for point in result.curve].index(choice.weights)]
    policy = f"{one_line(result.log.columns.action, 40)} = {_who_gets_what(result, support)}"
    if choice.verdict == "uncertain":
        return f"Uncertain. The best guess is {policy}"
    return f"Supported. Use {policy}"


def _who_gets_what(result: OfflineResult, support: Support) -> str:
    """Name the groups if two of them tell the whole story, and otherwise each action's share."""
    given = sorted(
        zip(support.shares, map(str, result.log.columns.actions), strict=True), reverse=True
    )
    if given[0][0] == 1:
        return f"{one_line(given[0][1], 40)} for every row"
    segments = support.segments
    if len(segments) == 2 and min(each.agreement for each in segments) >= _MIN_AGREEMENT:
        rest, named = segments
        if len(named.rows) <= _HEADLINE_LETTERS:
            return one_line(f"{named.action} where {named.rows}, and {rest.action} elsewhere")
    parts = [
        f"{one_line(action, 40)} for {percent(share)}"
        for share, action in given[:_NAMED_ACTIONS]
        if share
    ]
    parts[0] += " of rows"
    has_more = any(share for share, _ in given[_NAMED_ACTIONS:])
    return wording.listing(parts + ["other actions for the rest"] * has_more)


def percent(share: float) -> str:
    """A whole percentage that does not round some rows to none, or to all."""
    return "under 1%" if 0 < share < 0.005 else "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def comparison(
    differences: Mapping[str, Difference], logged: Point, conventions: Conventions, *, assumed: bool
) -> str:
    """What the recommended policy changes. `assumed` says that a hidden cause is not ruled out."""
    parts = []
    for name, gap in differences.items():
        mean, low, high = (wording.change(name, x, conventions) for x in (gap.mean, *gap.ci95))
        ends = f"{low.removesuffix(' points')} to {high.removesuffix(' points')}"
        parts.append(f"{name} by {mean} (95% interval {ends})")
    return (
        f"Against today's practice ({wording.means(logged.mean, conventions)}), this policy "
        f"changes {wording.listing(parts)}" + ", if no hidden cause is at work" * assumed + "."
    )
