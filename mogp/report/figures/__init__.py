"""Figures: their look, their layout, and the panels that every source shares."""
