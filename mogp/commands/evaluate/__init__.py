"""`evaluate`: test one policy at each weight."""
