"""Write a report to a terminal, a folder or a notebook. In HTML, every value is escaped."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from mogp.core.files import write_atomically
from mogp.core.text import printable
from mogp.report.document import (
    Block,
    Caution,
    Checks,
    Code,
    Explorer,
    Facts,
    Printable,
    Report,
    Section,
    charts_in,
    check_title,
)
from mogp.report.figures.chart import draw
from mogp.report.figures.style import DARK, with_dark_mode
from mogp.report.table import Table
from mogp.report.terminal import print_table, print_text
from mogp.report.text import one_line

_COLOURS = {"supported": "green", "uncertain": "yellow", "unsupported": "red", None: ""}
_OUTCOMES = {True: "passed", False: "failed", None: "not checked"}


def print_report(report: Report) -> None:
    """Print the headline first, and again with its reasons at the end, which stays on screen."""
    headline = f"{report.headline}."
    style = f"bold {_COLOURS[report.verdict]}"
    print_text(headline, style=style)
    print_text(f"{one_line(report.title)} ({report.origin})" if report.origin else report.title)
    if body := list(_terminal_blocks(report.sections)):
        _print_blocks(body)
        print_text()
        print_text(headline, style=style)
    _print_blocks(list(_terminal_blocks(report.lead)))


def write_report(report: Report, folder: Path) -> None:
    """Write `report.html`, each export as CSV, and each chart as PNG and SVG."""
    blocks = [report.main_figure, *report.lead, *report.sections]
    charts = {chart.name: chart for chart in charts_in(blocks)}
    drawings = {name: draw(chart, pdf=report.with_pdf) for name, chart in charts.items()}
    for name, table in report.exports.items():
        write_atomically(folder / f"{name}.csv", table.csv())
    for name, text in report.texts.items():
        write_atomically(folder / name, text)
    for name, drawing in drawings.items():
        drawing.picture.save(folder, name)
    write_atomically(folder / "report.html", _render("page.html", report, drawings))


def notebook_html(report: Report) -> str:
    """The lead and the preview, with no script and no style sheet."""
    drawings = {chart.name: draw(chart) for chart in charts_in(report.preview)}
    return _render("notebook.html", report, drawings, lead=list(_terminal_blocks(report.lead)))


def summary(report: Report) -> str:
    """The headline, its reasons, the checks that did not pass and the notes, a line for each."""
    lines = [f"{report.headline}."]
    for block in _terminal_blocks(report.lead):
        match block:
            case str():
                lines.append(block)
            case Checks():
                doubts = (check.detail for check in block.checks if not check.passed)
                lines += [doubt for doubt in doubts if not any(doubt in line for line in lines)]
            case Caution():
                lines.append(f"Note: {block.text}")
    return printable("\n".join(lines))


def _terminal_blocks(blocks: Sequence[Block]) -> Iterator[Block]:
    """Flatten the blocks that a terminal shows. A section gives its title, then its blocks."""
    for block in blocks:
        match block:
            case Section(only="terminal" | None):
                contents = list(_terminal_blocks(block.blocks))
                if block.title and contents and not isinstance(contents[0], Table):
                    yield Section(block.title, ())
                yield from contents
            case Explorer():
                yield from _terminal_blocks(block.blocks)
            case _ if block and isinstance(block, Printable):
                yield block


def _print_blocks(blocks: Sequence[Block]) -> None:
    for previous, block in zip([None, *blocks], blocks, strict=False):
        if isinstance(block, Table | Section | Checks) or isinstance(previous, Table | Checks):
            print_text()
        match block:
            case str():
                print_text(block)
            case Section():
                print_text(block.title, style="bold")
            case Caution():
                print_text(f"Note: {block.text}", style="yellow")
            case Code():
                print_text(f"{block.label}:")
                for line in block.text.split("\n"):
                    print_text(f"    {line}", style="bold", wrap=False)
            case Checks():
                for check in block.checks:
                    outcome = _OUTCOMES[check.passed].capitalize()
                    line = f"{outcome} ({check_title(check)}): {check.detail}"
                    print_text(line, style="yellow" if check.passed is False else "")
            case Facts():
                print_text("\n".join(f"{name}: {value}" for name, value in _format_facts(block)))
            case Table():
                print_table(block)


def _format_facts(facts: Facts) -> list[tuple[str, str]]:
    return [
        (name.replace("_", " "), ("no", "yes")[value] if isinstance(value, bool) else str(value))
        for name, value in facts.values.items()
        if value is not None
    ]


def _render(template: str, report: Report, drawings: object, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mogp.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_escape_control_codes,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # each template is compiled for a single use
    )
    notebook = template == "notebook.html"
    environment.globals.update(drawings=drawings, notebook=notebook, outcomes=_OUTCOMES, dark=DARK)
    environment.filters.update(
        kind=lambda block: type(block).__name__,
        facts=_format_facts,
        check_title=check_title,
        address=_data_url,
        with_dark_mode=with_dark_mode,
    )
    return environment.get_template(template).render(values, report=report)


def _escape_control_codes(value: Any) -> Any:
    return printable(value) if type(value) is str and not value.isprintable() else value


def _data_url(image: bytes, kind: str) -> Markup:
    """A data URL. As an image, a figure can neither run scripts nor restyle the page."""
    return Markup(f"data:image/{kind};base64,{base64.b64encode(image).decode()}")
