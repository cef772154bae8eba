"""A synthetic flight-booking corpus, and the callers who made it."""
