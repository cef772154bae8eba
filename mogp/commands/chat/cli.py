"""`mogp chat`: type dialogue acts to a trained policy at the terminal."""

import math
import re
import sys
from typing import TYPE_CHECKING, Any

from typer import Exit

from mogp.commands.chat.options import ChatOptions
from mogp.commands.options import command, keywords
from mogp.core.errors import InputError

if TYPE_CHECKING:
    from mogp.policies.manager import DialogueManager, Reply

_INSTRUCTIONS = """\
You are the user. Type acts, such as inform(SLOT=VALUE), request(SLOT), affirm(), reqalts(), bye().
For a doubtful turn, give scores: inform(SLOT=A) 0.6; inform(SLOT=B) 0.3
"weights 0.3" changes the weights, and "quit" leaves."""
_SCORED_ACT = re.compile(r"(.*\))\s*(\d*\.?\d+)", re.DOTALL)  # as in `affirm() 0.6`
_BETWEEN_ACTS = re.compile(r"(?<=[\d)])\s*;(?=\s*\w+\()")  # the ; in `affirm() 0.6; negate() 0.3`
_SUCCESS = {"yes": True, "y": True, "no": False, "n": False, "skip": None, "": None, "quit": None}
_SHOWN = 3  # how many actions, and values of each slot, are shown


@command(ChatOptions)
def chat(options: ChatOptions) -> None:
    """Play the user, and see the reasons for each reply."""
    import mogp

    given = {name: value for name, value in keywords(options).items() if value is not None}
    weights = given.pop("weights", None)
    asks_success = options.learn or options.log is not None
    _Chat(mogp.DialogueManager(**given), weights, asks_success).run()


class _Chat:
    """Dialogues at the terminal, one after another."""

    def __init__(self, manager: "DialogueManager", weights: str | None, asks_success: bool) -> None:
        self._manager, self._asks_success = manager, asks_success
        self._weights = manager._starting_weights(weights)

    def run(self) -> None:
        slots = ", ".join(self._manager.constraints)
        _print(f"{self._manager.policy}\n{_INSTRUCTIONS}\nSearch by: {slots}.\n\nSystem: hello()")
        while (line := _ask("You: ")) != "quit":
            try:
                if line.startswith("weights"):
                    self._weights = self._manager._vector(line.removeprefix("weights").strip())
                elif line:
                    self._take_turn(line)
            except InputError as error:
                _print(str(error), stderr=True)
        self._manager.finish()

    def _take_turn(self, line: str) -> None:
        reply = self._manager.respond(_parse_n_best(line), self._weights)
        _print(_explain(reply), style="dim")
        _print(f"System: {reply.act}", style="bold")
        if reply.action == "bye":
            answer = _ask_success() if self._asks_success else ""
            self._manager.finish(_SUCCESS[answer])
            if answer == "quit":
                raise Exit
            _print("\nA new dialogue.\nSystem: hello()")


def _ask_success() -> str:
    while True:
        _print("Did you get what you wanted? yes, no, or skip")
        if (answer := _ask("> ")) in _SUCCESS:
            return answer


def _print(text: str, **how: Any) -> None:
    from mogp.report.terminal import print_text  # slow to import, and `--help` does not need it

    print_text(text, **how)


def _ask(prompt: str) -> str:
    try:
        return input(prompt if sys.stdin.isatty() else "").strip().lower()
    except EOFError:
        return "quit"


def _parse_n_best(line: str) -> list[tuple[str, float]]:
    parts = [(part, _SCORED_ACT.fullmatch(part)) for part in _BETWEEN_ACTS.split(line)]
    return [(scored[1], float(scored[2])) if scored else (part, 1.0) for part, scored in parts]


def _explain(reply: "Reply") -> str:
    lines = [
        f"  {slot}: " + ", ".join(f"{value} {p:.2f}" for value, p in list(values.items())[:_SHOWN])
        for slot, values in reply.belief.items()
    ]
    best = [
        f"{action} {mean:.1f}" + ("" if math.isnan(std) else f" +/- {std:.1f}")
        for action, (mean, std) in list(reply.values.items())[:_SHOWN]
    ]
    return "\n".join([*lines, f"  best actions: {', '.join(best)}"] if best else lines)
