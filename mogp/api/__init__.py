"""What a task names, and the one-call commands that join the other layers."""
