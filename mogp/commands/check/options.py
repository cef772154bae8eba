"""The options of `check`. Each field is a keyword of the call, and a flag."""

from dataclasses import dataclass

from mogp.commands import flags
from mogp.commands.task_flags import TaskFlags


@dataclass(frozen=True, kw_only=True)
class CheckOptions(TaskFlags):
    seed: flags.Seed = 0
