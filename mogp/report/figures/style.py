"""The look of every figure, and how one is drawn and saved. matplotlib loads on first use."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mogp.core.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK = "#1c2530"
MUTED = "#56616e"
RULE = "#e3e7eb"  # grid lines
PNG_DPI = 200


class LineStyle(NamedTuple):
    """A line style. Dashes and markers differ too, so colour never carries meaning alone."""

    color: str
    linestyle: Any
    marker: str

    @property
    def line(self) -> dict[str, Any]:
        """Keyword arguments for `Axes.plot`."""
        if self.marker == "none":  # a shaded range, in a legend
            return {**self._asdict(), "linewidth": 6, "solid_capstyle": "butt"}
        if self.marker == "*":
            return {**self._asdict(), "markersize": 14, "markeredgecolor": "white"}
        return self._asdict()


# The colours are from Okabe and Ito's palette for colour-blind readers.
LINE_STYLES = (
    LineStyle("#0072b2", "-", "o"),
    LineStyle("#d55e00", (0, (4, 2)), "s"),
    LineStyle("#009e73", (0, (5, 1.5, 1, 1.5)), "^"),
    LineStyle("#56616e", (0, (1, 1.5)), "D"),
    LineStyle("#cc79a7", (0, (7, 2)), "v"),
    LineStyle("#e69f00", (0, (3, 1, 1, 1, 1, 1)), "P"),
)
STAR = LineStyle(INK, "none", "*")  # marks the chosen weights
DARK = {  # each colour's replacement in dark mode
    "#ffffff": "#15191e",
    INK: "#e6eaee",
    MUTED: "#a3adb8",
    RULE: "#303842",
    LINE_STYLES[0].color: "#56b4e9",
}

# Tried in turn, where installed, for the letters that matplotlib's own font lacks.
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS"),
    *("Noto Sans Devanagari", "Noto Sans Thai", "Nirmala UI"),
)

_RC_PARAMS = {
    "text.parse_math": False,  # a name such as $x$ is text
    "text.color": INK,
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a fixed position is quicker than automatic placement
    "axes.formatter.limits": (-5, 7),
    "axes.titlepad": 8,
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": RULE,
    "grid.linewidth": 0.7,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "lines.linewidth": 1.6,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.handlelength": 2.8,
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3 fonts
    "svg.fonttype": "none",  # text stays text, and the viewer's fonts cover every script
    "svg.hashsalt": "mogp",  # the same figure gives the same bytes
}


@contextmanager
def drawing(width: float, height: float, *, layout: Any = None) -> Iterator["Figure"]:
    """A figure of that size in inches. Draw and save it inside the block.

    The caller's own matplotlib settings neither reach the figure nor change. Pass users' text
    through `text.one_line`, and give legends their labels explicitly: matplotlib would drop one
    that starts with an underscore.
    """
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.font_manager import fontManager

    installed = set(fontManager.get_font_names())
    fonts = ["sans-serif", *(name for name in _FALLBACK_FONTS if name in installed)]
    settings: Any = {**matplotlib.rcParamsDefault, **_RC_PARAMS, "font.family": fonts}
    del settings["backend"]
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing|Matplotlib currently does not")
        yield Figure(figsize=(width, height), layout=layout)


def with_dark_mode(svg: bytes) -> bytes:
    """The figure with CSS that switches its colours in the reader's dark mode."""
    rules = "".join(
        f'[style*="{part}: {light}"] {{ {part}: {dark} !important }}'
        for light, dark in DARK.items()
        for part in ("fill", "stroke")
    )
    style = f"<style>@media (prefers-color-scheme: dark) {{ {rules} }}</style>"
    return svg.replace(b"</svg>", f"{style}</svg>".encode())


@dataclass(frozen=True)
class Picture:
    """A finished figure, in each format."""

    png: bytes
    svg: bytes
    pdf: bytes | None = None

    @classmethod
    def of(cls, figure: "Figure", *, pdf: bool = False) -> "Picture":
        def render(kind: str, **options: Any) -> bytes:
            figure.savefig(buffer := io.BytesIO(), format=kind, **options)
            return buffer.getvalue()

        return cls(
            render("png", dpi=PNG_DPI, pil_kwargs={"compress_level": 3}),
            render("svg", metadata={"Date": None}),
            render("pdf", metadata={"CreationDate": None}) if pdf else None,
        )

    def save(self, folder: Path, name: str) -> None:
        """Write `name.png`, `name.svg` and any `name.pdf`, each atomically."""
        for suffix, content in vars(self).items():
            if content is not None:
                write_atomically(folder / f"{name}.{suffix}", content)
