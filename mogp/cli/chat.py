"""`mogp chat`"""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from mogp.cli import options
from mogp.core.errors import InputError

if TYPE_CHECKING:
    from mogp.api.manager import Reply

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
    from mogp.core.weights import weight_vector
    from mogp.report.terminal import print_text

    loaded = mogp.load_policy(policy)
    reading = options.task_options(setting, None, no_hang_up, constraints, name_column)
    manager, count = mogp.DialogueManager(task, loaded, **reading), len(loaded.objectives)
    vector = weight_vector(weights or loaded.weights or [1 / count] * count, count)
    slots = [name.removeprefix("request_") for name in loaded.actions[:-7:3]]
    print_text(f"{loaded}\n{_INSTRUCTIONS}\nSearch by: {', '.join(slots)}.\n\nSystem: hello()")
    while (line := _ask()) != "quit":
        try:
            if line.startswith("weights"):
                vector = weight_vector(line.removeprefix("weights").strip(), count)
            elif line:
                reply = manager.respond(_hypotheses(line), vector)
                print_text(_explain(reply), style="dim")
                print_text(f"System: {reply.act}", style="bold")
                if reply.action == "bye":
                    manager.reset()
                    print_text("\nA new dialogue.\nSystem: hello()")
        except InputError as error:
            print_text(str(error), stderr=True)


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
