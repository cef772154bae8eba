"""Moved to `figures.style`."""

from mogp.report.figures.style import MUTED, PENS, Picture, drawing

__all__ = ["MUTED", "PENS", "Picture", "drawing"]
