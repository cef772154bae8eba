"""The flags of `chat`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from mogp.commands.task_flags import DialogueFlags


@dataclass(frozen=True, kw_only=True)
class ChatOptions(DialogueFlags):
    policy: Annotated[Path, Option(metavar="FILE", help="A policy file.")]
    weights: Annotated[
        str | None, Option(metavar="W", help="The weight or vector to start at. [default: equal]")
    ] = None
    learn: Annotated[
        bool,
        Option("--learn", help="Ask how each dialogue went, learn from it, and update the file."),
    ] = False
    log: Annotated[
        Path | None, Option(metavar="FILE.jsonl", help="Add each dialogue to this log.")
    ] = None
    # A person makes their own errors, and the policy has its own objectives, so hide these flags.
    error_rate: None = None
    objectives: None = None
