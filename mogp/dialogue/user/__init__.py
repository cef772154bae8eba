"""The agenda-based user (Schatzmann and Young 2009)."""
