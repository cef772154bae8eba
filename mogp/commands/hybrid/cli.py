"""`mogp hybrid`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mogp.commands import flags
from mogp.commands.run_flags import Force, default_folder
from mogp.core.errors import InputError


def hybrid(
    corpus: Annotated[
        str,
        Argument(
            metavar="CORPUS",
            help="A .jsonl or .csv log, DSTC2 or ConvLab-3 data (a folder or an archive), "
            "or flights, which is synthetic.",
        ),
    ],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The results' folder. [default: a folder in runs/]"),
    ] = None,
    weights: flags.Weights = None,
    reward: Annotated[
        str | None, Option(help="Other weights for the outcomes, as success=200,task_ease=0.")
    ] = None,
    score: Annotated[
        str | None, Option(help="How calls are scored: task or slots. [default: by corpus]")
    ] = None,
    outcome: flags.Outcome = None,
    folds: Annotated[int, Option(help="Cross-validation folds, split by user.")] = 5,
    calls: Annotated[int, Option(help="Simulated calls for each policy.")] = 10_000,
    trace_decay: Annotated[float, Option(help="The lambda of SARSA(lambda).")] = 0.9,
    gamma: Annotated[float, Option(help="The discount, for logs from collect.")] = 1.0,
    seed: flags.Seed = 0,
    force: Force = False,
) -> None:
    """Learn a policy, and a balance, from logs alone."""
    import mogp
    from mogp.commands.hybrid.report import hybrid_report
    from mogp.report.terminal import print_text
    from mogp.report.writer import print_report

    run = (weights, reward, score, folds, calls, trace_decay, gamma, seed, *filter(None, [outcome]))
    out = out or default_folder(corpus, {"hybrid": run})
    result = mogp.hybrid(
        corpus,
        out=out,
        weights=weights,
        reward=dict(map(_reward_term, flags.split_list(reward) or ())),
        score=score,
        outcome=outcome,
        folds=folds,
        calls=calls,
        trace_decay=trace_decay,
        gamma=gamma,
        seed=seed,
        force=force,
    )
    print_report(hybrid_report(result))
    print_text(f"Wrote {out / 'report.html'}, beside the tables and policy.npz.", stderr=True)


def _reward_term(text: str) -> tuple[str, float]:
    name, _, weight = text.partition("=")
    try:
        return name.strip().lower(), float(weight)
    except ValueError as error:
        raise InputError(f"write each reward term as name=weight, not {text!r}") from error
