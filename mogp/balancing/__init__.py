"""Weight sweeps, the choice of a balance, the full study and stored runs."""
