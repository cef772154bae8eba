"""The `shared` learner."""
