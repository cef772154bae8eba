"""The `deep` learner on the tasks of MO-Gymnasium."""
