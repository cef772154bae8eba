"""The `shared` learner, the default for dialogue: Q(lambda) with a model for each action group."""
