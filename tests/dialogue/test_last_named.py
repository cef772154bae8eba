"""The test of success in PyDial's multi-objective code."""

import numpy as np

from mogp.dialogue import acts
from mogp.dialogue.last_named import LastNamed, note_act, succeeded
from mogp.dialogue.structs import new
from mogp.dialogue.task import DialogueTask
from tests.dialogue.stage import CAFES, CODED, Caller, act


class Judged(Caller):
    """A caller who wants thai food in the north, which ash and birch serve."""

    def __init__(self, **options):
        super().__init__(**options)
        self.record = new(LastNamed)
        self.note("hello()")

    def note(self, system_act):
        note_act(self.record, CODED.database, act(system_act), self.user.goal)
        return succeeded(self.record, self.user.goal)

    def offer(self, system_act):
        self.note(system_act)
        self.reply(system_act)
        return succeeded(self.record, self.user.goal)


def test_every_request_needs_an_answer():
    caller = Judged(asks="name, phone")
    assert not caller.offer("inform(name=ash, area=north, food=thai)")
    assert caller.offer("inform(name=ash, phone=111)")


def test_the_last_name_counts_even_if_the_user_never_hears_it():
    caller = Judged()
    assert caller.offer("inform(name=ash, area=north, food=thai)")
    assert caller.note("inform(name=none, food=greek)")
    assert not caller.note("inform(name=cedar)")
    assert caller.succeeded  # by the benchmark's test


def test_the_goal_is_one_turn_old():
    caller = Judged()
    caller.offer("inform(name=ash, area=north, food=thai)")
    acts.copy(act("inform(area=south, food=thai)"), caller.user.goal.constraints)
    assert caller.note("inform(name=ash)")
    assert not caller.note("inform(name=ash)")


def test_the_simulator_pays_by_it_and_plays_the_closing_act():
    def successes(last_named):
        """Handcrafted dialogues, in which the reply to bye() is to offer another entity."""
        task = DialogueTask(CAFES, setting="env1", hang_up=False, last_named=last_named)
        envs, total = task.make_envs(100, 0), np.zeros(100)
        envs.reset(seed=0)
        while not envs.batch.ended.all():
            leaving = envs.batch.dialogues["said"]["kind"] == acts.BYE
            other = task.spec.actions.index("inform_alternatives")
            total += envs.step(np.where(leaving, other, -1))[1][:, 0]
        return (total > 0).mean()

    assert successes(False) > 0.9
    assert 0 < successes(True) < successes(False) - 0.3
