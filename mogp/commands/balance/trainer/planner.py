"""Check the options of `balance --trainer` or `--policy`, and make the plan."""

import inspect
from typing import Any, NoReturn

import numpy as np

from mogp.commands.balance.metrics import reference_point
from mogp.commands.balance.options import BalanceOptions
from mogp.commands.balance.plan import Budget
from mogp.commands.balance.results import RunSettings
from mogp.commands.balance.trainer.jobs import MakeEnv, Trainer
from mogp.commands.balance.trainer.plan import TrainerPlan
from mogp.commands.balance.trainer.results import LEARNER
from mogp.commands.balance.trainer.search import weights_to_test
from mogp.commands.options import keywords
from mogp.commands.run_flags import ExecutionFlags, SweepChoiceFlags
from mogp.core.arrays import Floats
from mogp.core.commands import command_line
from mogp.core.errors import InputError
from mogp.core.imports import load_named
from mogp.core.text import comma_list
from mogp.core.weights import weight_grid
from mogp.decision.criteria import make_criteria
from mogp.envs.task import GymTask
from mogp.envs.user_units import in_user_units
from mogp.envs.wrappers.weight_space import WeightSpace, start_terms
from mogp.learners.costs import usual_pace
from mogp.learners.registry import default_gamma
from mogp.policies.external.kinds import as_portable, is_external
from mogp.policies.external.stored import TrainedPolicy

_EVAL_EPISODES = 60  # enough to show that an event which is never seen has a rate below 5%
_MOST_SEEDS = 3  # by default: a short training sometimes gives a policy that no weights can use
_LINE_POINTS = 9  # where only one weight varies
_FOR_LEARNERS = ("learner", "episodes", "steps", "compare", "warm_start", "learner_settings")


def make_trainer_plan(options: BalanceOptions) -> TrainerPlan:
    _refuse_other_options(options)
    trainer = None if options.trainer is None else _trainer(options.trainer)
    given, stored = _given_policies(options.policy)
    names = options.objectives or (stored.terms if stored else start_terms(options.start))
    own = options.resolve_task(objectives=names, own_policy=True)
    if not isinstance(own, GymTask):
        raise InputError(
            "a trainer needs a Gymnasium environment. For a dialogue domain, give "
            "mogp/Dialogue-v0 with --env-option domain=NAME"
        )
    space = WeightSpace.of(own.spec.objectives.names, options.start, options.ranges).or_stored(
        stored
    )
    task = in_user_units(own, space)
    objectives, grid = task.spec.objectives, _first_grid(options, space)
    gamma = default_gamma(task.spec) if options.gamma is None else options.gamma
    if not 0 <= gamma <= 1:
        raise InputError(f"gamma must be from 0 to 1, not {gamma}")
    tests = _EVAL_EPISODES if options.eval_episodes is None else options.eval_episodes
    budget = Budget(None, None, tests, len(given) or options.seed_count, options.seed)
    budget.check()
    is_default_grid = options.weights is None and options.lattice is None
    flags = keywords(options, but=ExecutionFlags) | ({"seeds": None} if given else {})
    return TrainerPlan(
        task=task,
        make_env=MakeEnv(own, space),
        trainer=trainer,
        trainer_name=None if trainer is None else _name(options.trainer),
        given=given,
        learner=LEARNER,
        new_learner=_no_learner,
        pace=usual_pace(task.spec),
        gamma=gamma,
        settings=RunSettings(**budget._asdict(), learner_settings={"gamma": gamma}),
        grid=grid,
        criteria=make_criteria(objectives, **keywords(options, of=SweepChoiceFlags)),
        widens_grid=is_default_grid and space.start is None,
        searches=is_default_grid and space.start is not None,
        most_seeds=_MOST_SEEDS if trainer and options.seeds is None else 0,
        refine=options.refine,
        retrain=options.retrain,
        reference=reference_point(options.reference, len(objectives)),
        command=command_line(["balance", flags.pop("task")], flags),
    )


def _refuse_other_options(options: BalanceOptions) -> None:
    if options.trainer is not None and options.policy is not None:
        raise InputError("give either --trainer or --policy, not both")
    for name in _FOR_LEARNERS:
        if getattr(options, name) not in (None, (), []):
            raise InputError(f"{name} is for mogp's own learners, and yours takes their place")
    if options.features is not None:
        raise InputError("your policy sees the observation itself: put features in a wrapper")
    if options.retrain and options.trainer is None:
        raise InputError("--retrain trains at the chosen weights, so it needs --trainer")
    if options.min_weight is not None and options.start is not None:
        raise InputError("--min-weight is for weights that sum to 1: with --start, give --range")


def _trainer(given: Any) -> Trainer:
    trainer = load_named(given, "trainer") if isinstance(given, str) else given
    try:
        inspect.signature(trainer).bind(None, 0)
    except TypeError as error:
        raise InputError(
            f"the trainer must be a function of make_env and a seed ({error})"
        ) from None
    return trainer


def _name(trainer: Any) -> str:
    if isinstance(trainer, str):
        return trainer
    return getattr(getattr(trainer, "func", trainer), "__name__", type(trainer).__name__)


def _given_policies(given: Any) -> tuple[tuple[Any, ...], WeightSpace | None]:
    """The policies, and the weights that they were trained over if their files say."""
    if given is None:
        return (), None
    policies = []
    for each in comma_list(given) if isinstance(given, str) else _listed(given):
        policies += _listed(load_named(each, "policy")) if isinstance(each, str) else [each]
    if not policies:
        raise InputError("give at least one policy")
    spaces = {each.weight_space for each in policies if isinstance(each, TrainedPolicy)}
    if len(spaces) > 1:
        raise InputError("the policies were trained over different weights")
    own = (each.policy if isinstance(each, TrainedPolicy) else each for each in policies)
    return tuple(map(as_portable, own)), next(iter(spaces), None)


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) and not is_external(given) else [given]


def _first_grid(options: BalanceOptions, space: WeightSpace) -> Floats:
    """The sizes of the weights that are tested whatever a survey shows."""
    if space.start is None:
        return weight_grid(options.weights, len(space.terms), options.lattice)
    if options.lattice is not None:
        raise InputError("a lattice is for weights that sum to 1: with --start, give --weights")
    if options.weights is not None:
        return np.unique(np.abs(space.vectors(options.weights)), axis=0)
    line = (
        np.linspace(-1, 1, _LINE_POINTS)[:, None] if space.size == 1 else np.zeros((0, space.size))
    )
    return np.unique(np.vstack([np.abs(space.start), weights_to_test(space, line)]), axis=0)


def _no_learner() -> NoReturn:
    raise AssertionError("a trainer's plan makes none of mogp's learners")
