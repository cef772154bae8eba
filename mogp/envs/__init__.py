"""The adapter that makes a task of any Gymnasium environment."""
