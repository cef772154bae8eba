"""Fitted Q iteration with Gaussian processes, for a table of logged decisions."""
