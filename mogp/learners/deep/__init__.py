"""The `deep` learner: weight-conditioned PPO, whose critic ends in a Gaussian process."""
