"""Synthetic stand-ins to try the commands on. The library imports none of them."""
