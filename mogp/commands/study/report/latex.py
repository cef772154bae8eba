"""Tables in LaTeX, to be included in a paper. They need no package."""

import re
from itertools import groupby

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
    """A float with a heading in two rows, and each cell's interval below its value.

    A heading's last word goes in the first row, over all the adjacent columns that share it.
    """
    splits = [heading.rpartition(" ") for heading in table.headings]
    above = [
        rf"\multicolumn{{{len([*columns])}}}{{c}}{{{_escaped(word)}}}"
        for word, columns in groupby(last if first else "" for first, _, last in splits)
    ]
    body = []
    for row in table.shown:
        body.append(_row([_escaped(text) for text, _ in row]))
        if any(remark for _, remark in row):
            body.append(_row([rf"{{\scriptsize {_escaped(remark)}}}" for _, remark in row]))
    lines = [
        r"\begin{table*}",
        r"\centering\small\setlength{\tabcolsep}{3pt}",
        rf"\begin{{tabular}}{{l{'c' * (len(splits) - 1)}}}",
        *(r"\hline", _row(above), _row([_escaped(first or last) for first, _, last in splits])),
        *(r"\hline", *body, r"\hline"),
        r"\end{tabular}",
        rf"\caption{{{_escaped(f'{table.title}. {table.note}')}}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _escaped(text: str) -> str:
    text = re.sub(r"[\\~^<>|&%$#_{}]", lambda sign: _SPECIAL.get(sign[0], f"\\{sign[0]}"), text)
    return re.sub(r"(?<!\w)-(?=\d)", "$-$", text)  # a minus sign, not a hyphen
