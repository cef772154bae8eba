"""The system: its belief tracker, its summary actions and what a policy observes."""
