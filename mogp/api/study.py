"""The study of Ultes et al. (2017), in one call."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from mogp import report
from mogp.api.running import Execution, carry_out, fit_to_logs
from mogp.api.tasks import resolve_task
from mogp.core.commands import command_line
from mogp.core.errors import InputError
from mogp.core.files import write_atomically
from mogp.learners.registry import LearnerChoice
from mogp.runs.folder import RESULTS
from mogp.runs.versions import package_versions
from mogp.sources.study.claims import DOMAINS, ERROR_RATES, judge_claims, paper_row
from mogp.sources.study.results import DomainSize, DomainStudy, ErrorRateRun, StudyResult
from mogp.sources.sweep.plan import Budget, Plan, baseline_names
from mogp.sources.sweep.results import BalanceResult
from mogp.sources.sweep.stored import save_run

_PYDIAL_NAMES = {"Laptops": "Laptops11"}


class Study(StudyResult):
    """Every domain's runs and the verdicts on the paper's claims. A notebook draws it."""

    def __repr__(self) -> str:
        return f"<Study of {', '.join(domain.name for domain in self.domains)}>"

    def __str__(self) -> str:
        return repr(self)

    def _repr_html_(self) -> str:
        return report.notebook_html(self)


class _Part(NamedTuple):
    """One run of the study. Only those of the error-rate sweep have a rate."""

    domain: str
    hang_up: bool
    error_rate: float | None = None

    @property
    def name(self) -> str:
        rate = "" if self.error_rate is None else f"-error-rate-{self.error_rate:g}"
        return self.domain + ("" if self.hang_up else "-no-hang-up") + rate


def study(
    *,
    domain_dir: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    learner: LearnerChoice = "paper",
    domains: str | Sequence[str] = DOMAINS,
    paper_only: bool = False,
    hang_up: bool = True,
    compare: str | Sequence[str] | None = None,
    episodes: int = 3000,
    eval_episodes: int = 300,
    seeds: int = 5,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: bool = True,
) -> Study:
    """Sweep, compare with single-objective policies, choose and retrain, in each domain.

    That is done with hang-up and without, and the first domain is also swept at other error
    rates. `compare` adds curves to the first setting, by default the hybrid baseline's.
    `paper_only` leaves all that out. `domain_dir` holds PyDial's files for the domains.
    """
    names = _domain_names(domains)
    budgets = {"episodes": episodes, "eval_episodes": eval_episodes, "seeds": seeds, "seed": seed}
    added = baseline_names(("" if paper_only else "hybrid") if compare is None else compare)
    plan_of = partial(_plan, domain_dir, learner, budgets)
    plans = {
        part: plan_of(part, added if part.hang_up == hang_up else ())
        for part in _parts(names, paper_only, hang_up)
    }
    # Flags that only add runs are left out, so that a folder can be extended.
    identity = {"task": "the study", **budgets} | {
        f"{name}'s {key}": value
        for name in names
        for key, value in plan_of(_Part(name, True), ()).identity.items()
    }
    flags: dict[str, object] = {
        "domain_dir": domain_dir,
        "learner": learner,
        "paper_only": paper_only,
    }
    flags |= {"domains": None if names == DOMAINS else names, "hang_up": hang_up}
    flags["compare"] = None if compare is None else added or "single"
    command = command_line(["study"], {**flags, **budgets})
    running = carry_out(
        [*plans.values()],
        identity,
        Execution(out, jobs, scheduler, force, progress),
    )
    with running as (runs, folder):
        result = _gather({part: run.result for part, run in zip(plans, runs, strict=True)}, command)
        if out is not None:
            with folder.publishing() as staging:
                for part, run in zip(plans, runs, strict=True):
                    save_run(run, staging / "runs" / part.name)
                write_atomically(staging / RESULTS, result.model_dump_json(indent=1) + "\n")
                report.write_study(result, staging)
    return result


def _domain_names(domains: str | Sequence[str]) -> tuple[str, ...]:
    known = {name.lower(): name for name in DOMAINS}
    known |= {theirs.lower(): ours for ours, theirs in _PYDIAL_NAMES.items()}
    given = domains.split(",") if isinstance(domains, str) else domains
    for name in given or [""]:
        if name.strip().lower() not in known:
            raise InputError(f"the study's domains are {', '.join(DOMAINS)}, not {name!r}")
    return tuple(dict.fromkeys(known[name.strip().lower()] for name in given))


def _parts(names: Sequence[str], paper_only: bool, hang_up: bool) -> list[_Part]:
    parts = [_Part(name, hang_up) for name in names]
    if paper_only:
        return parts
    parts += [_Part(name, False) for name in names if hang_up]
    return parts + [_Part(names[0], hang_up, rate) for rate in ERROR_RATES]


def _plan(
    domain_dir: str | PathLike[str] | None,
    learner: LearnerChoice,
    budgets: dict[str, int],
    part: _Part,
    added: tuple[str, ...],
) -> Plan:
    source = part.domain if domain_dir is None else _rules_file(Path(domain_dir), part.domain)
    options = {"hang_up": part.hang_up, "error_rate": part.error_rate}
    task = resolve_task(source, **options)  # type: ignore[arg-type]
    checked = part.error_rate is None
    checks = {"compare": ("single", *added) if checked else (), "retrain": checked}
    return replace(
        Plan.of(task, Budget(**budgets), learner),
        fit_to_logs=fit_to_logs,
        keeps_policies=False,
        prefix=f"{part.name}/",
        command=command_line(
            ["balance", source], {**options, "learner": learner, **checks, **budgets}
        ),
        **checks,  # type: ignore[arg-type]
    )


def _rules_file(folder: Path, domain: str) -> Path:
    path = folder / f"{_PYDIAL_NAMES.get(domain, domain)}-rules.json"
    if not path.is_file():
        raise InputError(f"there is no {path}: --domain-dir is PyDial's ontology/ontologies folder")
    return path


def _gather(results: dict[_Part, BalanceResult], command: str | None) -> Study:
    settings: dict[bool, dict[str, BalanceResult]] = {True: {}, False: {}}
    rates = []
    for part, result in results.items():
        if part.error_rate is None:
            settings[part.hang_up][part.domain] = result
        else:
            rates.append(ErrorRateRun(error_rate=part.error_rate, result=result))
    domains = [
        DomainStudy(
            name=name,
            size=DomainSize.model_validate(
                {key: run.task.details[key] for key in DomainSize.model_fields}
            ),
            paper=paper_row(name),
            with_hang_up=settings[True].get(name),
            without_hang_up=settings[False].get(name),
        )
        for name, run in (settings[True] or settings[False]).items()
    ]
    claims = [judge_claims(runs, hang_up) for hang_up, runs in settings.items() if runs]
    first = next(iter(results.values()))
    return Study(
        learner=first.learner,
        source="file" if first.task.source == "file" else "synthetic",
        domains=tuple(domains),
        error_rates=tuple(rates),
        claims=tuple(claim for each in claims for claim in each),
        notes=first.notes,
        settings=first.settings,
        versions=package_versions(),
        command=command,
    )
