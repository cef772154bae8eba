"""The statistics of calls, each with the user's parameters that are fitted to it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mogp.commands.calibrate.calls import TurnTable
from mogp.core.arrays import Bools, Floats, Ints
from mogp.dialogue import acts
from mogp.dialogue.acts import DONTCARE, NO_SLOT, NO_VALUE, THANKS, TYPE_SLOT

ERROR_RATE, SUCCESS, TURNS = "First hypothesis wrong", "Success", "Turns"
GOAL_MET = "Last offers that meet the constraints"


class Sample(NamedTuple):
    """The values, one for each call or turn, whose mean is a statistic."""

    name: str
    values: Floats
    callers: Ints
    parameters: tuple[str, ...]  # the user's parameters that raise this statistic
    share: bool  # whether the values lie in [0, 1]


def samples(calls: TurnTable) -> dict[str, Sample]:
    """Compute every statistic's values in these calls, by the statistic's name."""
    return {
        name: Sample(name, values[among].astype(float), calls.caller[among], tuple(p), share)
        for share, definitions in ((True, _shares), (False, _counts))
        for name, values, among, *p in definitions(calls)
    }


_Definition = tuple[str, np.ndarray, Bools, *tuple[str, ...]]  # name, values, rows, parameters


def _counts(calls: TurnTable) -> Iterator[_Definition]:
    said, last = calls.said, calls.last
    yield TURNS, calls.running_total(np.ones(len(last), int)), last
    yield "Repeats by the system", calls.running_total(calls.repeated), last
    stated = calls.running_total(calls.stated >= 0) > 0
    yield "Constraints stated", stated.sum(axis=1), last, "constraints"
    slots = np.arange(len(calls.domain.slots))
    asked = (np.where(said.values == NO_VALUE, said.slots, -1)[:, :, None] == slots).any(axis=1)
    asked = calls.running_total(asked & said.are(acts.REQUEST)[:, None]) > 0
    yield "Slots asked about", asked.sum(axis=1), last, "requests"


def _shares(calls: TurnTable) -> Iterator[_Definition]:
    scored = calls.annotated & ~np.isnan(calls.confidence) & ~calls.said.are(acts.BYE)
    yield ERROR_RATE, calls.misheard, calls.annotated
    yield SUCCESS, calls.success, calls.last & ~np.isnan(calls.success)
    yield "Nothing heard", calls.heard.are(acts.NULL), np.ones(len(scored), bool)
    yield "Confidence when right", calls.confidence, scored & ~calls.misheard
    yield "Confidence when wrong", calls.confidence, scored & calls.misheard
    yield from _speaking_style(calls)
    yield from _answers(calls)
    yield from _after_offers(calls)


def _speaking_style(calls: TurnTable) -> Iterator[_Definition]:
    said, last = calls.said, calls.last
    silent = said.are(acts.NULL)
    leaves = said.are(acts.BYE)
    asks = said.are(acts.REQUEST)
    yield "Turns with no act", silent, ~leaves, "silent"
    yield "Openings that greet", said.are(acts.HELLO), calls.first & ~silent, "greet"
    stated_type = calls.running_total(said.have(TYPE_SLOT)) > 0
    yield "Calls that state the type", stated_type, last, "state_type"
    yield "Informs of several things", said.sizes > 1, said.are(acts.INFORM), "volunteer"
    yield "Requests for several things", (said.values == NO_VALUE).sum(1) > 1, asks, "ask_more"
    yield "Requests with a name", said.have(len(calls.domain.constraints)), asks, "add_name"
    yield "Goodbyes with thanks", said.have(THANKS), leaves, "thank_on_leaving"
    impossible = (calls.matches == 0)[calls.first.cumsum() - 1]
    yield "First goals with no match", impossible, last, "second_choice"


def _answers(calls: TurnTable) -> Iterator[_Definition]:
    said, prompt = calls.said, calls.prompt
    informs = said.are(acts.INFORM)
    affirms = said.are(acts.AFFIRM)
    bare = said.sizes == 0
    answers, elided = prompt.are(acts.REQUEST) & informs, said.have(NO_SLOT)
    relevant = elided | (said.slots == prompt.slots[:, :1]).any(axis=1)
    yield "Answers on another slot", ~relevant, answers, "off_topic"
    indifferent = answers & (said.values[:, 0] == DONTCARE)
    yield "Dontcare with no slot", elided, indifferent, "omit_slot"
    confirming, more = prompt.are(acts.CONFIRM), prompt.are(acts.REQMORE)
    yield "Yes, and more", ~bare, confirming & affirms, "yes_and"
    corrects = confirming & said.are(acts.NEGATE, acts.DENY, acts.INFORM)
    yield "Corrections by negate", said.are(acts.NEGATE), corrects, "negate"
    yield "Corrections by deny", said.are(acts.DENY), corrects, "deny"
    yield "Yes to reqmore", affirms, more, "bare_yes", "yes_more"
    done = more & said.are(acts.NEGATE, acts.BYE)
    yield "No to reqmore, not bye", said.are(acts.NEGATE), done, "no_thanks"


def _after_offers(calls: TurnTable) -> Iterator[_Definition]:
    said, offered = calls.said, calls.offered
    yield "Offers met with thanks", said.are(acts.THANKYOU), offered, "thank"
    yield "Offers met with ack", said.are(acts.ACK), offered, "acknowledge"
    yield "Offers met with a confirm", said.are(acts.CONFIRM), offered, "probe", "recast", "swap"
    count, earlier = len(calls.domain.constraints), calls.latest_before(calls.offer)
    omitted = (calls.constraints >= 0) & (calls.prompt.by_slot(count) == NO_VALUE)
    doubtful = offered & (calls.offer != earlier)[:, 0] & omitted.any(axis=1)
    restates = (calls.stated != NO_VALUE).any(axis=1)
    yield "Constraints restated, if an offer omits one", restates, doubtful, "insist"
    latest = np.where(calls.offer >= 0, calls.offer, earlier)
    names = said.by_slot(count + 1)[:, -1]
    guesses = (names >= 0) & (names != latest[:, 0])
    yield "Requests about another entity", guesses, said.are(acts.REQUEST), "guess_name"
    meets = _meets_constraints(calls, latest[:, 0])
    yield GOAL_MET, meets, calls.last
    missed = calls.last & ~meets & ~np.isnan(calls.success)
    yield "Success, if the last offer does not", calls.success, missed, "overlook"
    served = calls.last & (calls.running_total(offered) > 0)
    another = offered & said.are(acts.REQALTS) & (said.sizes == 0)
    yield "Calls that ask for another", calls.running_total(another) > 0, served, "alternative"
    changed = (
        (calls.constraints >= 0) & (calls.stated != NO_VALUE) & (calls.stated != calls.constraints)
    )
    changes = changed.any(axis=1)
    changed_goal = calls.running_total(changes & offered) > 0
    yield "Calls that change after an offer", changed_goal, served, "change"
    yield "Changes to dontcare", (changed & (calls.stated == DONTCARE)).any(1), changes, "relax"


def _meets_constraints(calls: TurnTable, names: Ints) -> Bools:
    """Whether the first entity of each name meets the constraints that were stated so far."""
    database, count = calls.domain.database, len(calls.domain.constraints)
    rows = database.postings[database.starts[database.schema.first_value[count] + names.clip(0)]]
    fits = (calls.constraints < 0) | (calls.constraints == database.cells[rows, :count])
    return (names >= 0) & fits.all(axis=1)
