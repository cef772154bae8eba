"""GP-SARSA learners and the loop that runs them on a Gymnasium vector environment."""
