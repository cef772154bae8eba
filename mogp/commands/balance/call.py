"""`balance` trains and recommends weights. `choose` applies another rule to a stored run."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mogp.commands.balance.options import BalanceOptions, ChooseOptions
from mogp.commands.balance.planner import make_plan
from mogp.commands.balance.procedure import balance_procedure
from mogp.commands.balance.report import balance_report
from mogp.commands.balance.results import BalanceResult
from mogp.commands.balance.run import Run
from mogp.commands.balance.running import carry_out, process_count
from mogp.commands.balance.stored import EPISODES, file_digests, load_run, save_episodes
from mogp.commands.balance.stored_plan import StoredPlan, store_plan
from mogp.commands.options import keywords, library_call
from mogp.commands.publishing import publish
from mogp.commands.run_flags import SweepChoiceFlags
from mogp.core.compiled import announce_compilation
from mogp.core.errors import InputError
from mogp.core.files import absolute_path
from mogp.decision.criteria import make_criteria, require_enough_tests
from mogp.decision.results import Criteria
from mogp.report.document import Report
from mogp.report.reported import Reported
from mogp.report.terminal import print_text
from mogp.runs.folder import RESULTS, RunFolder, figure_files
from mogp.runs.source_code import data_files

_OUTPUTS = (EPISODES, "curves.csv", *figure_files("curves", "front", "stages", "learning"))


class Balance(Reported, BalanceResult):
    """The curves and the choice, with the fields of `results.json`."""

    _policy: Any = None

    @property
    def policy(self) -> Any:
        """With `trainer=` or `policy=`, the policy to use at the chosen weights. Otherwise None."""
        return self._policy

    def _report(self) -> Report:
        return balance_report(self)


@library_call(BalanceOptions)
def balance(options: BalanceOptions) -> Balance:
    """Train one policy for each seed over random weights, sweep them and recommend a balance.

    The arguments are the flags of `mogp balance`. With `out`, the results, report and policies
    are stored there, and an interrupted run resumes; without it, nothing is kept. With
    `trainer` or `policy`, the policies are your own: see `RandomWeights`.
    """
    # Make paths absolute now, since the user's code may call os.chdir.
    options = replace(options, out=absolute_path(options.out))
    if not options.has_own_policy and (options.start is not None or options.ranges is not None):
        raise InputError("--start is for your own --trainer or --policy, and so is --range")
    with announce_compilation():
        return (_balance_own_policy if options.has_own_policy else _balance_with_learner)(options)


def _balance_with_learner(options: BalanceOptions) -> Balance:
    """Make a plan, do its jobs in the run's folder (`procedure.py`), and write the results."""
    out, logs = absolute_path(options.out), absolute_path(options.warm_start)
    task_files = options.input_files()
    stored_plan = None if options.force else StoredPlan.read(out)
    plan = make_plan(options, logs, stored_plan)
    plan.check()
    task_files += data_files(plan.task)

    is_finished = out is not None and (out / RESULTS).is_file()
    is_repeat = is_finished and stored_plan and stored_plan.asked_budget == plan.asked_budget
    if options.progress and not is_repeat:
        print_text(str(plan.estimate(process_count([plan], options))), stderr=True)

    # The digests are taken before training, in case a file changes during it.
    data_digests = {} if out is None else file_digests(task_files, out)
    with carry_out(
        [plan],
        plan.identity,
        options,
        balance_procedure,
        outputs=_OUTPUTS,
        inputs=[logs, *task_files],
        prepare=partial(store_plan, plan, data_digests),
    ) as (runs, folder):
        return _publish(runs[0], folder, data_digests)


def _balance_own_policy(options: BalanceOptions) -> Balance:
    from mogp.commands.balance.trainer.planner import make_trainer_plan
    from mogp.commands.balance.trainer.procedure import trainer_run

    plan = make_trainer_plan(options)
    if plan.given and options.jobs is None and options.scheduler is None:
        options = replace(options, jobs=1)  # a live policy may not survive pickling
    files, procedure = data_files(plan.task), partial(balance_procedure, steps=trainer_run)
    with carry_out([plan], plan.identity, options, procedure, outputs=_OUTPUTS, inputs=files) as (
        runs,
        folder,
    ):
        return _publish(runs[0], folder, file_digests(files, folder.path))


def _publish(run: Run, folder: RunFolder, data_digests: dict[str, str]) -> Balance:
    result = run.result if folder.is_kept else run.result.model_copy(update={"policies": ()})
    save = partial(save_episodes, run, data_files=data_digests)
    publish(folder, result, partial(balance_report, result), write_more=save)
    published = Balance(**dict(result))
    published._policy = run.policy
    return published


@library_call(ChooseOptions)
def choose(options: ChooseOptions) -> Balance:
    """Apply another rule to the run that `balance` stored in `folder`.

    With no option, this returns the stored result. Nothing is trained or written, and the task is
    not run. If a data file of the task has changed since, the choice is unsupported. A run that
    was interrupted answers from the seeds that finished, and is at best uncertain.
    """
    run = load_run(Path(options.folder))
    if (criteria := _new_criteria(options, run.result)) is None:
        return Balance(**dict(run.with_checks()))
    require_enough_tests(criteria, run.result.settings.seeds, run.result.settings.eval_episodes)
    return Balance(**dict(run.with_criteria(criteria)))


def _new_criteria(options: ChooseOptions, stored: BalanceResult) -> Criteria | None:
    """Return what the options ask for, if anything. A confidence alone keeps the stored rule."""
    rule_options = keywords(replace(options, require=options.require or None), of=SweepChoiceFlags)
    given = {name for name, value in rule_options.items() if value is not None}
    if given == {"confidence"}:
        rule_options = stored.choice.criteria.options() | {"confidence": options.confidence}
    return make_criteria(stored.task.objectives, **rule_options) if given else None
