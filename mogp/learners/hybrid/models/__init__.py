"""S and Q: linear models of logged decisions, and the policies that combine them."""
