"""A decision and its reasons, and how to repeat the run that made it."""

from collections.abc import Mapping, Sequence

from mogp.core.weights import weight_text
from mogp.decision import wording
from mogp.decision.results import Mixture, Point
from mogp.report.document import Block, Caution, Checks, Code, Facts, Section, Tiles
from mogp.report.tradeoff import Tradeoff


def decision_blocks(
    tradeoff: Tradeoff, notes: Sequence[str] = (), *, tiles: bool = True
) -> list[Block]:
    """What follows the headline: the key numbers (`tiles`), the reasons, the checks and advice."""
    choice, cautions = tradeoff.choice, [Caution(note) for note in notes]
    if choice is None:
        return [*cautions]
    shown = choice.point if tiles and choice.verdict != "unsupported" else None
    return [
        point_tiles(tradeoff, shown) if shown else None,
        *wording.explanation(choice, tradeoff.conventions),
        *(_mixture(tradeoff, choice.mixture) if choice.mixture else ()),
        Checks(choice.checks) if choice.checks else None,
        *cautions,
        Code("The command most likely to help", choice.remedy) if choice.remedy else None,
    ]


def point_tiles(tradeoff: Tradeoff, point: Point, against: Point | None = None) -> Tiles:
    """A point's weights and means, and how far each mean is from another point's."""
    names, weights = tradeoff.objectives.names, point.weights
    tiles, on_simplex = [], not tradeoff.conventions.weight_signs
    if len(names) == 2 and on_simplex:
        meaning = tradeoff.quoted(weights) or f"{names[1]} weight {weight_text(weights[1])}"
        tiles.append([tradeoff.weight_label, tradeoff.weights_text(weights), meaning])
    for at, measure in enumerate(tradeoff.measures):
        weighted = (len(names) > 2 or not on_simplex) and not tradeoff.outcomes
        name = measure.name
        if weighted:
            name += f" (weight {weight_text(tradeoff.signed(weights)[at])})"
        tiles.append([name, measure.mean(point).text, f"95%: {measure.interval(point)}"])
        if against:
            gap = point.mean[measure.name] - against.mean[measure.name]
            tiles[-1].append("" if point == against else f"{measure.gap(gap, '+').text} from ★")
    return Tiles(tiles)


def repeat_section(
    command: str | None, settings: Mapping[str, object], versions: Mapping[str, str]
) -> Section:
    missing = "No command repeats this run. Call the library with these settings."
    blocks: list[Block] = [
        Code("To repeat it", command) if command else missing,
        Section("Settings", [Facts(settings)]),
        Section("Versions", [Facts(versions)]) if versions else None,
    ]
    return Section("Repeat this run", blocks, only="page")


def _mixture(tradeoff: Tradeoff, mixture: Mixture) -> list[Block]:
    intervals = [f"{m.name} {m.span(mixture.ci95[m.name])}" for m in tradeoff.measures]
    return [
        f"The mixture's 95% intervals: {wording.listing(intervals)}.",
        Code("To run the mixture", wording.mixture_code(mixture, tradeoff.conventions)),
    ]
