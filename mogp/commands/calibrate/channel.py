"""Fit the simulator's recognition errors and N-best lists to turns with known true acts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from mogp.commands.calibrate.user import MIN_CASES
from mogp.core.acts import Act
from mogp.core.arrays import Floats
from mogp.corpora.corpus import LoggedTurn
from mogp.corpora.mapping.acts import NEED_ITEMS, ActMapper
from mogp.dialogue.channel.errors import SCORE_LIMITS
from mogp.dialogue.settings import RANKS, SCORES, Errors, Scores

_ERROR_TYPES = ("kind", "slot", "value", "dropped", "lost")
_QUANTILES = np.linspace(0.025, 0.975, 20)
_NULL = Act("null")


class _Turn(NamedTuple):
    kind: str  # the true act's intent
    error: str | None  # one of `_ERROR_TYPES`
    length: int  # the length of the N-best list
    rank: int | None  # the true act's place in the list, from 0; None if it is absent
    scores: list[float] | None


def fit_channel(turns: Iterable[LoggedTurn], mapper: ActMapper) -> dict[str, object]:
    """The fields of `ChannelSetting` that these turns have enough cases for."""
    known = [_summarise(turn, mapper) for turn in turns if turn.said is not None]
    if len(known) < MIN_CASES:
        return {}
    rate = float(np.mean([turn.error is not None for turn in known]))
    # The dialogue is over at a goodbye, whatever its list holds.
    listed = [turn for turn in known if turn.kind != "bye"]
    return {"error_rate": round(rate, 4), **_count_errors(known, rate), **_fit_n_best_lists(listed)}


def _summarise(turn: LoggedTurn, mapper: ActMapper) -> _Turn:
    said = _sort_items(mapper.user_act(turn.said or ()))
    scores: defaultdict[Act, float] = defaultdict(float)
    for acts, score in turn.hypotheses:
        scores[_sort_items(mapper.user_act(acts))] += score
    # The channel itself ends a list with null(), for the probability that is left over.
    heard = [act for rank, act in enumerate(scores) if act != _NULL or rank == 0 or act == said]
    heard = heard[:RANKS]
    shown = [scores[act] for act in heard]
    return _Turn(
        said.intent,
        _classify_error(said, heard[0]),
        len(heard),
        heard.index(said) if said in heard else None,
        # A first hypothesis of null() has what is left over in its score, so it cannot be fitted.
        None if turn.confidence is None or heard[0] == _NULL else [*shown, max(1 - sum(shown), 0)],
    )


def _sort_items(act: Act) -> Act:
    return act._replace(items=tuple(sorted(act.items, key=str)))


def _classify_error(said: Act, heard: Act) -> str | None:
    if heard == said:
        return None
    if heard == _NULL:
        return "dropped" if len(said.items) == 1 and said.intent in NEED_ITEMS else "lost"
    if heard.intent != said.intent:
        return "kind"
    if set(heard.items) < set(said.items):
        return "dropped"
    same_slots = {item.slot for item in heard.items} == {item.slot for item in said.items}
    return "value" if same_slots else "slot"


def _count_errors(turns: Sequence[_Turn], rate: float) -> dict[str, object]:
    """Error rates and types for each kind of act, shrunk towards those of all acts."""
    overall = Counter(turn.error for turn in turns)
    if len(turns) - overall[None] < MIN_CASES:
        return {}

    def shrink(own: Counter[str | None]) -> Errors:
        counts = {name: own[name] + overall[name] * MIN_CASES / len(turns) for name in _ERROR_TYPES}
        total = sum(counts.values())
        relative = total / (own.total() + MIN_CASES) / rate
        shares = {name: round(count / total, 3) for name, count in counts.items()}
        return Errors(relative_rate=round(relative, 3), **shares)

    kinds = [kind for kind, n in Counter(turn.kind for turn in turns).items() if n >= MIN_CASES]
    by_act = {k: shrink(Counter(turn.error for turn in turns if turn.kind == k)) for k in kinds}
    return {"errors": shrink(Counter()), "errors_by_act": by_act}


def _fit_n_best_lists(turns: Sequence[_Turn]) -> dict[str, object]:
    right, wrong = ([t for t in turns if (t.rank == 0) == wanted] for wanted in (True, False))
    fitted: dict[str, object] = {}
    for name, some in (("lengths_when_right", right), ("lengths_when_wrong", wrong)):
        if len(some) >= MIN_CASES:
            lengths = np.bincount([turn.length - 1 for turn in some], minlength=RANKS)
            fitted[name] = (lengths / len(some)).round(3).tolist()
    if len(wrong) >= MIN_CASES:
        # The channel draws a rank whatever the length, so only long enough lists can show one.
        shares = [
            sum(t.rank == rank for t in wrong) / max(sum(t.length > rank for t in wrong), 1)
            for rank in range(1, RANKS)
        ]
        fitted["true_ranks"] = np.round([*shares, max(1 - sum(shares), 0)], 3).tolist()
    places = {
        "right": right,
        "listed": [turn for turn in wrong if turn.rank is not None],
        "absent": [turn for turn in wrong if turn.rank is None],
    }
    for place, some in places.items():
        if len(scored := [turn.scores for turn in some if turn.scores]) >= MIN_CASES:
            fitted[f"scores_when_{place}"] = _fit_scores(scored)
    return fitted


def _fit_scores(lists: Sequence[list[float]]) -> Scores:
    """Each rank's normal distribution, by least squares on the quantiles of the scores.

    The channel clips its draws and normalises them, and real scores pile up near 0 and 1. So the
    logged means and variances themselves would give scores of quite another shape.
    """
    logged = np.array([scores + [0] * (SCORES - len(scores)) for scores in lists]).clip(0, 1)
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(1000, SCORES))
    # As in the logs, the scores beyond a list's end are added up in the place after it.
    ends = rng.choice([len(scores) - 1 for scores in lists], (len(noise), 1))
    places = np.eye(SCORES)[np.minimum(np.arange(SCORES), ends)]  # (draws, ranks, places)
    target = np.quantile(logged, _QUANTILES, axis=0)

    def residuals(parameters: Floats) -> Floats:
        means, deviations = parameters.reshape(2, SCORES)
        drawn = np.clip(means + deviations * noise, *SCORE_LIMITS)
        scores = np.einsum("dr,drp->dp", drawn / drawn.sum(axis=1, keepdims=True), places)
        return (np.quantile(scores, _QUANTILES, axis=0) - target).ravel()

    moments = np.concatenate([logged.mean(axis=0), logged.std(axis=0)])
    found = least_squares(residuals, moments.clip(0, 1), bounds=(0, 1), ftol=1e-3, max_nfev=30)
    means, deviations = found.x.reshape(2, SCORES)
    return Scores(means=means.round(3).tolist(), variances=(deviations**2).round(4).tolist())
