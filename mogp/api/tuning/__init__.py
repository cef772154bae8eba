"""Reward weights for the user's own trainer: one call, or ask and tell."""
