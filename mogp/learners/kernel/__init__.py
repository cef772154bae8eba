"""GP-SARSA with any GPyTorch kernel. For the paper's own kernel, see `learners/paper.py`."""
