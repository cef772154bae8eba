"""Which runs a study is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from mogp.commands.balance.plan import Budget, Plan
from mogp.commands.balance.trials import Baseline
from mogp.commands.study.published import DOMAINS
from mogp.core.commands import command_line
from mogp.core.errors import InputError
from mogp.dialogue.domain_files import load_domain
from mogp.dialogue.task import DialogueTask
from mogp.learners.registry import LearnerChoice
from mogp.runs.folder import CODE

ERROR_RATES = (0.0, 0.15, 0.3, 0.45)
_PYDIAL_NAMES = {"Laptops": "Laptops11"}


class Part(NamedTuple):
    """One run of the study. Only those of the error-rate sweep have a rate."""

    domain: str
    hang_up: bool
    error_rate: float | None = None

    @property
    def name(self) -> str:
        rate = "" if self.error_rate is None else f"-error-rate-{self.error_rate:g}"
        return self.domain + ("" if self.hang_up else "-no-hang-up") + rate


@dataclass(frozen=True, kw_only=True)
class StudyDesign:
    """The arguments of `study` that decide its results."""

    domains: tuple[str, ...]
    domain_dir: str | PathLike[str] | None
    learner: LearnerChoice
    budget: Budget
    paper_only: bool
    hang_up: bool  # in the first setting
    compare: tuple[str, ...] | None  # the first setting's baselines; None for the usual ones

    def plans(self, fit_to_logs: Callable[..., Baseline]) -> dict[Part, Plan]:
        usual = () if self.paper_only else ("hybrid",)
        added = usual if self.compare is None else self.compare
        plans = {}
        for part in self._parts():
            plans[part] = plan = self._sweep(part)
            if part.error_rate is None:
                compare = dict.fromkeys(
                    ["single", *(added if part.hang_up == self.hang_up else ())]
                )
                plans[part] = replace(
                    plan, compare=(*compare,), fit_to_logs=fit_to_logs, retrain=True
                )
        return plans

    @property
    def identity(self) -> dict[str, Any]:
        """Flags that only add runs are left out, so that a folder can be extended."""
        return {"task": "the study", **self.budget._asdict()} | {
            f"{name}'s {key}": value
            for name in self.domains
            for key, value in self._sweep(Part(name, True)).identity.items()
            if key != CODE  # no code of the user's defines these tasks
        }

    @property
    def command(self) -> str | None:
        flags = {
            "domain_dir": self.domain_dir,
            "learner": self.learner,
            "paper_only": self.paper_only,
            "domains": None if self.domains == DOMAINS else self.domains,
            "hang_up": self.hang_up,
            "compare": None if self.compare is None else self.compare or "single",
        }
        return command_line(["study"], flags | self.budget._asdict())

    def _parts(self) -> list[Part]:
        parts = [Part(name, self.hang_up) for name in self.domains]
        if self.paper_only:
            return parts
        parts += [Part(name, False) for name in self.domains if self.hang_up]
        return parts + [Part(self.domains[0], self.hang_up, rate) for rate in ERROR_RATES]

    def _sweep(self, part: Part) -> Plan:
        """With no stored policies, only the paper's grid is tested, so its grid rule applies."""
        domain = load_domain(self._source(part.domain))
        task = DialogueTask(domain, hang_up=part.hang_up, error_rate=part.error_rate)
        plan = Plan.of(task, self.budget, self.learner)
        return replace(plan, keeps_policies=False, prefix=f"{part.name}/", command=self.command)

    def _source(self, domain: str) -> str | Path:
        if self.domain_dir is None:
            return domain
        path = Path(self.domain_dir, f"{_PYDIAL_NAMES.get(domain, domain)}-rules.json")
        if not path.is_file():
            raise InputError(
                f"there is no {path}: --domain-dir is PyDial's ontology/ontologies folder"
            )
        return path


def domain_names(domains: str | Sequence[str]) -> tuple[str, ...]:
    known = {name.lower(): name for name in DOMAINS}
    known |= {theirs.lower(): ours for ours, theirs in _PYDIAL_NAMES.items()}
    given = domains.split(",") if isinstance(domains, str) else domains
    for name in given or [""]:
        if name.strip().lower() not in known:
            raise InputError(f"the study's domains are {', '.join(DOMAINS)}, not {name!r}")
    return tuple(dict.fromkeys(known[name.strip().lower()] for name in given))
