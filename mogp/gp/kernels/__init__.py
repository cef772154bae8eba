"""GPyTorch kernels for the `kernel` learner. The paper's learner is in `learners/paper.py`."""
