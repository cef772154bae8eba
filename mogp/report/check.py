"""What `check` found, in a terminal."""

from mogp.envs.results import TaskCheck
from mogp.report.table import Cell, Number, Table
from mogp.report.terminal import print_table, print_text
from mogp.report.text import one_line

_RANDOMNESS = {
    "none": "none: it is deterministic, so --eval-episodes 1 is enough",
    "seen": "episodes differ from seed to seed",
    "unseen": "a short trial showed none, but rare events are not ruled out",
}


def print_check(found: TaskCheck) -> None:
    print_text(f"{one_line(found.task.name)} ({found.task.conventions.origin})", style="bold")
    length, limit = found.length, found.task.details.get("max_steps")
    lengths = f"{length.low:,.0f} an episode"
    if length.high > length.low:
        lengths = (
            f"{length.low:,.0f} to {length.high:,.0f} an episode, {length.mean:,.1f} on average"
        )
    facts = {
        "Actions": found.actions,
        "Masks": f"forbid an action in {found.masked:.0%} of steps"
        if found.masked
        else "none seen",
        "Observation": found.observation,
        "Steps": lengths + (f"; the limit is {limit:,}" if limit else ""),
        "Randomness": _RANDOMNESS[found.randomness],
        "Speed": f"about {float(f'{found.steps_per_second:.2g}'):,g} steps a second, in one copy",
        "Learner": f"--learner {found.learner}" if found.learner else "none",
    }
    for name, fact in facts.items():
        print_text(f"{name + ':':<13}{fact}")
    print_text()
    rows: list[list[Cell]] = [
        [name, *(Number(value, f"{value:z,.4g}") for _, value in totals)]
        for name, totals in found.objectives.items()
    ]
    note = f"Totals of an episode, over {found.episodes:,} with random allowed actions."
    print_table(Table(["Objective", "Lowest", "Mean", "Highest"], rows, note=note))
    print_text()
    kinds = (
        ("Fault", "red", found.faults),
        ("Doubt", "yellow", found.doubts),
        ("Note", "", found.notes),
    )
    for label, style, texts in kinds:
        for text in texts:
            print_text(f"{label}: {text}", style=style)
    if not (found.faults or found.doubts):
        print_text("This short trial found nothing that would make a run's numbers wrong.")
