"""Logs in each format that mogp reads."""
