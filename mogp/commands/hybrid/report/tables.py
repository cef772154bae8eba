"""The tables of a run of the hybrid learner."""

from collections.abc import Sequence

from mogp.commands.hybrid.results import FLIGHTS, TRUE_USER, HybridResult, ScoreRow
from mogp.report.measures import Measure, decimals_for, number, p_value_cell
from mogp.report.table import Cell, NumberCell, Table

NAMES = {"hybrid": "hybrid RL/SL", "supervised": "pure SL", "reinforcement": "pure RL"}
_HEADINGS = {"no_confirmation": "no-conf score", "length": "length penalty"}
_UNLIKE = (
    " Those ran on past their first offer, and simulated calls stop there, so they do not compare."
)
TERMS = {
    "SL": "Pure SL (supervised learning) imitates the logged systems. Pure RL (reinforcement "
    "learning) takes the action that promises the most reward. The hybrid weighs the two.",
    "UO": "The hybrid must guess what a state that the logs never reach is worth: either a fixed "
    "amount, U, or an offset, UO, added to the value of ending the call. The higher it is, the "
    "more the policy departs from the logs.",
    "slot_score": "The slot score gives 100 for filling the slots and 100 for confirming them, "
    "less 1 for each action.",
    "no_confirmation": "The no-conf score gives nothing for confirming.",
    "task_score": "The task score gives 100 if something was offered and no request is left "
    "unanswered, less 1 for each action.",
}
# Total and no-conf scores in Tables 3 and 4 of Henderson, Lemon and Georgila (2008).
_PAPER = {
    "hybrid": (140.3, 70.3),
    "supervised": (138.3, 69.2),
    "best system, until the first offer": (148.9, 73.2),
    "all logged, until the first offer": (127.1, 63.2),
    "all logged": (103.6, 40.6),
    "reinforcement": (34.9, 25.6),
}


def hybrid_tables(result: HybridResult) -> dict[str, Table]:
    """Every table, by the name of its file."""
    user = next(iter(result.scores_by_user))
    tables = {
        "table3": _scores_table(
            result,
            result.whole,
            "Scores of whole calls",
            f"Learned policies meet the {user} user, learned from another fold. Logged systems "
            "are scored on their own calls." + _UNLIKE * is_cut(result),
        )
    }
    if result.until_offer:
        note = "Every call is cut after the reply to its first offer."
        title = "Scores at the first offer"
        tables["table4"] = _scores_table(result, result.until_offer, title, note)
    tables["tests"] = _tests_table(result)
    if result.cross_validations:
        tables["trials"] = _trials_table(result)
    if len(result.scores_by_user) > 1:
        tables["users"] = _users_table(result)
    if mirrors_paper(result):
        tables["paper"] = _paper_table(result)
    return tables


def heading(measure: str) -> str:
    return _HEADINGS.get(measure, measure.replace("_", " "))


def is_cut(result: HybridResult) -> bool:
    """Whether simulated calls stop at their first offer."""
    return result.against_logged is not None and result.against_logged.until_offer


def mirrors_paper(result: HybridResult) -> bool:
    return result.synthetic and result.corpus == FLIGHTS and result.score == "slot_score"


def score_measure(result: HybridResult) -> Measure:
    places = 1 if result.reward else decimals_for(row.means[result.score] for row in result.whole)
    return Measure(heading(result.score), places, percent=False, higher_is_better=True)


def _scores_table(result: HybridResult, rows: Sequence[ScoreRow], title: str, note: str) -> Table:
    score = score_measure(result)
    others = [measure for measure in rows[0].means if measure != result.score]
    places = {m: 1 if result.reward else decimals_for(r.means[m] for r in rows) for m in others}
    cells: list[list[Cell]] = [
        [
            NAMES[row.name] if row.learned else row.name,
            row.calls,
            number(row.means[result.score], score.decimals),
            NumberCell((row.ci95[1] - row.ci95[0]) / 2, score.span(row.ci95)),
            *(number(row.means[measure], places[measure]) for measure in others),
        ]
        for row in rows
    ]
    header = ["system", "calls", heading(result.score), "95% interval", *map(heading, others)]
    return Table(header, cells, title, note)


def _tests_table(result: HybridResult) -> Table:
    rows: list[list[Cell]] = [
        [
            NAMES.get(test.other, test.other),
            test.user,
            *score_measure(result).difference(test.difference),
            p_value_cell(test.p_value_over_calls),
        ]
        for test in result.comparisons
    ]
    policy = "hybrid" if "hybrid" in result.scores else "pure SL"
    header = [f"{policy} minus", "user", "difference", "95% interval", "p", "p over calls"]
    note = (
        "The interval and p allow for the spread between folds. The last column takes the fitted "
        "models as given, and so is less cautious. The log-linear user is the learned one; the "
        "n-gram user, a simpler model of the same logs, checks it."
    )
    return Table(header, rows, "Significance", note, keys=2)


def _trials_table(result: HybridResult) -> Table:
    score = score_measure(result)
    rows = [
        [
            run.folds,
            NAMES.get(trial.kind, rule),
            NumberCell(trial.departures, f"{trial.departures:.1%}"),
            number(next(iter(trial.scores.values())), score.decimals),
            *score.difference(trial.gain),
            run.chosen.count(rule),
        ]
        for run in reversed(result.cross_validations)
        for trial in run.trials
        for rule in [str(trial)]
    ]
    header = ["folds", "policy", "differs from SL", heading(result.score), "gain over SL"]
    note = "Each fold chose U or UO on its validation data, never on these calls."
    header += ["95% interval", "p", "chosen in folds"]
    return Table(header, rows, "Every value of U and UO", note, keys=2)


def _users_table(result: HybridResult) -> Table:
    users, score = result.scores_by_user, score_measure(result)
    rows: list[list[Cell]] = [
        [label, *(number(scores[name], score.decimals) for scores in users.values())]
        for name, label in NAMES.items()
        if name in result.scores
    ]
    note = "Where the columns disagree, the policy has left the states that the logs cover."
    note += " The true user is the one that made this synthetic corpus." * (TRUE_USER in users)
    title = f"The {heading(result.score)} with each simulated user"
    return Table(["policy", *(f"{user} user" for user in users)], rows, title, note)


def _paper_table(result: HybridResult) -> Table:
    ours = {row.name: row for row in result.whole}
    everyone, best, *_ = (row for row in result.until_offer if not row.learned)
    ours |= {"all logged, until the first offer": everyone}
    ours |= {"best system, until the first offer": best}
    rows: list[list[Cell]] = [
        [
            NAMES.get(name, name),
            *(
                number(ours[name].means[measure], 1)
                for measure in (result.score, "no_confirmation")
            ),
            *(number(score, 1) for score in papers),
        ]
        for name, papers in _PAPER.items()
    ]
    header = ["system", "score", "no-conf score", "paper's score", "paper's no-conf score"]
    note = "Ours is a synthetic corpus and theirs is COMMUNICATOR, so only the order compares."
    return Table(header, rows, "Beside Henderson, Lemon and Georgila (2008)", note)
