"""The `replay` learner."""
