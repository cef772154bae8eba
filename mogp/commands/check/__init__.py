"""`check`: what mogp understands of a task, before any training."""
