"""`act`: apply a policy from `offline` to rows of a table."""
