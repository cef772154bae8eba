"""What the page's weight slider shows at each of its stops."""

from collections.abc import Sequence
from typing import Any

from mogp.core.results import BalanceResult, Point, Sample
from mogp.report import wording
from mogp.report.measures import Measure, decimals_for, run_measures, short, weights_text
from mogp.report.text import printable

Tile = tuple[str, str, str]  # a name, a value and a remark


def point_tiles(result: BalanceResult, point: Point, measures: Sequence[Measure]) -> list[Tile]:
    """A point's figures, objective by objective."""
    tiles = []
    for measure, weight in zip(measures, point.weights, strict=True):
        remark = f"95%: {measure.interval(point)}"
        name = measure.name if len(measures) <= 2 else f"{measure.name} (weight {short(weight)})"
        tiles.append((printable(name), measure.mean(point).text, remark))
    if len(measures) == 2:
        other = f"{printable(measures[1].name)} weight {point.weights[1]:.4g}"
        tiles.insert(0, (wording.weight_label(result.task), weights_text(point.weights), other))
    return tiles


def slider(result: BalanceResult) -> dict[str, Any]:
    """The stops, in the order of the learner's curve, and the one to start at."""
    measures = run_measures(result)
    label = wording.weight_label(result.task)
    samples = {sample.weights: sample.lines for sample in result.samples}
    decimals = decimals_for(point.utility for point in result.curve)
    stops = [
        {
            "name": f"{label} {weights_text(point.weights)}",
            "chosen": point.weights == result.choice.weights,
            "tiles": [
                *point_tiles(result, point, measures),
                ("utility", f"{point.utility:z,.{decimals}f}", "the weighted reward"),
            ],
            "lines": [printable(line) for line in samples.get(point.weights, ())],
        }
        for point in result.curve
    ]
    start = next((at for at, stop in enumerate(stops) if stop["chosen"]), len(stops) // 2)
    return {"label": label, "stops": stops, "start": start}


def telling_samples(result: BalanceResult) -> list[tuple[str, Sample]]:
    """The sample dialogues at the lowest, the chosen and the highest weight, with headings."""
    if not result.samples:
        return []
    chosen = [sample for sample in result.samples if sample.weights == result.choice.weights]
    picks = [("Low", result.samples[0]), *(("Chosen", sample) for sample in chosen)]
    picks.append(("High", result.samples[-1]))
    label = wording.weight_label(result.task)
    return [
        (f"{kind}: {label} {weights_text(sample.weights)}", sample)
        for kind, sample in picks
        if kind == "Chosen" or sample not in chosen
    ]
