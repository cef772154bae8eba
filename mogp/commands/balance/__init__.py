"""One policy, trained in a simulator and asked for each weight."""
