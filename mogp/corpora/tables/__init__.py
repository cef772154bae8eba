"""From a file, a frame or a Minari data set to a `DecisionLog`."""
