"""The `model` learner: a sparse GP of the dynamics, and a planner that serves every weight."""
