"""What the benchmarks share: the real domains, parallel runs and Markdown tables."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed, parallel_config

from mogp.core.arrays import Floats
from mogp.core.policy import Actor
from mogp.dialogue.domain_files import load_domain
from mogp.dialogue.task import DialogueTask
from mogp.learners.loop import evaluate

DATA = Path(os.environ.get("MOGP_DATA", Path(__file__).parents[2] / "shared" / "data"))
REAL_DOMAINS = ("CamRestaurants", "CamHotels", "SFRestaurants", "SFHotels", "TV", "Laptops11")
TUNING_SEED = 100  # settings were chosen on seeds from here on; results are reported on 0 and up


def real_path(name: str) -> Path:
    """PyDial's rules file for a domain, or for the one that a synthetic domain stands in for."""
    if not DATA.is_dir():
        raise SystemExit(f"Skipped: this needs PyDial's files. Set MOGP_DATA (nothing at {DATA}).")
    return DATA / "pydial-domains" / f"{'Laptops11' if name == 'Laptops' else name}-rules.json"


def real_task(name: str, **options: Any) -> DialogueTask:
    return DialogueTask(load_domain(real_path(name)), **options)


def scores(task: DialogueTask, actor: Actor, grid: Floats, seed: int, dialogues: int) -> Floats:
    """Utility, success in percent and turns: (3, weights)."""
    means = evaluate(task, actor, grid, seed=seed, episodes=dialogues, gamma=1).totals.mean(axis=1)
    success, turns = (means / task.spec.objectives.scales).T
    return np.array([(means * grid).sum(axis=1), 100 * success, turns])


def run_all(
    function: Callable[..., Any], cases: Iterable[tuple[Any, ...]], jobs: int = -1
) -> list[Any]:
    """Call a function on each case, on every core, with one BLAS thread each."""
    with parallel_config("loky", inner_max_num_threads=1):
        return Parallel(n_jobs=jobs)(delayed(function)(*case) for case in cases)


def standard_error(values: Floats) -> Floats:
    """Of the mean over the first axis."""
    return np.std(values, axis=0, ddof=1) / np.sqrt(len(values))


def mean_and_error(values: Floats, form: str = ".2f") -> str:
    return f"{np.mean(values):{form}} ± {standard_error(values):{form.lstrip('+')}}"


def markdown(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (header, rule, *rows))
