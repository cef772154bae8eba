"""The hybrid RL/SL learner for fixed data (Henderson, Lemon and Georgila 2008)."""
