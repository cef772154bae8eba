"""What the page's weight slider shows at each of its stops."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mogp.core.weights import weight_text
from mogp.decision.choice import rewards
from mogp.decision.evidence import SUCCESS, TURNS
from mogp.decision.results import Point
from mogp.report import wording
from mogp.report.measures import Measure, decimals_for, run_measures, short, weights_text
from mogp.report.text import printable
from mogp.sources.sweep.results import BalanceResult, Sample

Tile = tuple[str, str, str]  # a name, a value and a remark
_SPEAKERS = ("Goal", "System", "User")


def point_tiles(result: BalanceResult, point: Point, measures: Sequence[Measure]) -> list[Tile]:
    """A point's figures, objective by objective."""
    tiles = []
    for measure, weight in zip(measures, point.weights, strict=True):
        remark = f"95%: {measure.interval(point)}"
        name = (
            measure.name if len(measures) <= 2 else f"{measure.name} (weight {weight_text(weight)})"
        )
        tiles.append((printable(name), measure.mean(point).text, remark))
    if len(measures) == 2:
        label = wording.weight_label(result.task)
        tiles.insert(0, (label, weights_text(point.weights), _meaning(result, point)))
    return tiles


def _meaning(result: BalanceResult, point: Point) -> str:
    """The first weight, put another way."""
    if result.task.is_dialogue and set(result.objectives) == {SUCCESS, TURNS}:
        scaled = rewards(result.task.objectives, np.array(point.weights), dialogue=True)
        return f"success reward {short(scaled[SUCCESS])}" if scaled else "turns cost nothing"
    return f"{printable(result.objectives[1])} weight {weight_text(point.weights[1])}"


def _spoken(sample: Sample) -> list[tuple[str, str]]:
    """Each line's speaker and words. The outcome has no speaker."""
    parts = (printable(line).partition(": ") for line in sample.lines)
    return [
        (speaker, words) if speaker in _SPEAKERS else ("", speaker + colon + words)
        for speaker, colon, words in parts
    ]


def slider(result: BalanceResult) -> dict[str, Any]:
    """The stops, in the order of the learner's curve, and the one to start at."""
    measures = run_measures(result)
    label = wording.weight_label(result.task)
    samples = {sample.weights: _spoken(sample) for sample in result.samples}
    decimals = decimals_for(point.utility for point in result.curve)
    stops = [
        {
            "name": f"{label} {weights_text(point.weights)}",
            "chosen": point.weights == result.choice.weights,
            "tiles": [
                *point_tiles(result, point, measures),
                ("utility", f"{point.utility:z,.{decimals}f}", "the weighted reward"),
            ],
            "lines": samples.get(point.weights, []),
        }
        for point in result.curve
    ]
    start = next((at for at, stop in enumerate(stops) if stop["chosen"]), len(stops) // 2)
    return {"label": label, "stops": stops, "start": start}


def telling_samples(result: BalanceResult) -> list[tuple[str, list[tuple[str, str]]]]:
    """The sample dialogues at the lowest, the chosen and the highest weight, with headings."""
    if not result.samples:
        return []
    chosen = [sample for sample in result.samples if sample.weights == result.choice.weights]
    standing = wording.standing(result.choice).capitalize()
    picks = [("Low", result.samples[0]), *((standing, sample) for sample in chosen)]
    picks.append(("High", result.samples[-1]))
    label = wording.weight_label(result.task)
    return [
        (f"{kind}: {label} {weights_text(sample.weights)}", _spoken(sample))
        for kind, sample in picks
        if kind == standing or sample not in chosen
    ]
