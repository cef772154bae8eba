"""A folder for each command: its call, flags, procedure, checks and part of the report."""
