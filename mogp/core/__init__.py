"""Types and plumbing that every other layer shares."""
