"""`calibrate`: the simulator's channel and user, fitted to logged calls."""
