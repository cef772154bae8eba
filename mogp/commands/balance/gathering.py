"""Until the study imports the new name."""

from mogp.commands.balance.collector import Collector as Gathering

__all__ = ["Gathering"]
