"""The phrases that the terminal, the figures and the page have in common."""

from collections.abc import Mapping, Sequence

from mogp.core.task import TaskSummary
from mogp.core.weights import weight_text
from mogp.decision.results import Choice
from mogp.report.measures import short, weights_text
from mogp.report.text import one_line
from mogp.sources.sweep.results import BalanceResult, LearningCurve, RunSettings

SOURCES = {
    "synthetic": "synthetic domain",
    "file": "domain read from a file",
    "environment": "Gymnasium environment",
}
FINDINGS = {
    "chosen": "chosen",
    "flat": "flat",
    "no_plateau": "no plateau",
    "no_knee": "no knee",
    "unmet": "requirements unmet",
}
_SETBACKS = {
    "flat": "The weights make no clear difference",
    "no_plateau": "The curve does not level off",
    "no_knee": "The trade-off has no clear knee",
    "unmet": "No weights meet the requirements",
}
_BASELINES = {"single": "single-objective", "hybrid": "hybrid", "handcrafted": "handcrafted"}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def listing(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))


def episode_noun(task: TaskSummary) -> str:
    return "dialogue" if task.is_dialogue else "episode"


def weight_label(task: TaskSummary) -> str:
    """What `measures.weights_text` shows."""
    names = task.objectives.names
    return f"{one_line(names[0], 24)} weight" if len(names) <= 2 else "weights"


def setting(task: TaskSummary) -> list[str]:
    """How a dialogue task's simulator was set."""
    details = task.details
    if not task.is_dialogue:
        return []
    return [
        f"setting {details['setting']}",
        f"{float(details['error_rate'] or 0) * 100:g}% error rate",
        hang_up_label(bool(details["hang_up"])),
    ]


def hang_up_label(hang_up: bool) -> str:
    return "with hang-up" if hang_up else "without hang-up"


def provenance(task: TaskSummary) -> str:
    """Where the task came from, and its setting."""
    return ", ".join([SOURCES[task.source], *setting(task)])


def task_line(task: TaskSummary) -> str:
    return f"{one_line(task.name, 80)} ({provenance(task)})"


def testing(settings: RunSettings, noun: str) -> str:
    """What stands behind each mean."""
    return f"{count(settings.seeds, 'seed')} of {count(settings.eval_episodes, 'test ' + noun)}"


def approach_name(result: BalanceResult, key: str) -> str:
    return "multi-objective" if key == result.learner else _BASELINES.get(key, key)


def approach_label(result: BalanceResult, key: str) -> str:
    """An approach, and what its whole curve cost to train for one seed."""
    approach, name = result.approaches[key], approach_name(result, key)
    if not approach.training_steps:
        return name
    kind = "logged" if key == "hybrid" else "training"
    if result.settings.steps is not None:
        return f"{name}, {count(approach.training_steps, f'{kind} step')}"
    return f"{name}, {count(approach.training_episodes, f'{kind} {episode_noun(result.task)}')}"


def balance_label(task: TaskSummary, balance: Choice | LearningCurve) -> str:
    """A balance in a few words."""
    if task.is_dialogue and balance.rewards and "success" in balance.rewards:
        return f"success reward {short(balance.rewards['success'])}"
    return f"{weight_label(task)} {weights_text(balance.weights or ())}"


def recommendation(result: BalanceResult) -> str | None:
    """What to set, as the object of "use"."""
    weights, rewards = result.choice.weights, dict(result.choice.rewards or {})
    if weights is None:
        return None
    if result.task.is_dialogue and {"success", "turns"} <= rewards.keys():
        success, turn = short(rewards.pop("success")), short(rewards.pop("turns"))
        others = [f"a reward of {short(reward)} for {name}" for name, reward in rewards.items()]
        return listing([f"a success reward of {success}", f"a turn penalty of {turn}", *others])
    pairs = zip(result.objectives, weights, strict=True)
    terms = [f"{weight_text(weight)} on {name}" for name, weight in pairs if weight]
    rest = ["0 on the rest"] if len(terms) < len(weights) else []
    return f"weights of {listing(terms + rest)}"


def headline(result: BalanceResult) -> str:
    status = result.choice.status
    return f"Use {recommendation(result)}" if status == "chosen" else _SETBACKS[status]


def standing(choice: Choice) -> str:
    return "chosen" if choice.status == "chosen" else "fallback"


def is_doubtful(choice: Choice) -> bool:
    """Whether the choice is only a fallback, or failed on fresh episodes."""
    return choice.status != "chosen" or not (
        choice.confirmation is None or choice.confirmation.holds
    )


def explanation(result: BalanceResult) -> list[str]:
    """The paragraphs under the headline: why, how sure, and what to try."""
    choice = result.choice
    fallback = choice.status != "chosen" and result.task.is_dialogue and recommendation(result)
    paragraphs = [
        choice.message,
        f"The fallback means {fallback}." if fallback else None,
        choice.advice,
        _stability(result),
        choice.confirmation and choice.confirmation.message,
    ]
    return [paragraph for paragraph in paragraphs if paragraph]


def _stability(result: BalanceResult) -> str | None:
    wins = result.choice.wins
    if not wins or result.choice.weights is None:
        return None
    shares = [
        f"{weights_text(win.weights) if win.weights else 'nothing'} in {win.share:.0%}"
        for win in wins[:3]
        if win is wins[0] or win.share >= 0.01
    ]
    return (
        f"The {result.choice.rule} rule picks {listing(shares)} of bootstrap resamples of the "
        f"seeds and {episode_noun(result.task)}s."
    )


def run_settings(settings: RunSettings) -> dict[str, object]:
    return {**settings.learner_settings, **settings.model_dump(exclude={"learner_settings"})}


def facts(settings: Mapping[str, object]) -> list[tuple[str, str]]:
    """The settings that are set, as names and values to read."""
    return [
        (name.replace("_", " "), ("no", "yes")[value] if isinstance(value, bool) else str(value))
        for name, value in settings.items()
        if value is not None
    ]
