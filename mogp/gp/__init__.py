"""Kernels, feature maps and Gaussian-process posteriors. Nothing here knows of episodes.

kernels/library.py  the composite kernel of Ultes et al. (2017), and its variants
linear.py           the exact online posterior for that kernel: GP-SARSA's update
sparse.py           the online posterior for any kernel, on a dictionary of points
pooled.py           linear posteriors that share strength across actions (`shared` learner)
cells.py            piecewise-constant posteriors on trees (`replay` learner)
inducing.py         batch regression and classification for dynamics (`model` learner)
actions.py          posteriors over logged states and actions (`offline`)
response.py         the posterior from reward weights to outcomes (`tune`)
"""
