"""The task-oriented dialogue simulator. Nothing here knows of a learner."""
