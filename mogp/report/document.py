"""The blocks that a report is made of. A command builds a `Report`, and `writer` shows it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from mogp.decision.results import Check, Verdict
from mogp.report.figures.chart import Chart
from mogp.report.table import Table

Medium: TypeAlias = Literal["terminal", "page"]

# Programs and stored results know a check by its name. Some names need more words for a reader.
_CHECK_TITLES = {
    "task": "environment works",
    "settled": "converged",
    "answers its weight": "follows the weights",
    "stable": "stable under resampling",
    "holds afresh": "confirmed on new tests",
    "within reach": "requirements reachable",
}


class Caution(NamedTuple):
    """A note that stands out from the text."""

    text: str


class Code(NamedTuple):
    """Text to copy, such as a command."""

    label: str
    text: str


class Checks(NamedTuple):
    checks: Sequence[Check]


class Facts(NamedTuple):
    """Names and values, such as settings. A value of None is left out."""

    values: Mapping[str, object]


class Tiles(NamedTuple):
    """Headline figures, each a name, a value and any remarks."""

    tiles: Sequence[Sequence[str]]


class Transcript(NamedTuple):
    """One episode, as a line of text for each step or utterance."""

    lines: Sequence[str]


class Sparklines(NamedTuple):
    """Small line plots of one episode, cheap enough to draw for every point of a sweep."""

    lines: Sequence[tuple[str, str, str]]  # a name, the range shown, and SVG points in 100 x 100


class Excerpt(NamedTuple):
    """One panel of a chart."""

    chart: Chart
    panel: int


class AtSelection(NamedTuple):
    """Within an explorer: a block for each point, of which a page shows the selected one's."""

    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Section:
    """Blocks under a title, which may be empty. Sections nest."""

    title: str
    blocks: Sequence["Block"]
    layout: Literal["plain", "columns", "card", "folded", "menu"] = "plain"  # affects HTML only
    only: Medium | None = None


@dataclass(frozen=True)
class Explorer:
    """An interactive part of a page: its blocks follow the selected one of `Tradeoff.points`."""

    blocks: Sequence["Block"]
    readout: AtSelection  # describes the selected point
    label: str  # the slider's label
    stops: int  # the slider covers points 0 to stops - 1
    chosen: int | None
    bounds: Mapping[str, Sequence[float]]  # for each measure that can filter, every point's value


Printable: TypeAlias = str | Caution | Code | Checks | Facts | Table  # a string is a paragraph
Visual: TypeAlias = Chart | Excerpt | Tiles | Transcript | Sparklines | AtSelection  # page only
Block: TypeAlias = Printable | Visual | Section | Explorer | None


@dataclass(frozen=True)
class Report:
    """All that a command shows of its result, in any medium."""

    title: str
    origin: str  # where the evidence came from
    headline: str  # the first line, wherever the report is shown
    verdict: Verdict | None  # colours the headline
    lead: Sequence[Block]  # the summary that gives the reasons for the headline
    sections: Sequence[Block]
    preview: Sequence[Table | Chart] = ()  # what a notebook shows under the summary
    exports: Mapping[str, Table] = field(default_factory=dict)  # each is written as NAME.csv
    texts: Mapping[str, str] = field(default_factory=dict)  # other files to write, by name
    with_pdf: bool = False  # whether figures are written as PDF too, for a paper
    figure: Chart | None = None  # for a page's first screen, if not the first chart of `preview`

    @property
    def main_figure(self) -> Chart | None:
        return self.figure or next(charts_in([*self.preview, *self.sections]), None)

    @property
    def main_doubt(self) -> Check | None:
        """The check that makes the verdict uncertain. An unsupported headline names its own."""
        checks = (
            check for block in self.lead if isinstance(block, Checks) for check in block.checks
        )
        doubt = next((check for check in checks if not check.passed), None)
        return doubt if self.verdict == "uncertain" else None

    @property
    def key_numbers(self) -> Tiles | None:
        """The lead's first tiles, which a page puts between the headline and the main figure."""
        return next((block for block in self.lead if isinstance(block, Tiles)), None)


def check_title(check: Check) -> str:
    return _CHECK_TITLES.get(check.name, check.name)


def html_only(*blocks: Block) -> Section:
    return Section("", blocks, only="page")


def terminal_only(*blocks: Block) -> Section:
    return Section("", blocks, only="terminal")


def charts_in(blocks: Sequence[Block]) -> Iterator[Chart]:
    for block in blocks:
        match block:
            case (Chart() as chart) | Excerpt(chart=chart):
                yield chart
            case Section() | Explorer() | AtSelection():
                yield from charts_in(block.blocks)
