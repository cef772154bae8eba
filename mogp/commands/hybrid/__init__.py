"""`hybrid`: a policy, and a balance, from logs alone (Henderson, Lemon and Georgila 2008)."""
