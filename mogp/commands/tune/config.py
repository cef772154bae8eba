"""Validates the options of a search, and works out which outcomes they name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from mogp.commands.options import keywords
from mogp.commands.run_flags import ChoiceFlags
from mogp.commands.tune.options import SearchOptions
from mogp.commands.tune.outcomes import find_outcome
from mogp.commands.tune.space import Space, make_space
from mogp.commands.tune.target import is_tail
from mogp.commands.tune.trials import Trial
from mogp.core.errors import InputError, require_at_least
from mogp.core.task import Objectives
from mogp.core.text import comma_list
from mogp.decision.criteria import make_criteria, require_enough_tests
from mogp.decision.results import Criteria, Requirement

MOST_TRIALS, MOST_OUTCOMES = 500, 64
_BETWEEN_NAMES = re.compile(r"[<>≤≥=(),]")


@dataclass(frozen=True)
class SearchConfig:
    """The user's options, validated and parsed as far as is possible before any training."""

    options: SearchOptions
    episodes: int | None = None  # with a task: the number of test episodes for each policy
    task_costs: tuple[str, ...] | None = None  # with a task: its costs, and those of the options

    def __post_init__(self) -> None:
        options = self.options
        require_at_least("trials", options.trials, 1)
        require_at_least("confirm", options.confirm, 0)
        require_at_least("seed", options.seed, 0)
        if options.trials + options.confirm > MOST_TRIALS:
            raise InputError(f"the limit is {MOST_TRIALS} trainings, with those that confirm")
        if both := set(self.costs) & set(self.gains):
            raise InputError(f"{min(both)} cannot be among both the costs and the gains")
        if len(self.space.terms) > 2 and options.rule == "plateau":
            raise InputError("the plateau rule needs two terms: use the knee rule or --require")
        if self.tails and self.episodes and options.confirm:
            require_enough_tests(self.asked, options.confirm, self.episodes)

    @cached_property
    def space(self) -> Space:
        return make_space(self.options.start, self.options.ranges, self.options.fixed)

    @property
    def objectives(self) -> tuple[str, ...]:
        """The outcomes to look at. If there are none, all are looked at."""
        return tuple(comma_list(self.options.objectives, split_items=True))

    @property
    def costs(self) -> tuple[str, ...]:
        return self.task_costs or tuple(comma_list(self.options.costs, split_items=True))

    @property
    def gains(self) -> tuple[str, ...]:
        return tuple(comma_list(self.options.gains, split_items=True))

    @property
    def identity(self) -> dict[str, object]:
        """What must match for a stored search to resume. Budgets, ranges and criteria may vary."""
        start = list(self.space.start.items())
        return {"command": "tune", "start": start, "seed": self.options.seed}

    @cached_property
    def asked(self) -> Criteria:
        """The criteria before any outcome is known: each name in them is taken for an outcome."""
        options = self.options
        texts = [options.require] if isinstance(options.require, str) else options.require or ()
        # A name may hold brackets, as in `speed (m/s)`, unless they are those of a tail.
        words = [word for text in texts for word in _BETWEEN_NAMES.split(text)]
        words += re.findall(r"(?i)(?:^|,)\s*(?!share\s*\(|worst\s*\()([^<>≤≥,]+)", ",".join(texts))
        words += [options.minimize or "", options.maximize or ""]
        names = tuple(dict.fromkeys(filter(None, map(str.strip, words)))) or ("outcome",)
        given = keywords(options, of=ChoiceFlags)
        if (options.rule or "").strip().lower() == "plateau":  # that needs the real outcomes
            given["rule"] = "knee"
        return make_criteria(Objectives(names=names, scales=(1,) * len(names)), **given)

    @cached_property
    def named(self) -> tuple[str, ...]:
        """The outcomes that every training must give."""
        goal = filter(None, (self.asked.minimize, self.asked.maximize))
        bounded = (each.objective for each in self.asked.require)
        return tuple(dict.fromkeys((*self.objectives, *goal, *bounded, *self.costs, *self.gains)))

    @property
    def tails(self) -> list[Requirement]:
        """The requirements that need an outcome's value in each test episode."""
        return list(filter(is_tail, self.asked.require))

    @property
    def wanted(self) -> tuple[str, ...]:
        """The outcomes that the choice depends on. If there are none, it depends on all."""
        has_goal = self.asked.minimize is not None or self.asked.maximize is not None
        return self.named if self.objectives or has_goal else ()

    def missing(self, trial: Trial) -> list[str]:
        return [name for name in self.named if trial.outcome(name) is None]

    def failure_of(self, trial: Trial) -> str | None:
        """Why the model cannot use a trial, or None if it can or if the trial is pending."""
        if not trial.outcomes:
            return trial.failure
        if missing := self.missing(trial):
            return f"it gave no {missing[0]}"
        for tail in self.tails:
            if trial.episodes_of(tail.objective) is None:
                return f"it gave no {tail.objective} for each test episode, which {tail} needs"
        return None

    def require_outcomes(self, trials: Sequence[Trial], *, with_episodes: bool) -> None:
        """Refuse an outcome that none of these trainings gave, since that is no bad luck."""
        finished = [trial for trial in trials if trial.outcomes]
        if not finished:
            return
        if all(map(self.missing, finished)):
            raise InputError(
                f"there is no outcome {self.missing(finished[-1])[0]!r}; the outcomes are "
                f"{', '.join(finished[-1].outcomes):.400}"
            )
        for tail in self.tails if with_episodes else ():
            if all(trial.episodes_of(tail.objective) is None for trial in finished):
                raise InputError(
                    f"{tail} needs {tail.objective} as a list, with one value for each test "
                    "episode. Or report that share or tail as an outcome, and bound that"
                )

    def outcomes_of(self, trials: Sequence[Trial]) -> tuple[str, ...]:
        """The outcomes that all these trials gave, spelled as the user's options spell them."""
        given = trials[-1].outcomes
        spelled = {find_outcome(name, given): name for name in self.named}
        names = [spelled.get(key, key) for key in given]
        names = [name for name in names if all(t.outcome(name) is not None for t in trials)]
        if self.objectives or (self.wanted and len(names) > MOST_OUTCOMES):
            names = [name for name in names if name in self.named]
        if len(names) > MOST_OUTCOMES:
            raise InputError(
                f"there are {len(names)} outcomes, and the limit is {MOST_OUTCOMES}: name those "
                "that matter with --objectives"
            )
        return tuple(names)

    def criteria(self, names: Sequence[str]) -> Criteria:
        """The rule, goal and requirements, once the outcomes' names are known."""
        outcomes = Objectives(names=tuple(names), scales=(1,) * len(names))
        criteria = make_criteria(outcomes, **keywords(self.options, of=ChoiceFlags))
        if criteria.rule != "constraints" and len(names) < 2:
            raise InputError(
                f"the only outcome is {names[0]}, so there is no trade-off to map: report more "
                "outcomes, or give --maximize or --minimize"
            )
        if criteria.rule == "plateau" and len(self.space.terms) > 2:
            return criteria.model_copy(update={"rule": "knee"})
        return criteria
