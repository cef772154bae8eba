"""Kernels, feature maps and Gaussian-process posteriors. Nothing here knows of episodes.

linear.py           GP-SARSA's update, exact for the composite kernel of Ultes et al. (2017)
kernels/library.py  that kernel and its variants in GPyTorch, for `sparse.py`
sparse.py           the online posterior for any kernel, on a dictionary of points
pooled.py           linear posteriors that share strength across actions (`shared` learner)
cells.py            piecewise-constant posteriors on trees (`replay` learner)
inducing.py         batch regression and classification for dynamics (`model` learner)
actions.py          posteriors over logged states and actions (`offline`)
response.py         the posterior from reward weights to outcomes (`tune`)
"""
