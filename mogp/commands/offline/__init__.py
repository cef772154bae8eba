"""`offline`: a policy learned from a table of logged decisions, and valued on other rows."""
