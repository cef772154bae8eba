"""Thin commands over `mogp.api`."""
