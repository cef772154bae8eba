"""The checked configuration of a search, and the objective and constraints that follow from it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self, cast

import numpy as np
from scipy.stats import rankdata

from mogp.commands.options import keywords
from mogp.commands.run_flags import ChoiceFlags
from mogp.commands.tune.options import SearchOptions
from mogp.commands.tune.space import Space, make_space
from mogp.commands.tune.surrogate import Constraint, Target, matching_terms
from mogp.commands.tune.trials import Trial
from mogp.core.arrays import Floats
from mogp.core.errors import InputError, require_at_least
from mogp.core.tables import column_key
from mogp.core.task import Objectives
from mogp.core.text import comma_list
from mogp.decision.criteria import RuleOptions, make_criteria, require_enough_tests
from mogp.decision.evidence import SUCCESS
from mogp.decision.results import Criteria, Requirement

MOST_TRIALS, MOST_OUTCOMES = 500, 24
_BETWEEN_NAMES = re.compile(r"[<>≤≥=(),]")
_CLEAR_CORRELATION = 0.5


@dataclass(frozen=True)
class SearchConfig:
    """What a search is asked for. Faults that show without any outcome are refused on creation."""

    space: Space
    options: RuleOptions = field(default_factory=RuleOptions)
    objectives: tuple[str, ...] = ()  # the outcomes to look at; by default, all
    costs: tuple[str, ...] = ()
    gains: tuple[str, ...] = ()
    trials: int = 12
    confirm: int = 3
    seed: int = 0
    episodes: int | None = None  # on which we test each policy, given a task

    @classmethod
    def of(cls, given: SearchOptions, episodes: int | None = None) -> Self:
        return cls(
            space=make_space(given.start, given.ranges, given.fixed),
            options=cast(RuleOptions, keywords(given, of=ChoiceFlags)),
            objectives=tuple(comma_list(given.objectives, split_items=True)),
            costs=tuple(comma_list(given.costs, split_items=True)),
            gains=tuple(comma_list(given.gains, split_items=True)),
            trials=given.trials,
            confirm=given.confirm,
            seed=given.seed,
            episodes=episodes,
        )

    def __post_init__(self) -> None:
        require_at_least("trials", self.trials, 1)
        require_at_least("confirm", self.confirm, 0)
        require_at_least("seed", self.seed, 0)
        if self.trials + self.confirm > MOST_TRIALS:
            raise InputError(f"the limit is {MOST_TRIALS} trainings, with those that confirm")
        if both := set(self.costs) & set(self.gains):
            raise InputError(f"{min(both)} cannot be among both the costs and the gains")
        if self.options.get("rule") == "plateau" and len(self.space.terms) > 2:
            raise InputError("the plateau rule needs two terms: use the knee rule or --require")
        tails = [str(each) for each in self.asked.require if is_tail(each)]
        if tails and self.episodes is None:
            raise InputError(
                f"{tails[0]} needs single episodes, which only a --task gives. Or have your "
                "trainer report that share or tail as an outcome, and put a bound on it"
            )
        if tails and self.episodes and self.confirm:
            require_enough_tests(self.asked, self.confirm, self.episodes)

    @property
    def identity(self) -> dict[str, object]:
        """What must match for a stored search to resume. Budgets, ranges and criteria may vary."""
        return {"command": "tune", "start": list(self.space.start.items()), "seed": self.seed}

    @cached_property
    def asked(self) -> Criteria:
        """The criteria before any outcome is known: each name in them is taken for an outcome."""
        require = self.options.get("require") or ()
        texts = [require] if isinstance(require, str) else list(require)
        # A name may hold brackets, as in `speed (m/s)`, unless they are those of a tail.
        words = [word for text in texts for word in _BETWEEN_NAMES.split(text)]
        words += re.findall(r"(?i)(?:^|,)\s*(?!share\s*\(|worst\s*\()([^<>≤≥,]+)", ",".join(texts))
        words += [self.options.get("minimize") or "", self.options.get("maximize") or ""]
        known = tuple(dict.fromkeys(filter(None, map(str.strip, words)))) or ("outcome",)
        plateau = (self.options.get("rule") or "").strip().lower() == "plateau"
        options = self.options | RuleOptions(rule="knee") if plateau else self.options
        return make_criteria(Objectives(names=known, scales=(1,) * len(known)), **options)

    @cached_property
    def named(self) -> tuple[str, ...]:
        """The outcomes that every training must give."""
        goal = filter(None, (self.asked.minimize, self.asked.maximize))
        bounded = (each.objective for each in self.asked.require)
        return tuple(dict.fromkeys((*self.objectives, *goal, *bounded, *self.costs, *self.gains)))

    @property
    def wanted(self) -> tuple[str, ...]:
        """The outcomes that bear on the choice; none if all do."""
        has_goal = self.asked.minimize is not None or self.asked.maximize is not None
        return self.named if self.objectives or has_goal else ()

    def missing(self, trial: Trial) -> list[str]:
        keys = set(map(column_key, trial.outcomes))
        return [name for name in self.named if column_key(name) not in keys]

    def outcomes_of(self, trials: Sequence[Trial]) -> tuple[str, ...]:
        """The outcomes that all these trials gave, spelled as the user's options spell them."""
        spelled = {column_key(name): name for name in (*trials[-1].outcomes, *self.named)}
        shared = set.intersection(*({*map(column_key, trial.outcomes)} for trial in trials))
        names = [name for key, name in spelled.items() if key in shared]
        if self.objectives or (self.wanted and len(names) > MOST_OUTCOMES):
            names = [name for name in names if name in self.named]
        if len(names) > MOST_OUTCOMES:
            raise InputError(
                f"there are {len(names)} outcomes, and the limit is {MOST_OUTCOMES}: name those "
                "that matter with --objectives"
            )
        return tuple(names)

    def criteria(self, names: Sequence[str]) -> Criteria:
        outcomes = Objectives(names=tuple(names), scales=(1,) * len(names))
        criteria = make_criteria(outcomes, **self.options)
        if criteria.rule != "constraints" and len(names) < 2:
            raise InputError(
                f"the only outcome is {names[0]}, so there is no trade-off to map: report more "
                "outcomes, or give --maximize or --minimize"
            )
        if criteria.rule == "plateau" and len(self.space.terms) > 2:
            return criteria.model_copy(update={"rule": "knee"})
        return criteria

    def directions(
        self, names: Sequence[str], criteria: Criteria, positions: Floats, means: Floats
    ) -> tuple[Objectives, list[str]]:
        """Each outcome with a scale of -1 if less is better, and those where that is not known.

        Where the user has not said, an outcome that is named after a term should go the way in
        which that term's weight is seen to push it.
        """
        stated = self._stated_directions(names, criteria)
        own = matching_terms(self.space.terms, names)
        log_weights = np.c_[np.zeros(len(positions)), positions]
        relative = log_weights - log_weights.mean(axis=1, keepdims=True)
        signs, unknown = [], []
        for name, values in zip(names, means, strict=True):
            sign = stated.get(name)
            if sign is None and name in own:
                correlation = _rank_correlation(relative[:, own[name]], values)
                if abs(correlation) >= _CLEAR_CORRELATION:
                    sign = 1 if correlation > 0 else -1
            if sign is None:
                unknown.append(name)
                is_penalty = name in own and self.space.start[self.space.terms[own[name]]] < 0
                sign = -1 if is_penalty else 1
            signs.append(sign)
        return Objectives(names=tuple(names), scales=tuple(signs)), unknown

    def _stated_directions(self, names: Sequence[str], criteria: Criteria) -> dict[str, int]:
        """A task's objectives are gains, and so is whatever a list of the costs leaves out."""
        all_stated = self.episodes is not None or (self.costs and not self.gains)
        stated = dict.fromkeys(names if all_stated else [SUCCESS], 1)
        stated |= {each.objective: _direction(each) for each in reversed(criteria.require)}
        for listed, sign in ((self.gains, 1), (self.costs, -1)):
            keys = set(map(column_key, listed))
            stated |= {name: sign for name in names if column_key(name) in keys}
        return stated | {criteria.minimize or "": -1, criteria.maximize or "": 1}


def is_tail(requirement: Requirement) -> bool:
    return requirement.event is not None or requirement.worst is not None


def make_target(outcomes: Objectives, criteria: Criteria) -> Target:
    """The objective and constraints over the measures: each outcome's mean, and then the tails."""
    measured, signs, bounds = list(outcomes.names), list(outcomes.scales), []
    for requirement in criteria.require:
        row, side = measured.index(requirement.objective), 1 if requirement.is_floor else -1
        if is_tail(requirement):
            row = len(measured)
            measured.append(requirement.objective)
            signs.append(side)
        bounds.append(Constraint(row, side, requirement.bound))
    goal = np.zeros(len(measured))
    if criteria.rule == "constraints":
        bounded = {requirement.objective for requirement in criteria.require}
        free = [name for name in outcomes.names if name not in bounded]
        named = [name for name in (criteria.minimize, criteria.maximize) if name is not None]
        optimised = named or free or outcomes.names
        goal[[measured.index(name) for name in optimised]] = 1 / len(optimised)
    return Target(tuple(measured), np.array(signs, float), goal, tuple(bounds))


def _direction(requirement: Requirement) -> int:
    side = 1 if requirement.is_floor else -1
    return -side if requirement.event is not None and "<" in requirement.event.relation else side


def _rank_correlation(first: Floats, second: Floats) -> float:
    if len(first) < 3 or not (np.ptp(first) and np.ptp(second)):
        return 0.0
    return float(np.corrcoef(rankdata(first), rankdata(second))[0, 1])
