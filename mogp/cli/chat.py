"""`mogp chat`"""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from mogp.cli import options
from mogp.core.errors import InputError

if TYPE_CHECKING:
    from mogp.api.manager import DialogueManager, Reply
    from mogp.api.policies import Policy
    from mogp.core.weights import Weight

_INSTRUCTIONS = """\
You are the user. Type acts, such as inform(SLOT=VALUE), request(SLOT), affirm(), reqalts(), bye().
For a doubtful turn, give scores: inform(SLOT=A) 0.6; inform(SLOT=B) 0.3
"weights 0.3" changes the weights, and "quit" leaves."""
_SCORED = re.compile(r"(.*\))\s*(\d*\.?\d+)", re.DOTALL)
_BETWEEN_ACTS = re.compile(r"(?<=[\d)])\s*;(?=\s*\w+\()")
_SHOWN = 3  # values of a slot, and actions


def chat(
    task: options.TaskArgument,
    policy: Annotated[Path, Option(metavar="FILE", help="A policy file.")],
    weights: Annotated[
        str | None, Option(metavar="W", help="The weight or vector to start at. [default: equal]")
    ] = None,
    setting: options.Setting = None,
    no_hang_up: options.NoHangUp = False,
    constraints: options.Constraints = None,
    name_column: options.NameColumn = None,
) -> None:
    """Play the user, and see the reasons for each reply."""
    import mogp

    loaded = mogp.load_policy(policy)
    reading = options.task_options(setting, None, no_hang_up, constraints, name_column)
    _Chat(mogp.DialogueManager(task, loaded, **reading), loaded, weights).run()


class _Chat:
    """Dialogues at the terminal, one after another."""

    def __init__(self, manager: "DialogueManager", policy: "Policy", weights: str | None) -> None:
        self._manager, self._policy = manager, policy
        count = len(policy.objectives)
        self._set_weights(weights or policy.weights or [1 / count] * count)

    def run(self) -> None:
        slots = ", ".join(self._manager.constraints)
        _print(f"{self._policy}\n{_INSTRUCTIONS}\nSearch by: {slots}.\n\nSystem: hello()")
        while (line := _ask()) != "quit":
            try:
                if line.startswith("weights"):
                    self._set_weights(line.removeprefix("weights").strip())
                elif line:
                    self._take_turn(line)
            except InputError as error:
                _print(str(error), stderr=True)

    def _set_weights(self, weights: "Weight | str") -> None:
        from mogp.core.weights import weight_vector

        self._weights = weight_vector(weights, len(self._policy.objectives))

    def _take_turn(self, line: str) -> None:
        reply = self._manager.respond(_hypotheses(line), self._weights)
        _print(_explain(reply), style="dim")
        _print(f"System: {reply.act}", style="bold")
        if reply.action == "bye":
            self._manager.reset()
            _print("\nA new dialogue.\nSystem: hello()")


def _print(text: str, **how: Any) -> None:
    from mogp.report.terminal import print_text  # slow to import, and `--help` does not need it

    print_text(text, **how)


def _ask() -> str:
    try:
        return input("You: " if sys.stdin.isatty() else "").strip().lower()
    except EOFError:
        return "quit"


def _hypotheses(line: str) -> list[tuple[str, float]]:
    parts = [(part, _SCORED.fullmatch(part)) for part in _BETWEEN_ACTS.split(line)]
    return [(scored[1], float(scored[2])) if scored else (part, 1.0) for part, scored in parts]


def _explain(reply: "Reply") -> str:
    lines = [
        f"  {slot}: " + ", ".join(f"{value} {p:.2f}" for value, p in list(values.items())[:_SHOWN])
        for slot, values in reply.belief.items()
    ]
    best = list(reply.values.items())[:_SHOWN]
    values = ", ".join(f"{action} {mean:.1f} +/- {std:.1f}" for action, (mean, std) in best)
    return "\n".join([*lines, f"  best actions: {values}"])
