"""A trainer that is a command, with placeholders for the weights."""

import json
import os
import re
import shlex
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mogp.commands.tune.outcomes import Returned, read_returned
from mogp.commands.tune.space import PLACEHOLDERS, Space
from mogp.commands.tune.trainers.base import Logs, TrainingError
from mogp.commands.tune.trainers.process import run_program
from mogp.commands.tune.trials import Trial
from mogp.core.digests import short_digest
from mogp.core.errors import InputError
from mogp.core.secrets import redact
from mogp.runs.command_code import command_digests

# Other braces, such as JSON's, are left alone. Doubled ones stand for single ones.
_PLACEHOLDER = re.compile(r"\{(\{[^{}\"']+\})\}|\{([^{}\"']+)\}")


@dataclass(frozen=True)
class Command:
    arguments: tuple[str, ...]
    timeout: float | None = None

    @property
    def name(self) -> str:
        # Only what would split otherwise is quoted, so that placeholders look as they were typed.
        return " ".join(
            shlex.quote(a) if re.search(r"[\s'\"]|^$", a) else a for a in self.arguments
        )

    @property
    def placeholders(self) -> set[str]:
        return {
            found[2] for each in self.arguments for found in _PLACEHOLDER.finditer(each) if found[2]
        }

    @property
    def seeded(self) -> bool:
        return "seed" in self.placeholders

    @property
    def code(self) -> str:
        """A digest of the scripts and settings that it can be seen to rest on."""
        return short_digest(repr(command_digests(self.arguments, Path.cwd())))

    def __call__(self, trial: Trial, logs: Logs, stopped: Callable[[], bool]) -> Returned:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            out = Path(folder) / "outcomes.json"
            # Without an exponent: argparse takes -1e-05 for a flag, and YAML 1e-05 for text.
            values = {t: np.format_float_positional(w, trim="0") for t, w in trial.weights.items()}
            values |= {"seed": str(trial.seed), "out": str(out)}
            arguments = [
                _PLACEHOLDER.sub(lambda found: found[1] or values[found[2]], argument)
                for argument in self.arguments
            ]
            last_line = run_program(arguments, logs, self.timeout, stopped)
            if out.is_file():
                return self._parse(out.read_text("utf-8", "replace"), "the file {out}")
            absent = "it wrote no file {out}, and " if "out" in self.placeholders else ""
            return self._parse(last_line, f"{absent}its last line of output")

    def _parse(self, text: str, what: str) -> Returned:
        try:
            return read_returned(json.loads(text.removeprefix("\ufeff")))
        except (ValueError, RecursionError):
            shown = redact(text, self.arguments)
            raise TrainingError(f"{what} is not JSON: {shown!r:.120}") from None


def make_command(run: str | Sequence[str], space: Space, timeout: float | None) -> Command:
    if isinstance(run, str) and os.name == "nt":  # there a backslash is part of a path
        run = run.replace("\\", "\\\\")
    try:
        command = Command(
            tuple(shlex.split(run) if isinstance(run, str) else map(str, run)), timeout
        )
    except ValueError as error:
        raise InputError(f"cannot split the command into arguments: {error}") from error
    known = [*space.terms, *PLACEHOLDERS]
    if unknown := sorted(command.placeholders - set(known)):
        raise InputError(
            f"the command has an unknown placeholder {{{unknown[0]}}}; it may have "
            f"{', '.join(f'{{{name}}}' for name in known)}. Double the braces to keep them as text"
        )
    for term, (low, high) in space.ranges.items():
        if low != high and term not in command.placeholders:
            raise InputError(
                f"the command has no {{{term}}}, so that weight would never reach your trainer"
            )
    return command
