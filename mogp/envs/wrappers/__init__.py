"""The public Gymnasium wrappers, which turn a reward's terms into one number."""
