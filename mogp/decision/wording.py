"""Numbers, balances and verdicts in words, for the terminal, the figures and the page alike."""

from collections.abc import Iterable, Mapping, Sequence

from mogp.core.conventions import Conventions
from mogp.core.task import Objectives
from mogp.core.weights import weight_text as weight
from mogp.decision.results import Choice, Mixture, Requirement
from mogp.decision.rewards import rewards

TRAIN_LONGER = "train for longer (--episodes) or with another --learner"
STATUSES = {
    "chosen": "chosen",
    "flat": "flat",
    "no_plateau": "no plateau",
    "no_knee": "no knee",
    "undecided": "cannot tell",
    "unmet": "requirements unmet",
}
_CLOSE = 1.5  # a reward within this factor of the range's low end is close to the edge


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def listing(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))


def short(value: float, digits: int = 3) -> str:
    """A number to a few significant digits, with no exponent for a large one."""
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:z.{digits}g}"


def weights(vector: Iterable[float]) -> str:
    """A weight vector as the command line takes it."""
    return ":".join(map(weight, vector))


def named_weights(weights: Mapping[str, float]) -> str:
    """Weights in the user's own units, as `--start` takes them."""
    return ", ".join(f"{term}={weight:.12g}" for term, weight in weights.items())


def amount(name: str, value: float, conventions: Conventions) -> str:
    return f"{value:.1%}" if name in conventions.shares else short(value, 4)


def change(name: str, gap: float, conventions: Conventions) -> str:
    if name in conventions.shares:
        return f"{100 * gap:+z.1f} points"
    return f"+{short(gap)}" if gap >= 0 else short(gap)


def means(outcomes: Mapping[str, float], conventions: Conventions) -> str:
    return ", ".join(f"{name} {amount(name, x, conventions)}" for name, x in outcomes.items())


def bounded(requirement: Requirement, value: float, conventions: Conventions) -> str:
    """The amount that a requirement bounds."""
    if requirement.event is not None:
        return f"{100 * value:.3g}%"
    return amount(requirement.objective, value, conventions)


def balance(vector: Sequence[float], objectives: Objectives, conventions: Conventions) -> str:
    """Describe weights as rewards to set, such as "a success reward of 20"."""
    scaled, labels = rewards(objectives, vector, conventions), conventions.labels
    if scaled and conventions.weight_signs:
        return f"the weights {named_weights(scaled)}"
    if scaled and labels and labels.keys() <= scaled.keys():
        named = [f"a {label} of {short(scaled.pop(name))}" for name, label in labels.items()]
        return listing(
            [*named, *(f"a reward of {short(r)} for {name}" for name, r in scaled.items())]
        )
    pairs = zip(objectives.names, vector, strict=True)
    terms = [f"{weight(entry)} on {name}" for name, entry in pairs if entry]
    return f"weights of {listing(terms + ['0 on the rest'] * (len(terms) < len(vector)))}"


def headline(
    choice: Choice, objectives: Objectives, conventions: Conventions, setting: str | None = None
) -> str:
    """The first line of a report, with no full stop. `setting` replaces the words of `balance`."""
    if choice.weights is None or choice.verdict == "unsupported":
        fault = (choice.checks[0].detail if choice.checks else choice.message).removesuffix(".")
        return f"Unsupported. {fault}"
    words = setting or balance(choice.weights, objectives, conventions)
    if choice.verdict == "uncertain":
        return f"Uncertain. The best guess is {words}"
    ranged = None if setting else _range_sentence(choice, objectives, conventions)
    return f"Supported. {ranged or f'Use {words}'}"


def explanation(choice: Choice, conventions: Conventions) -> list[str]:
    """The paragraphs under the headline: why, how sure, and what to try. The checks follow them.

    An unsupported choice is given nothing that sounds like support.
    """
    unsupported = choice.verdict == "unsupported"
    confirmation = choice.confirmation
    paragraphs = [
        choice.closest if unsupported else choice.message,
        None if unsupported else _stability(choice, conventions),
        confirmation.message if confirmation and choice.verdict == "supported" else None,
        choice.mixture and _mixture(choice.mixture, choice.weights is None, conventions),
        choice.advice,
    ]
    return [paragraph for paragraph in paragraphs if paragraph]


def mixture_code(mixture: Mixture, conventions: Conventions | None = None) -> str:
    """Python code that runs a mixture."""
    vectors = [signed(part.weights, conventions or Conventions()) for part in mixture.parts]
    shares = [part.share for part in mixture.parts]
    return f"weights = random.choices({vectors}, {shares})[0]  # once, as an episode starts\n" + (
        "env = mogp.RandomWeights(task, start=start, ranges=ranges, weights=weights)"
        if conventions and conventions.weight_signs
        else "action = policy.action(observation, weights)  # at each of its steps"
    )


def _range_sentence(choice: Choice, objectives: Objectives, conventions: Conventions) -> str | None:
    if choice.weights is None or choice.range is None or choice.range.low == choice.range.high:
        return None
    usual = conventions.standard_weights(len(objectives)).tolist()
    vectors = (choice.range.low, choice.range.high, choice.weights, usual)
    scaled = [rewards(objectives, vector, conventions) or {} for vector in vectors]
    name = next((name for name in objectives.names if name != conventions.step_cost), "")
    if not (conventions.step_cost and name in conventions.labels and all(scaled)):
        low, high = (weight(vector[0]) for vector in vectors[:2])
        return (
            f"Any weight on {objectives.names[0]} from {low} to {high} works; "
            f"use {balance(choice.weights, objectives, conventions)}"
        )
    *ends, chosen, standard = (each[name] for each in scaled)
    least, most = sorted(ends)
    remark = "works too" if least <= standard <= most else "is outside that range"
    if least <= standard < _CLOSE * least:
        remark = "is close to the edge"
    return (
        f"Any {conventions.labels[name]} from {short(least, 2)} to {short(most, 2)} works; use "
        f"{short(chosen)}, with a {conventions.labels[conventions.step_cost]} of -1"
        + ("" if chosen == standard else f". The usual {short(standard)} {remark}")
    )


def _mixture(mixture: Mixture, alone: bool, conventions: Conventions) -> str:
    parts = listing(
        [
            f"{weights(signed(part.weights, conventions))} for {100 * part.share:.3g}%"
            for part in mixture.parts
        ]
    )
    return (
        f"A mixture meets the requirements{'' if alone else ' more cheaply'}: drawing the weights "
        f"anew for each {conventions.episode}, {parts} of them, gives "
        f"{means(mixture.mean, conventions)}."
    )


def _stability(choice: Choice, conventions: Conventions) -> str | None:
    if not choice.wins or choice.weights is None:
        return None
    shares = [
        f"{_brief(win.weights, conventions) if win.weights else 'nothing'} in {win.share:.0%}"
        for win in choice.wins[:3]
        if win is choice.wins[0] or win.share >= 0.01
    ]
    return f"The {choice.rule} rule picks {listing(shares)} of bootstrap resamples."


def signed(vector: Sequence[float], conventions: Conventions) -> list[float]:
    """Weights as the user writes them: with their signs, if they are in the user's own units."""
    signs = conventions.weight_signs or [1] * len(vector)
    return [entry * sign for entry, sign in zip(vector, signs, strict=True)]


def _brief(vector: Sequence[float], conventions: Conventions) -> str:
    if len(vector) == 2 and not conventions.weight_signs:
        return weight(vector[0])
    return weights(signed(vector, conventions))
