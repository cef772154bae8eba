"""Learning from dialogue acts: information states, the questionnaire reward and learned users."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import softmax

from mogp.core.arrays import Bools, Floats, Ints
from mogp.core.conventions import Conventions
from mogp.core.errors import InputError
from mogp.core.task import Objectives
from mogp.corpora.corpus import Corpus
from mogp.learners.hybrid.dataset import (
    OFFSETS,
    PAPER_RANGE,
    TRUE_USER,
    UNSEEN_STATE_VALUES,
    Dataset,
    LoggedScores,
    Measures,
    Rollouts,
    SimulatedUsers,
)
from mogp.learners.hybrid.dialogues.annotation import (
    Script,
    annotate,
    chunks,
    track,
    until_first_offer,
)
from mogp.learners.hybrid.dialogues.simulation import (
    SLOT_SCORE,
    TASK_SCORE,
    CallRules,
    completed,
    score_states,
    simulate,
)
from mogp.learners.hybrid.dialogues.states import States
from mogp.learners.hybrid.dialogues.users import LogLinearUser, NgramUser, User
from mogp.learners.hybrid.flights.callers import TrueCallers, caller_moves
from mogp.learners.hybrid.models.combination import Combination, LinearPolicy, Models
from mogp.learners.hybrid.models.decisions import Decisions, Rewards
from mogp.learners.hybrid.models.maxent import fit_maxent

OBJECTIVES = Objectives(names=("success", "turns"), scales=(40.0, -2.0))
_CONVENTIONS = Conventions(
    origin="logged dialogues",
    episode="dialogue",
    shares=("success",),
    step_cost="turns",
    labels={"success": "success reward", "turns": "turn penalty"},
    standard=(0.5, 0.5),
)
_SCORED_SLOT_SHARE = 0.1  # a slot is scored if users give it in this share of dialogues


class DialogueDataset(Dataset):
    """Q has three objectives: the questionnaire reward minus turns, success, and turns."""

    objectives, conventions = OBJECTIVES, _CONVENTIONS

    def __init__(
        self,
        corpus: Corpus,
        reward_weights: Mapping[str, float],
        score: str | None = None,
        *,
        true_callers: bool = False,
    ) -> None:
        """With `true_callers`, policies also meet the callers who made the flights corpus."""
        self.name, self.synthetic = corpus.name, corpus.synthetic
        self._true_callers = true_callers
        final_rewards = corpus.final_rewards(reward_weights)
        success = corpus.success(reward_weights)
        self.notes = (*corpus.notes, *_list_warnings(corpus, final_rewards))
        if final_rewards is None:
            self.has_outcome, final_rewards = False, np.zeros(len(corpus.dialogues))
        else:
            self.reward_weights = dict(reward_weights)
        self._reward_scale = sum(reward_weights.values()) / PAPER_RANGE
        answered = sum(any(t.speaker == "user" for t in d.turns[:-1]) for d in corpus.dialogues)
        if answered < len(corpus.dialogues) / 2:
            raise InputError(f"in most dialogues of {corpus.name}, the system never answers a user")
        self.success = final_rewards if success is None else success
        self._is_rated = corpus.success_is_known() | (success is None)
        self.annotated = annotated = annotate(corpus, caller_moves() if true_callers else ())
        self.decisions, tracker = annotated.system, annotated.tracker
        self.rewards = self._make_rewards(final_rewards)
        self.mix = np.array([1.0, 0.0, 0.0])
        ends = np.flatnonzero(tracker.ends[annotated.actions])
        self.end_action = int(ends[0]) if len(ends) else None
        self._has_offers = bool(tracker.offers.any())
        self._scored_slots = self._find_common_slots()
        self.score = self._choose_score(score)
        opens = np.mean([script[0].move.speaker == "user" for script in annotated.scripts])
        self.closes_at_offer = self.score == SLOT_SCORE
        self._call_rules = CallRules(self.closes_at_offer, float(opens))
        self.logged = self._score_logs(corpus)

    def combinations(self) -> list[Combination]:
        grids = {"U": UNSEEN_STATE_VALUES, "UO": OFFSETS} if self.has_outcome else {}
        scale = self._reward_scale
        return [Combination._make((kind, u * scale)) for kind, us in grids.items() for u in us]

    def policy_fields(self) -> dict[str, Any]:
        annotated, tracker = self.annotated, self.annotated.tracker
        return {
            "actions": [str(tracker.moves[move]) for move in annotated.actions],
            "layout": tracker.layout,
            "holds_turn": annotated.holds_turn,
        }

    def simulated_users(
        self, dialogues: Ints, held_out: Ints, rng: np.random.Generator
    ) -> SimulatedUsers:
        learned = LogLinearUser(self.annotated, dialogues, held_out, rng)
        ngram = functools.cache(lambda: NgramUser(self.annotated, dialogues))
        users: dict[str, Callable[[int], User]] = {
            "log-linear": lambda _: learned,
            "n-gram": lambda _: ngram(),
        }
        if self._true_callers:
            users[TRUE_USER] = functools.partial(TrueCallers, self.annotated.tracker)
        rated = (self._keep_rated(dialogues), self._keep_rated(held_out))
        success_model = self._widen(fit_maxent(self._success_labels, *rated, rng))
        simulators = {
            name: functools.partial(self._simulate, user, success_model)
            for name, user in users.items()
        }
        return SimulatedUsers(simulators, learned.surprisal)

    def on_all_features(self, models: Models) -> Models:
        """The same models over all columns of a state, with weight 0 on those dropped as rare."""
        values = np.array([self._widen(weights) for weights in models.values])
        return Models(self._widen(models.behaviour), values, models.end_action)

    def _widen(self, weights: Floats) -> Floats:
        wide = np.zeros((self.annotated.tracker.width, weights.shape[1]), np.float32)
        wide[self.annotated.kept] = weights
        return wide

    def _simulate(
        self,
        user: Callable[[int], User],
        success_model: Floats,
        policy: LinearPolicy,
        count: int,
        seed: int,
    ) -> Rollouts:
        choose = policy._replace(models=self.on_all_features(policy.models)).chooser(seed)
        users = user(seed)
        calls = simulate(self.annotated, self._call_rules, choose, users, count, seed)
        states = calls.states
        if isinstance(users, TrueCallers):
            success = users.booked(count)
        else:
            chances = np.random.default_rng([seed, 1]).random(count)
            success = softmax(states.vectors @ success_model, axis=1)[:, 1] > chances
            # The model has seen few hopeless calls, so it is not trusted with an unfinished one.
            success &= completed(states) | (not self._has_offers)
        totals = np.column_stack([success, states.cost]) * OBJECTIVES.scales
        return Rollouts(
            self._score(states), totals, totals, calls.counts, self._score(calls.at_offer)
        )

    def _score(self, states: States) -> Measures:
        return score_states(states, self._scored_slots, self._has_offers)

    @functools.cached_property
    def _success_labels(self) -> Decisions:
        """Each dialogue's last state and whether it succeeded, to train a classifier on."""
        ones = np.ones(len(self.success), int)
        labels = (self.success > 0.5).astype(int)
        return Decisions(self.annotated.finals, labels, np.ones((1, 2), np.int8), ones)

    def _keep_rated(self, dialogues: Ints) -> Ints:
        """The given dialogues whose success is known or, failing that, all the corpus's."""
        rated = dialogues[self._is_rated[dialogues]]
        return rated if len(rated) else np.flatnonzero(self._is_rated)

    def _make_rewards(self, final_rewards: Floats) -> Rewards:
        costs = self.annotated.tracker.costs[self.annotated.actions[self.decisions.actions]]
        values = np.outer(costs, [-1.0, 0.0, OBJECTIVES.scales[1]])
        last = np.cumsum(self.decisions.lengths) - 1
        values[last, 0] += final_rewards
        values[last, 1] = OBJECTIVES.scales[0] * self.success
        return Rewards(values, np.ones(len(last), bool))

    def _find_common_slots(self) -> Bools:
        annotated = self.annotated
        given = annotated.tracker.slots_with("inform")[annotated.replies.moves]
        spoke = annotated.user.starts[annotated.user.lengths > 0]
        dialogues = np.logical_or.reduceat(given, spoke).sum(axis=0)
        return dialogues >= _SCORED_SLOT_SHARE * len(annotated.scripts)

    def _choose_score(self, score: str | None) -> str:
        if score != "slots" and self._has_offers:
            return TASK_SCORE
        if score == "task":
            raise InputError(f"the task score needs offer acts, and {self.name} has none")
        if not self._scored_slots.any():
            cause = (
                f"in {self.name}, users hardly ever give a slot, as in inform(area). Name the acts "
                "inform, request, confirm, affirm and offer"
            )
            if self.has_outcome:
                raise InputError(f"simulated calls cannot be scored: {cause}")
            self.notes += (f"The score counts only a call's length: {cause}.",)
        return SLOT_SCORE

    def _measure(self, scripts: Sequence[Script]) -> Measures:
        parts = [self._score(track(self.annotated.tracker, chunk)) for chunk in chunks(scripts)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _score_logs(self, corpus: Corpus) -> LoggedScores:
        scripts = self.annotated.scripts
        whole = self._measure(scripts)
        cut = self._measure([until_first_offer(s) for s in scripts]) if self._has_offers else None
        rated, success = self._is_rated, self.success[self._is_rated]
        correlations = {
            name: float(np.corrcoef(whole[name][rated], success)[0, 1])
            for name in (SLOT_SCORE, TASK_SCORE)
            if name in whole and np.ptp(whole[name][rated]) > 0 and np.ptp(success) > 0
        }
        systems = [dialogue.system for dialogue in corpus.dialogues]
        return LoggedScores(corpus.users, systems, whole, cut, correlations)


def _list_warnings(corpus: Corpus, final_rewards: Floats | None) -> list[str]:
    notes = []
    if final_rewards is None:
        notes.append(
            "No dialogue has an outcome (such as success, or finished in ConvLab-3 data), so only "
            "the supervised policy was learned. If a field says which dialogues succeeded, name it "
            "with --outcome."
        )
    elif unrated := sum(not dialogue.outcome for dialogue in corpus.dialogues):
        notes.append(f"{unrated:,} dialogues have no outcome. Q gives them the others' mean.")
    if final_rewards is not None and np.ptp(final_rewards) == 0:
        notes.append("Every dialogue has the same outcome, so Q can only learn to shorten them.")
    prompts = [turn for each in corpus.dialogues for turn in each.turns if turn.speaker == "system"]
    if (silent := sum(not turn.acts for turn in prompts)) > len(prompts) / 10:
        notes.append(
            f"{silent:,} of {len(prompts):,} system turns have no acts. They count as one action, "
            "whose name is empty, so the policy cannot say what to do in them."
        )
    return notes
