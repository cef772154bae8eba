"""Logged dialogues in the terms of a dialogue task: its acts, tracker and actions."""
