"""The report of `calibrate`: whether the fit helps on held-out callers, and what it changed."""

from mogp.commands.calibrate.figures import distributions_chart, statistics_chart
from mogp.commands.calibrate.results import CalibrationResult, Statistic
from mogp.commands.calibrate.statistics import TURNS
from mogp.decision.results import Interval
from mogp.decision.statistics import SIGNIFICANCE
from mogp.decision.wording import listing
from mogp.report.document import Caution, Checks, Report, Section, Tiles, html_only
from mogp.report.sections.decision import repeat_section
from mogp.report.table import Cell, NumberCell, Table
from mogp.report.text import one_line

_PARTS = {"channel": "error channel", "patience": "patience", "habits": "user's habits"}


def calibration_report(result: CalibrationResult) -> Report:
    chart, distances = distributions_chart(result), _distances_table(result)
    statistics = _statistics_table(result)
    distributions = _distributions_table(result)
    # A page has room for the means alone.
    means = Table(statistics.header[:5], [row[:5] for row in statistics.rows])
    source = f" in {one_line(result.test_corpus, 60)}" if result.test_corpus else ""
    matches = all(check.passed for check in result.checks)
    return Report(
        title=f"{result.task.name}, fitted to {one_line(result.corpus, 60)}",
        origin=f"{result.calls[0]:,} calls by {result.callers[0]:,} callers; "
        f"{result.calls[1]:,} by {result.callers[1]:,} held out{source}",
        headline=_headline(result),
        verdict="supported" if result.kept and matches else "uncertain" if result.kept else None,
        lead=[
            _tiles(result),
            _what_was_kept(result),
            Checks(result.checks),
            *map(Caution, result.notes),
        ],
        sections=[
            Section("Real against simulated", [distances, html_only(chart)]),
            html_only(
                Section("Every bin", [distributions], "folded"),
                Section("Every statistic", [statistics_chart(result), means]),
                Section("Parameters", [_parameters_table(result)]),
            ),
            repeat_section(result.command, {"setting": result.start.name}, {}),
        ],
        preview=[chart, distances],
        exports={"statistics": statistics, "distances": distances, "distributions": distributions},
    )


def _headline(result: CalibrationResult) -> str:
    if not result.kept:
        return "Fitting shows no gain on the held-out callers, so the setting is left as it was"
    missed = [check.name for check in result.checks if check.passed is False]
    return "The fitted simulator is closer to the held-out callers than the unfitted one" + (
        f", but misses their {listing(missed)}" if missed else ""
    )


def _tiles(result: CalibrationResult) -> Tiles:
    overall = result.overall
    turns = next(s for s in result.statistics if s.name == TURNS)
    return Tiles(
        [
            [
                "distance from real calls",
                f"{overall.fitted:.1%} fitted",
                f"{overall.unfitted:.1%} unfitted",
            ],
            [
                "turns a call",
                f"{turns.fitted:.1f} fitted",
                f"{turns.unfitted:.1f} unfitted; {turns.logged:.1f} real",
            ],
        ]
    )


def _what_was_kept(result: CalibrationResult) -> str:
    overall, start, (low, high) = result.overall, result.start.name, result.overall.gain.ci95
    change = (
        f"The fit takes the distance from the held-out calls from {overall.unfitted:.1%} to "
        f"{overall.fitted:.1%} (a gain of {100 * low:z.1f} to {100 * high:z.1f} points)."
    )
    if result.kept:
        kept = listing([_PARTS[part] for part in result.kept])
        return f"{change} The setting has the fitted {kept}. All else is as in {start}."
    if overall.gain.p_value >= SIGNIFICANCE:
        reason = (
            "That may be chance. If there is a gain, it takes more held-out callers to show it."
        )
    elif overall.gain.mean > 0:
        reason = "But its calls are further from the real length, which sets the balance."
    else:
        reason = "That is worse."
    return f"{change} {reason} The setting is {start}, unchanged."


def _share(value: float, interval: Interval | None = None) -> NumberCell:
    remark = "({:z.1f} to {:z.1f})".format(*(100 * end for end in interval)) if interval else ""
    return NumberCell(value, f"{value:z.1%}", remark)


def _distances_table(result: CalibrationResult) -> Table:
    rows: list[list[Cell]] = [
        [
            each.name,
            _share(each.unfitted),
            _share(each.fitted),
            _share(each.gain.mean, each.gain.ci95),
            _share(each.noise),
        ]
        for each in (*result.distances, result.overall)
    ]
    note = (
        "A distance is the share of calls or turns that would have to change for the simulator to "
        "match the held-out callers (total variation). Sampling noise is what a perfect simulator "
        "would score. Intervals are 95%, by caller."
    )
    return Table(["Distance", "Unfitted", "Fitted", "Gain", "Sampling noise"], rows, note=note)


def _distributions_table(result: CalibrationResult) -> Table:
    rows: list[list[Cell]] = [
        [each.name, name, _share(real, interval), _share(unfitted), _share(fitted)]
        for each in result.distributions
        for name, real, interval, unfitted, fitted in zip(
            each.bins, each.logged, each.ci95, each.unfitted, each.fitted, strict=True
        )
    ]
    return Table(["Distribution", "Bin", "Real", "Unfitted", "Fitted"], rows, keys=2)


def _statistics_table(result: CalibrationResult) -> Table:
    def row(each: Statistic) -> list[Cell]:
        form = ".1%" if each.share else ".2f"
        low, high = (f"{end:{form}}".rstrip("%") for end in each.ci95)
        others = (each.fitted, each.unfitted, each.training)
        return [
            each.name,
            NumberCell(each.logged, f"{each.logged:{form}}", f"({low} to {high})"),
            *(None if mean is None else NumberCell(mean, f"{mean:{form}}") for mean in others),
            each.cases,
            ", ".join(each.parameters),
        ]

    header = ["Held-out callers", "Fitted simulator", "Before the fit", "Callers of the fit"]
    return Table(
        ["Statistic", *header, "Held-out cases", "Sets"],
        list(map(row, result.statistics)),
    )


def _parameters_table(result: CalibrationResult) -> Table:
    def span(ends: tuple[float, float]) -> str:
        return " to ".join(f"{end:g}" for end in dict.fromkeys(ends))

    start, fitted = result.start, result.fitted
    rows = [
        ["channel.error_rate", *(f"{each.channel.error_rate:g}" for each in (start, fitted))],
        *(
            [f"user.{name}", span(ends), span(getattr(fitted.user, name))]
            for name, ends in start.user
        ),
    ]
    note = "The channel's errors, lists and scores are in the file." if result.kept else ""
    if result.uninformed:
        note += f" The logs could not inform {listing(result.uninformed)}."
    return Table(
        ["Parameter", "Unfitted", "Fitted" if result.kept else "Fitted, but not kept"],
        [row for row in rows if row[0] not in result.uninformed],
        note=note.strip(),
    )
