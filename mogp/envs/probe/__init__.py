"""Finding out how an environment behaves, by playing a few short episodes in several ways."""
