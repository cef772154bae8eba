"""What `check` found, as text."""

from collections.abc import Iterator

from mogp.commands.check.results import Range, TaskCheck
from mogp.report.terminal import print_text
from mogp.report.text import one_line

_RANDOMNESS = {
    "none": "none: it is deterministic, so --eval-episodes 1 is enough",
    "seen": "episodes differ from seed to seed",
    "unseen": "a short trial showed none, but its code has a source of chance",
}


def print_check(found: TaskCheck) -> None:
    for text, style in check_lines(found):
        print_text(text, style=style)


def check_lines(found: TaskCheck) -> Iterator[tuple[str, str]]:
    """Each line, with its style in a terminal."""
    yield f"{one_line(found.task.name)} ({found.task.conventions.origin})", "bold"
    limit, speed = found.task.details.get("max_steps"), float(f"{found.steps_per_second:.2g}")
    facts = {
        "Actions": found.actions,
        "Masks": f"forbid an action in {found.masked:.0%} of steps"
        if found.masked
        else "none seen",
        "Observation": found.observation,
        "Length": _span(found.length) + (f"; the limit is {limit:,}" if limit else ""),
        "Randomness": _RANDOMNESS[found.randomness],
        "Speed": f"about {speed:,g} steps a second, one episode at a time",
        "Learner": found.learner or "none",
    }
    yield from ((f"{name + ':':<13}{fact}", "") for name, fact in facts.items())
    yield f"\nTotals of {found.episodes:,} episodes of random allowed actions", "bold"
    for name, totals in found.objectives.items():
        yield f"{one_line(name) + ':':<12} {_span(totals)}", ""
    yield "", ""
    if found.estimate is not None:
        yield f"A default run: {found.estimate}\n", ""
    yield from ((f"Fault: {text}", "red") for text in found.faults)
    yield from ((f"Doubt: {text}", "yellow") for text in found.doubts)
    yield from ((f"Note: {text}", "") for text in found.notes)
    if not (found.faults or found.doubts):
        yield "This short trial found nothing that would make a run's numbers wrong.", ""


def _span(values: Range) -> str:
    low, mean, high = (f"{float(f'{value:.4g}'):z,g}" for _, value in values)
    return f"always {low}" if values.low == values.high else f"{low} to {high}, {mean} on average"
