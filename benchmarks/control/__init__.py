"""Benchmarks of the `model` learner. See docs/measurements/control.md."""
