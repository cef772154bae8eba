"""The supervised model S, the action values Q, and the policies that combine them."""
