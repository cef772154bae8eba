"""The ways to run one training: a command, or a function in this or another process."""
