"""Logged dialogue acts as information states, with users learned from them."""
