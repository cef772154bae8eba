"""Policies as they are stored and as they act."""
