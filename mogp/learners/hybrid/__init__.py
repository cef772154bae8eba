"""The hybrid RL/SL learner for fixed data (Henderson, Lemon and Georgila 2008).

The code uses the paper's symbols. S(s, a) is the behaviour-cloned probability of an action, Q(s, a)
its linear value from SARSA(lambda), and u the value assumed for states that the logs never reach.
The policy maximises S x (Q - u), where u is a constant U, or an offset UO from the Q of stopping.
"""
