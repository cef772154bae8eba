"""Find a reward balance, and choose again from a stored run."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from mogp.commands.balance.metrics import reference_point
from mogp.commands.balance.options import BalanceOptions, ChooseOptions
from mogp.commands.balance.plan import Budget, Plan, baseline_names
from mogp.commands.balance.procedure import balance_procedure
from mogp.commands.balance.report import balance_report
from mogp.commands.balance.results import BalanceResult
from mogp.commands.balance.running import carry_out
from mogp.commands.balance.stored import EPISODES, file_digests, load_run, save_episodes
from mogp.commands.options import keywords, library_call
from mogp.commands.publishing import publish
from mogp.commands.run_flags import ExecutionFlags, SweepChoiceFlags
from mogp.core.commands import command_line
from mogp.core.files import settled
from mogp.core.weights import weight_grid
from mogp.decision.criteria import make_criteria, require_enough_tests
from mogp.report.document import Report
from mogp.report.reported import Reported
from mogp.runs.folder import figure_files
from mogp.runs.source_code import data_files

_OUTPUTS = (EPISODES, "curves.csv", *figure_files("curves", "front", "stages", "learning"))


class Balance(Reported, BalanceResult):
    """The curves and the choice, with the fields of `results.json`."""

    def _report(self) -> Report:
        return balance_report(self)


@library_call(BalanceOptions)
def balance(options: BalanceOptions) -> Balance:
    """Train one policy for each seed over random weights, sweep them and recommend a balance.

    The arguments are the flags of `mogp balance`. With `out`, the results, report and policies
    are stored there, and an interrupted run resumes; without it, nothing is kept.
    """
    # Paths are settled before any code of the user's runs, since that may change folder.
    execution, logs = replace(options, out=settled(options.out)), settled(options.warm_start)
    files = options.input_files()
    plan = _make_plan(options, logs)
    files += data_files(plan.task)
    with carry_out(
        [plan], plan.identity, execution, balance_procedure, outputs=_OUTPUTS, inputs=[logs, *files]
    ) as ((run,), folder):
        result = run.result if folder.is_kept else run.result.model_copy(update={"policies": ()})
        save = partial(save_episodes, run, data_files=file_digests(files, folder.path))
        publish(folder, result, partial(balance_report, result), write_more=save)
    return Balance(**dict(result))


@library_call(ChooseOptions)
def choose(options: ChooseOptions) -> Balance:
    """Apply another rule to the run that `balance` stored in `folder`; with none, just read it.

    Nothing is trained or written, and the task is not run. If a file of data that it read has
    changed since, the choice is unsupported.
    """
    run = load_run(Path(options.folder))
    asked = keywords(replace(options, require=options.require or None), of=SweepChoiceFlags)
    confidence = asked.pop("confidence")
    if all(given is None for given in asked.values()):
        if confidence is None:
            return Balance(**dict(run.with_checks()))
        asked = run.result.choice.criteria.options()
    criteria = make_criteria(run.result.task.objectives, **asked | {"confidence": confidence})
    require_enough_tests(criteria, run.result.settings.seeds, run.result.settings.eval_episodes)
    return Balance(**dict(run.with_criteria(criteria)))


def _make_plan(options: BalanceOptions, logs: Path | None) -> Plan:
    task = options.resolve_task()
    objectives, weights, lattice = task.spec.objectives, options.weights, options.lattice
    budget = Budget(*(getattr(options, name) for name in Budget._fields))
    learner_settings = {"gamma": options.gamma, **(options.learner_settings or {})}
    flags = keywords(options, but=ExecutionFlags)
    plan = replace(
        Plan.of(task, budget, options.learner, learner_settings),
        grid=weight_grid(weights, len(objectives), lattice),
        criteria=make_criteria(objectives, **keywords(options, of=SweepChoiceFlags)),
        compare=baseline_names(options.compare),
        # A task with a standard balance has put its objectives on scales that suit the grid.
        widens_grid=weights is None and lattice is None and not task.conventions.standard,
        refine=options.refine,
        retrain=options.retrain,
        reference=reference_point(options.reference, len(objectives)),
        command=command_line(["balance", flags.pop("task")], flags),
    )
    return plan if logs is None else _warm_started(plan, logs)


def _warm_started(plan: Plan, logs: Path) -> Plan:
    from mogp.learners.hybrid.warm_start import (
        read_warm_start,  # most runs need not import the offline learner
    )

    settings = plan.settings.model_copy(update={"warm_start": logs.name})
    return replace(plan, settings=settings, warm_start=read_warm_start(logs, plan.task))
