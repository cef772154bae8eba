"""Which runs of `balance` a study is made of."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from mogp.commands.balance.plan import Budget, Plan, baseline_names
from mogp.commands.options import keywords
from mogp.commands.run_flags import ExecutionFlags
from mogp.commands.study.as_published.plan import CHANGES, published_plan
from mogp.commands.study.options import MANY_SEEDS, PAPERS_SEEDS, StudyOptions
from mogp.commands.study.published import DOMAINS
from mogp.core.commands import command_line
from mogp.core.errors import InputError
from mogp.core.files import absolute_path
from mogp.core.text import comma_list
from mogp.dialogue.domain_files import files_of, load_domain
from mogp.dialogue.task import DialogueTask
from mogp.runs.folder import CODE

ERROR_RATES = (0.0, 0.15, 0.3, 0.45)
_PYDIAL_NAMES = {"Laptops": "Laptops11"}


class Condition(NamedTuple):
    """What one run of the study simulates. Only runs of the error-rate sweep set a rate."""

    domain: str
    hang_up: bool
    error_rate: float | None = None

    @property
    def name(self) -> str:
        rate = "" if self.error_rate is None else f"-error-rate-{self.error_rate:g}"
        return self.domain + ("" if self.hang_up else "-no-hang-up") + rate


class StudyDesign:
    """The plan of each run that the options ask for.

    `changes` are those from our study that `as_published` makes. An ablation gives only some.
    """

    def __init__(self, options: StudyOptions, changes: Collection[str] = CHANGES) -> None:
        seeds = MANY_SEEDS if options.as_published else PAPERS_SEEDS
        seeds = seeds if options.seeds is None else options.seeds
        if options.as_published:
            if options.learner != "paper":
                raise InputError("--as-published runs the paper's learner: leave out --learner")
            options = replace(options, paper_only=True, hang_up=False)
        self.options = options
        self.changes = changes
        self.domains = _domain_names(options.domains)
        self.budget = Budget(options.episodes, None, options.eval_episodes, seeds, options.seed)

    def plans(self) -> dict[Condition, Plan]:
        return {condition: self._plan(condition) for condition in self._conditions()}

    @property
    def identity(self) -> dict[str, Any]:
        """What a folder must share with this study. Flags that only add runs are left out."""
        task = "the study as published" if self.options.as_published else "the study"
        return {"task": task, **self.budget._asdict()} | {
            f"{name}'s {key}": value
            for name in self.domains
            for key, value in self._plan(Condition(name, True)).identity.items()
            if key != CODE  # no code of the user's defines these tasks
        }

    @property
    def command(self) -> str | None:
        compare = self.options.compare
        spelled: dict[str, Any] = {
            "domains": None if self.domains == DOMAINS else self.domains,
            "compare": None if compare is None else baseline_names(compare) or "single",
        }
        if self.options.as_published:
            spelled |= {"learner": None, "paper_only": False, "hang_up": True}  # all implied
        flags = keywords(self.options, but=ExecutionFlags) | spelled | {"seeds": self.budget.seeds}
        return command_line(["study"], flags)

    def files(self, domain: str) -> list[Path]:
        """The user's files that a domain is read from."""
        return [] if self.options.domain_dir is None else files_of(self._source(domain))

    def _conditions(self) -> list[Condition]:
        hang_up = self.options.hang_up
        conditions = [Condition(name, hang_up) for name in self.domains]
        if self.options.paper_only:
            return conditions
        conditions += [Condition(name, False) for name in self.domains if hang_up]
        return conditions + [Condition(self.domains[0], hang_up, rate) for rate in ERROR_RATES]

    def _plan(self, condition: Condition) -> Plan:
        domain = load_domain(self._source(condition.domain))
        if self.options.as_published:
            sweep = published_plan(domain, self.budget, self.changes)
        else:
            task = DialogueTask(domain, hang_up=condition.hang_up, error_rate=condition.error_rate)
            sweep = Plan.of(task, self.budget, self.options.learner)
        return replace(
            sweep,
            compare=self._baselines(condition),
            retrain=condition.error_rate is None,
            keeps_policies=False,  # so no weight is added to the paper's grid
            prefix=f"{condition.name}/",
            command=self.command,
        )

    def _baselines(self, condition: Condition) -> tuple[str, ...]:
        """Single-objective policies in both settings, and those of `compare` in the first."""
        options = self.options
        if condition.error_rate is not None:
            return ()
        if condition.hang_up != options.hang_up or (options.paper_only and not options.compare):
            return ("single",)
        added = ("hybrid",) if options.compare is None else baseline_names(options.compare)
        return tuple(dict.fromkeys(["single", *added]))

    def _source(self, domain: str) -> str | Path:
        if self.options.domain_dir is None:
            return domain
        path = (
            absolute_path(self.options.domain_dir)
            / f"{_PYDIAL_NAMES.get(domain, domain)}-rules.json"
        )
        if not path.is_file():
            raise InputError(
                f"there is no {path}: --domain-dir is PyDial's ontology/ontologies folder"
            )
        return path


def _domain_names(domains: str | Sequence[str] | None) -> tuple[str, ...]:
    known = {name.lower(): name for name in DOMAINS}
    known |= {theirs.lower(): ours for ours, theirs in _PYDIAL_NAMES.items()}
    given = DOMAINS if domains is None else comma_list(domains)
    for name in given or [""]:
        if name.lower() not in known:
            raise InputError(f"the study's domains are {', '.join(DOMAINS)}, not {name!r}")
    return tuple(dict.fromkeys(known[name.lower()] for name in given))
