"""`domains`: list, describe and start dialogue domains."""
