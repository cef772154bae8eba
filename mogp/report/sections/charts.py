"""The figures of a trade-off, in the views that suit its number of objectives."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

from mogp.core.weights import weight_text
from mogp.decision.wording import capital
from mogp.report.figures import lines, many
from mogp.report.figures.chart import Chart, Painter
from mogp.report.figures.style import STAR, LineStyle
from mogp.report.text import one_line
from mogp.report.tradeoff import Tradeoff

BANDS = "Bands are 95% intervals."
BREAK_EVEN = "Left of break-even, giving up at once earns more than the most successful policy."
PARALLEL = "One line for each weight vector; up is better."


def chart_of(
    tradeoff: Tradeoff,
    name: str,
    subject: str,
    painters: Sequence[Painter],
    caption: str,
    keys: list[tuple[str, LineStyle]],
    panel: tuple[float, float] | None = None,
) -> Chart:
    """A chart that names its task, and says where its numbers came from."""
    origin = "; ".join(filter(None, (capital(tradeoff.conventions.origin), tradeoff.basis)))
    # With three in a row, panels are narrower, so that a page shrinks their text less.
    panel = panel or ((4.0, 3.0) if len(painters) <= 2 else (3.5, 2.9))
    title = f"{one_line(tradeoff.name, 60)}: {subject}"
    return Chart(name, title, painters, caption, keys, f"{origin}.", panel)


def curves_chart(tradeoff: Tradeoff) -> Chart:
    """Every measure against the weights."""
    chart = partial(chart_of, tradeoff, "curves", "what each weight gives")
    keys = [*(series.key for series in tradeoff.series), *_choice_keys(tradeoff)]
    painters: list[Painter]
    on_simplex = not tradeoff.conventions.weight_signs
    if tradeoff.axis is None and (len(tradeoff.objectives) > 3 or not on_simplex):
        painters = [partial(many.parallel_panel, tradeoff=tradeoff)]
        return chart(painters, PARALLEL, keys, many.parallel_size(len(tradeoff.measures)))
    if tradeoff.axis is None:
        painters = [
            partial(many.simplex_panel, tradeoff=tradeoff, index=index, measure=measure)
            for index, series in enumerate(tradeoff.series)
            if not (index and series.level)
            for measure in tradeoff.measures
        ]
        caption = (
            "One cell for each weight vector; lighter is better. "
            "At a corner, all the weight is on one objective."
        )
        return chart(painters, caption, _choice_keys(tradeoff), (3.7, 3.2))
    if ends := tradeoff.range:
        keys.append((f"as good as ★: {' to '.join(map(weight_text, ends))}", lines.RANGE))
    painters = [
        partial(lines.weight_panel, tradeoff=tradeoff, measures=[each], title=each.name)
        for each in tradeoff.measures
    ]
    marked = lines.break_even(tradeoff) is not None
    return chart(painters, f"{BANDS} {BREAK_EVEN}" if marked else BANDS, keys)


def front_chart(tradeoff: Tradeoff) -> Chart | None:
    """Each pair of two or three measures, one against the other."""
    if len(tradeoff.measures) not in (2, 3):
        return None
    paint = partial(lines.front_panel, tradeoff=tradeoff)
    painters: list[Painter] = [
        partial(paint, upward=up, across=across, title=f"{up.name} against {across.name}")
        for up, across in combinations(tradeoff.measures, 2)
    ]
    caption = "The front: one point for each weight vector."
    if tradeoff.axis is not None:
        caption = f"The front. Labels give the {tradeoff.weight_label}; bars are 95% intervals."
    keys = [*(series.key for series in tradeoff.series), *_choice_keys(tradeoff)]
    if tradeoff.choice and tradeoff.choice.mixture:
        keys.append(("the mixture", lines.MIXTURE))
    return chart_of(tradeoff, "front", "the front", painters, caption, keys)


def _choice_keys(tradeoff: Tradeoff) -> list[tuple[str, LineStyle]]:
    if not (point := tradeoff.chosen):
        return []
    parts = one_line(tradeoff.weights_text(point.weights), 40), tradeoff.quoted(point.weights)
    return [(f"{tradeoff.standing}: {', '.join(filter(None, parts))}", STAR)]
