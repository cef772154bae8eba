"""The table of runs, as people keep it."""

import gzip

import pytest

from mogp import InputError, Tuner, tune
from mogp.commands.tune.config import SearchConfig
from mogp.commands.tune.options import SearchOptions
from mogp.commands.tune.table import read_runs
from tests.commands.tune.toys import ASKED, drive, runner

HEADER = "weight_speed,weight_effort,seed,speed,energy\n"


def read(tmp_path, text):
    (path := tmp_path / "runs.csv").write_text(text, "utf-8")
    return read_runs(path, SearchConfig(SearchOptions(**ASKED)))


def line(trial):
    cells = [*trial.weights.values(), trial.seed, *runner(trial.weights, trial.seed).values()]
    return ",".join(map(str, cells)) + "\n"


def test_a_table_leads_to_the_answer_that_ask_and_tell_gives(tmp_path):
    (path := tmp_path / "runs.csv").write_text(HEADER)
    rounds = []
    while (result := tune(table=path, **ASKED, trials=6, jobs=3)).suggestions:
        rounds.append([trial.stage for trial in result.suggestions])
        assert str(result).startswith("Run 3 more trainings")
        path.write_text(path.read_text() + "".join(map(line, result.suggestions)))
    assert rounds == [["search"] * 3, ["search"] * 3, ["confirm"] * 3]
    told = drive(Tuner(**ASKED, trials=6), runner, jobs=3).choice
    assert (result.choice.rewards, result.choice.checks) == (told.rewards, told.checks)
    # Rows that confirmed one answer say nothing for another.
    other = tune(table=path, **ASKED | {"require": "energy<=9"}, trials=6)
    assert other.choice.confirmation is None
    assert [trial.stage for trial in other.suggestions] == ["confirm"] * 3


def test_earlier_runs_start_a_function(tmp_path):
    rows = [
        f"2,{2 * w},{n},{0.5 / w},{0.25 / w**2}\n" for n, w in enumerate((0.1, 0.2, 0.3, 0.5), 1)
    ]
    (path := tmp_path / "runs.csv").write_text(HEADER + "".join(rows))
    result = tune(runner, table=path, **ASKED, trials=1, confirm=0)
    assert [trial.stage for trial in result.trials] == ["earlier"] * 4 + ["search"]
    assert result.trials[-1].seed == 5
    assert result.choice.rewards["effort"] == pytest.approx(0.27, abs=0.03)


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "1,0.05,7,1234.5,0.25\n",
        "\ufeffMy runs\n\nRun;W speed;Effort weight;Seed;Speed;Energy;Notes\r\n"
        "3;1;0,05;7,0;1.234,5;25 %;ok\r\n",
        'weight_effort\tseed\tspeed\tenergy\tdate\n5E-02\t7\t"1,234.5"\t.25\t2026-01-02\n',
    ],
)
def test_spellings_give_the_same_run(tmp_path, text):
    (trial,), _ = read(tmp_path, text)
    assert (trial.weights, trial.seed) == ({"speed": 1, "effort": 0.05}, 7)
    assert trial.outcomes == {"speed": 1234.5, "energy": 0.25}


def test_waiting_failed_and_repeated_rows(tmp_path):
    rows = "1,0.1,1,5,25\n1,0.2,2,,\n1,0.3,3,Failed,\n1,0.4,4,NaN,1\n1,0.1,1,5,25\n"
    trials, notes = read(tmp_path, HEADER + rows)
    assert [trial.pending for trial in trials] == [False, True, False, False]
    assert [bool(trial.failure) for trial in trials] == [False, False, True, True]
    assert notes == [
        "Some lines are left out, since they repeat the weights and seed of another: 6."
    ]
    assert str(tune(table=tmp_path / "runs.csv", **ASKED, trials=4)).startswith("Waiting for")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("weight_speed,speed,energy\n1,2,3\n", "no column weight_effort"),
        ("weight_effort,speed\n1,2\n", "no column 'energy'"),
        ("speed,effort,speed,energy\n1,1,2,3\n", "as in weight_speed"),
        ("speed,effort,energy\n1,1,3\n1,2,4\n", "could be either"),
        (HEADER + "1,0.1,1,fast,2\n", "line 2: speed is 'fast', which is no number"),
        (HEADER + "1,,1,1,2\n", "line 2: weight_effort is ''"),
        (HEADER + "1,-0.1,1,1,2\n", "keeps its sign"),
        (HEADER + "1,0.1,x,1,2\n", "no whole number"),
        (HEADER + '1,1,1,"1,234",2\n', "thousands or decimals"),
        (HEADER + "1,0.1,1,1,2\n" * 501, "limit of 500"),
    ],
)
def test_a_faulty_table_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


OPTUNA = """,number,values_0,datetime_start,duration,params_effort,params_lr,\
user_attrs_energy,value_speed,state
0,0,5,2026-01-02 10:00:00,0 days 00:01:00,0.1,0.003,25,5,COMPLETE
1,1,1,2026-01-02 10:01:00,0 days 00:00:10,0.2,0.003,1,1,PRUNED
2,2,,2026-01-02 10:02:00,0 days 00:00:01,0.3,0.003,,,FAIL
3,3,,2026-01-02 10:03:00,,0.4,0.003,0.5,0.7,RUNNING
4,4,,,,,,,,WAITING
"""
WANDB = """"Name","State","Created","Runtime","reward.weights.effort",\
"_step","eval/energy","eval/speed"
"d-4","running","2026-01-02T10:03:00.000Z","5","0.4","10","0.5","0.7"
"c-3","crashed","2026-01-02T10:02:00.000Z","9","0.3","20","1","1"
"b-2","killed","2026-01-02T10:01:00.000Z","9","0.2","20","1","1"
"a-1","finished","2026-01-02T10:00:00.000Z","60","0.1","100","25","5"
"Total","","2026-01-02T09:00:00.000Z","83","1","150","27.5","7.7"
"""


@pytest.mark.parametrize("text", [OPTUNA, WANDB], ids=["optuna", "wandb"])
def test_only_the_finished_rows_of_a_trackers_export_count(tmp_path, text):
    (finished, failed, running), notes = read(tmp_path, text)
    assert [trial.weights["effort"] for trial in (finished, failed, running)] == [0.1, 0.3, 0.4]
    finished.outcomes.pop("values_0", None)
    assert finished.outcomes == {"speed": 5, "energy": 25}
    assert failed.failure
    assert running.pending
    assert any("stopped early: " in note for note in notes)


def test_a_status_that_says_nothing_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 2: the status 'odd' does not say"):
        read(tmp_path, "weight_effort,status,speed,energy\n1,odd,2,3\n")


def test_a_table_may_be_compressed_and_in_another_encoding(tmp_path):
    (path := tmp_path / "runs.csv.gz").write_bytes(
        gzip.compress("w_effort,énergie\n1,2\n".encode("cp1252"))
    )
    config = SearchConfig(SearchOptions(start=ASKED["start"], encoding="cp1252"))
    assert read_runs(path, config).trials[0].outcomes == {"énergie": 2}
