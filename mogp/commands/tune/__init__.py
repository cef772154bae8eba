"""`tune`: a few trainings of the user's own trainer, at well-chosen weights."""
