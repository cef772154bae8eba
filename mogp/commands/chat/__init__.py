"""`chat`: talk to a dialogue policy."""
