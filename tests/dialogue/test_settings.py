"""Settings of one's own: the file, and what each parameter beyond the benchmark's does."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import mogp
from mogp.dialogue.settings import SETTINGS, Setting
from mogp.tasks import resolve_task

FIXTURE = Path(__file__).parents[1] / "fixtures" / "setting-1.toml"


def transcripts(count=200, actions=None, channel=None, **user):
    setting = Setting(channel=channel or {"error_rate": 0}, user=user)
    envs = resolve_task("CamRestaurants", setting=setting).make_envs(count, 0, record=True)
    envs.reset(seed=0)
    while not envs.batch.ended.all():
        envs.step(np.full(count, -1 if actions is None else envs.action_names.index(actions)))
    return [envs.transcript(row) for row in range(count)]


@pytest.mark.parametrize("name", SETTINGS)
def test_a_benchmark_setting_saved_to_a_file_is_the_same_task(tmp_path, name):
    Setting.load(name).save(tmp_path / "s.toml")
    assert (
        resolve_task("TV", setting=tmp_path / "s.toml").spec
        == resolve_task("TV", setting=name).spec
    )


def test_a_file_of_format_1_is_read_and_what_it_leaves_out_is_env3s():
    setting = Setting.load(FIXTURE)
    assert (setting.user.patience, setting.user.greet) == ((8, 8), (0.1, 0.2))
    assert (setting.channel.error_rate, setting.channel.errors_by_act["bye"].lost) == (0.3, 1)
    assert setting.user.volunteer == SETTINGS["env3"].user.volunteer


def test_a_task_is_known_by_its_settings_content_and_keeps_it(tmp_path):
    setting, path = Setting(user={"patience": 8}), tmp_path / "s.toml"
    setting.save(path)
    task = resolve_task("TV", setting=str(path))
    path.write_text("[user]\npatience = 9")
    assert pickle.loads(pickle.dumps(task)).spec == resolve_task("TV", setting=setting).spec
    assert resolve_task("TV", setting=path).spec != task.spec


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format = 2", "upgrade"),
        ("", "sets nothing"),
        ("[user]\npatience = 0", "user.patience: give a number from 1 to 25"),
        ("[user]\ngreet = [0.5, 0.2]", "user.greet"),
        ("[user]\npatiense = 3", "patiense"),
        ("[channel]\nerror_rate = 30", "error_rate"),
        ("[channel]\nerror_rate = nan", "error_rate"),
        ("[channel]\ntrue_ranks = [0, 0, 0, 0, 0]", "above 0"),
        ("[channel.errors_by_act.shout]\nlost = 1", "not 'shout'"),
        ("error_rate: 0.3", "not valid TOML"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(mogp.InputError, match=cause):
        Setting.load(tmp_path / "s.toml")


@pytest.mark.parametrize("patience", [1, 7])
def test_a_user_leaves_at_the_repeat_that_uses_up_its_patience(patience):
    turns = {len(each.turns) for each in transcripts(20, "request_area", patience=patience)}
    assert turns == {patience + 2}


def test_goals_have_the_sizes_asked_for():
    goals = [each.goal.split("; ")[0] for each in transcripts(constraints=1.75, matches=[1, 999])]
    assert np.mean([goal.count("=") for goal in goals]) == pytest.approx(1.75, abs=0.08)


def test_a_user_with_a_second_choice_hears_of_no_match_and_still_succeeds():
    dialogues = transcripts(second_choice=1, alternative=0, change=0)
    assert np.mean(["name=none" in str(each) for each in dialogues]) > 0.95
    assert np.mean([each.success for each in dialogues]) > 0.95


def test_silence_costs_turns_but_not_success():
    plain, quiet = (transcripts(silent=silent, patience=25) for silent in (0, 0.3))
    said = [turn.user for each in quiet for turn in each.turns[:-1]]
    assert said.count("null()") / len(said) == pytest.approx(0.3, abs=0.04)
    assert sum(each.success for each in quiet) > sum(each.success for each in plain) - 10


def test_each_act_can_have_errors_of_its_own():
    only = {"kind": 0, "slot": 0, "value": 0, "relative_rate": 2}
    by_act = {"bye": only | {"dropped": 1}, "request": only | {"lost": 1}}
    channel = {"error_rate": 0.5, "errors": {"relative_rate": 0}, "errors_by_act": by_act}
    dialogues = transcripts(50, channel=channel, thank_on_leaving=1, state_type=0)
    turns = [turn for each in dialogues for turn in each.turns]
    wrong = {(t.user.split("(")[0], t.heard[0][0]) for t in turns if t.user != t.heard[0][0]}
    assert wrong == {("bye", "bye()"), ("request", "null()")}
    assert not any("type=" in each.turns[0].user for each in dialogues)


def test_a_user_who_insists_restates_a_wish_that_an_offer_leaves_out():
    def replies(insist):
        calm = {"volunteer": 0, "probe": 0, "alternative": 0, "change": 0, "greet": 0}
        dialogues = transcripts(50, "inform", insist=insist, **calm)
        return {each.turns[1].user.split("(")[0] for each in dialogues}

    assert replies(1) == {"inform"}
    assert "request" in replies(0)


def test_an_entity_that_does_not_fit_earns_nothing_even_from_a_user_who_overlooks_it():
    strict, lenient = (transcripts(actions="inform_byname", overlook=each) for each in (0, 1))
    assert [each.turns for each in strict] == [each.turns for each in lenient]
    assert [each.success for each in lenient] == [each.success for each in strict]
    assert np.mean([each.success for each in lenient]) < 0.75


@pytest.mark.parametrize("guess_name", [0, 1])
def test_after_no_more_a_user_settles_for_an_offer_or_guesses_a_name(guess_name):
    dialogues = transcripts(guess_name=guess_name, alternative=1, matches=1, add_name=0)
    asks = [turn.user for each in dialogues for turn in each.turns if "request(" in turn.user]
    assert any("name=" in ask for ask in asks) == guess_name
    assert guess_name or np.mean([each.success for each in dialogues]) > 0.95
