"""Tables in LaTeX, to be included in a paper. They need no package."""

import re
from itertools import groupby

from mogp.decision.wording import capital
from mogp.report.table import Table

_SPECIAL = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def latex_table(table: Table) -> str:
    """A float with each cell's interval below its value. LaTeX numbers the caption itself."""
    title = capital(re.sub(r"^Table \d+: ", "", table.title))
    body = []
    for row in table.shown:
        body.append(_row([_escaped(text) for text, _ in row]))
        if any(remark for _, remark in row):
            body.append(_row([rf"{{\scriptsize {_escaped(remark)}}}" for _, remark in row]))
    lines = [
        r"\begin{table*}",
        r"\centering\small\setlength{\tabcolsep}{3pt}",
        rf"\begin{{tabular}}{{l{'c' * (len(table.header) - 1)}}}",
        *(r"\hline", *_heading_rows(table.headings)),
        *(r"\hline", *body, r"\hline"),
        r"\end{tabular}",
        rf"\caption{{{_escaped(f'{title}. {table.note}')}}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _heading_rows(headings: list[str]) -> tuple[str, str]:
    """Two rows. A last word that adjacent headings share goes in the first, above them all."""
    above, below = [], []
    for word, sharing in groupby(headings, lambda heading: heading.split()[-1]):
        if len(group := list(sharing)) > 1:
            above.append(rf"\multicolumn{{{len(group)}}}{{c}}{{{_escaped(word)}}}")
            below += [_escaped(heading.removesuffix(word).strip()) for heading in group]
        else:
            above.append("")
            below.append(_escaped(group[0]))
    return _row(above), _row(below)


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _escaped(text: str) -> str:
    text = re.sub(r"[\\~^<>|&%$#_{}]", lambda sign: _SPECIAL.get(sign[0], f"\\{sign[0]}"), text)
    return re.sub(r"(?<!\w)-(?=\d)", "$-$", text)  # a minus sign, not a hyphen
