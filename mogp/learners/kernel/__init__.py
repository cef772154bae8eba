"""GP-SARSA with any GPyTorch kernel."""
