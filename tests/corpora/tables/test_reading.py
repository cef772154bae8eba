"""Tables as people keep them."""

import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest

from mogp import InputError
from mogp.corpora.tables import frames
from mogp.corpora.tables.roles import Roles
from mogp.corpora.tables.table import read_log

ROWS = 40
COLUMNS = {
    "plan": ["basic", "basic", "family", None] * 10,
    "spend": [None if at == 7 else 1000.5 + at for at in range(ROWS)],
    "offer": ["none", "Gift card"] * 20,
    "p": [0.25, 0.75] * 20,
    "stayed": [1, 0, 0, 1, 1] * 8,
    "cost": [0, 2.5] * 20,
}
ROLES = {"action": "offer", "objectives": ["stayed", "cost"], "costs": ["cost"], "propensity": "p"}


def read(table, **changes):
    return read_log(table, Roles(**ROLES | changes))


def changed(column, row, value):
    return COLUMNS | {column: [value if at == row else x for at, x in enumerate(COLUMNS[column])]}


def csv(folder, text):
    (folder / "log.csv").write_text(text, encoding="utf-8", newline="")
    return folder / "log.csv"


def text_of(columns=COLUMNS, **options):
    return pd.DataFrame(columns).to_csv(**{"index": False, "lineterminator": "\n"} | options)


def parquet(folder):
    pl.DataFrame(COLUMNS, strict=False).write_parquet(folder / "log[1].parquet")
    return folder / "log[1].parquet"


def parquet_folder(folder):
    for at in (0, 1):
        part = pl.DataFrame(COLUMNS, strict=False)[20 * at : 20 * (at + 1)]
        part.write_parquet(folder / "log" / f"part-{at}.parquet", mkdir=True)
    (folder / "log" / "_SUCCESS").touch()
    return folder / "log"


def workbook(folder):
    pytest.importorskip("fastexcel")
    pytest.importorskip("xlsxwriter")
    pl.DataFrame(COLUMNS, strict=False).write_excel(folder / "log.xlsx", position="A3")
    return folder / "log.xlsx"


def zipped(folder):
    (folder / "log.csv.gz").write_bytes(gzip.compress(text_of().encode()))
    return folder / "log.csv.gz"


FORMS = {
    "dict": lambda _: COLUMNS,
    "pandas": lambda _: pd.DataFrame(COLUMNS),
    "pandas, nullable": lambda _: pd.DataFrame(COLUMNS).convert_dtypes(),
    "pandas, categorical": lambda _: pd.DataFrame(COLUMNS).astype({"plan": "category"}),
    "pandas, indexed": lambda _: pd.DataFrame(COLUMNS).set_index("offer"),
    "polars": lambda _: pl.DataFrame(COLUMNS, strict=False),
    "parquet": parquet,
    "a folder of Parquet files": parquet_folder,
    "workbook": workbook,
    "gzip": zipped,
    "csv": lambda f: csv(f, text_of()),
    "old Mac": lambda f: csv(f, text_of(lineterminator="\r")),
    "with an index": lambda f: csv(f, text_of(index=True)),
    "tabs and NA": lambda f: csv(f, text_of(sep="\t", na_rep="NA")),
    "European": lambda f: csv(f, "\ufeff" + text_of(sep=";", decimal=",", lineterminator="\r\n")),
    "titled": lambda f: csv(f, "Offers, March\n\n" + text_of().replace("\nfam", "\n\n,,,,,\nfam")),
    "headings": lambda f: csv(f, text_of().replace("offer,p,stayed", " Offer ,P,STAYED")),
    "formatted": lambda f: csv(
        f,
        text_of(
            COLUMNS
            | {"spend": [x and f"${x:,.2f}" for x in COLUMNS["spend"]], "p": ["25%", "75%"] * 20}
            | {"stayed": [("No", "Yes")[x] for x in COLUMNS["stayed"]]}
            | {"plan": ["basic", "basic", "family", None] * 9 + ["BASIC", " Basic", "Family", ""]}
        ),
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_log(form, tmp_path):
    log = read(FORMS[form](tmp_path)).log
    plan, spend = log.schema.state
    assert (plan.name, spend.name, spend.categories) == ("plan", "spend", None)
    assert [plan.categories[int(code)] for code in log.states[:3, 0]] == COLUMNS["plan"][:3]
    assert len(plan.categories) == 3
    np.testing.assert_array_equal(log.states[:, 1], np.array(COLUMNS["spend"], float))
    assert [log.schema.actions[at] for at in log.actions] == COLUMNS["offer"]
    assert log.rewards.T.tolist() == [COLUMNS["stayed"], [0, -2.5] * 20]
    assert log.propensities.tolist() == COLUMNS["p"]


@pytest.mark.parametrize(
    ("columns", "roles", "message"),
    [
        (COLUMNS, {"action": "ofer"}, "no column 'ofer'; the nearest is 'offer'"),
        (COLUMNS, {"costs": ["spend"]}, "the cost 'spend' is no objective"),
        (COLUMNS, {"state": ["plan", "stayed"]}, "stayed is named twice"),
        (COLUMNS, {"user": "offer"}, "has 2 users"),
        (COLUMNS, {"step": "spend"}, "needs --episode"),
        (changed("p", 3, 0), {}, r"row 5: p is '0.0', but a propensity lies in \(0, 1\]"),
        (changed("p", 3, 1.2), {}, "row 5: p is '1.2'"),
        (changed("p", 3, None), {}, "row 5: p is empty"),
        (changed("cost", 9, "free"), {}, "row 11: cost is 'free', which is not a number"),
        (changed("cost", 9, np.inf), {}, "row 11: cost is 'inf'"),
        (changed("spend", 9, "12o"), {}, "row 11: spend is '12o', among numbers"),
        (COLUMNS | {"cost": ["1,250"] * ROWS, "p": 1, "spend": 1}, {}, "thousands or decimals"),
        (COLUMNS | {"offer": ["none"] * ROWS}, {}, "offer is always 'none'"),
        ({name: [] for name in COLUMNS}, {}, "has no rows"),
        (
            COLUMNS | {"who": np.arange(ROWS) // 2, "day": [0, 1] * 19 + [4, 4]},
            {"episode": "who", "step": "day"},
            "row 41: day is '4', which repeats row 40 of who '19'",
        ),
        (
            changed("stayed", 5, None) | {"who": np.arange(ROWS) // 2},
            {"episode": "who"},
            "row 7: stayed is empty",
        ),
    ],
)
def test_a_refusal_names_its_cause(columns, roles, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(csv(tmp_path, text_of(columns)), **roles)


def test_a_row_is_numbered_as_a_spreadsheet_shows_it(tmp_path):
    text = "Title\n\n" + text_of(changed("p", 3, 7)).replace("\nfam", "\n\nfam", 1)
    with pytest.raises(InputError, match="row 8: p is"):
        read(csv(tmp_path, text))
    with pytest.raises(InputError, match="row 42 sums up the others"):
        read(csv(tmp_path, text_of() + "Total,,,,24,50\n"))
    with pytest.raises(InputError, match="row 3: '5' is under no heading"):
        read(csv(tmp_path, text_of().replace(",2.5\n", ",2,5\n", 1)))


def test_the_other_columns_say_what_a_mark_means(tmp_path):
    def spend(cell, columns=COLUMNS, **options):
        return read(csv(tmp_path, text_of(columns | {"spend": cell}, **options))).log.states[0, 1]

    assert [spend("1,410"), spend("1.410"), spend("1.410", sep=";")] == [1410, 1.41, 1.41]
    assert [spend(cell, sep=";", decimal=",") for cell in ("1,410", "1.410")] == [1.41, 1410]
    with pytest.raises(InputError, match=r"row 2: spend is '1\.410', where the mark may be"):
        spend("1.410", COLUMNS | {"p": 1, "cost": 2}, sep=";")


def test_limits(monkeypatch, tmp_path):
    many = {name: each * 30 for name, each in COLUMNS.items()}
    with pytest.raises(
        InputError, match=r"note has 1,050 categories; the limit is 1,000.*--ignore"
    ):
        read(many | {"note": [f"see {at % 1050} above" for at in range(1200)]})
    with pytest.raises(InputError, match="offer has 1,200 actions; the limit is 64: --bins 5"):
        read(many | {"offer": np.arange(1200) / 7})
    with pytest.raises(InputError, match="the state has 203 columns; the limit is 200"):
        read(COLUMNS | {f"x{at}": np.zeros(ROWS) for at in range(201)})
    monkeypatch.setattr(frames, "MAX_ROWS", 39)
    for table in (COLUMNS, csv(tmp_path, text_of()), parquet(tmp_path)):
        with pytest.raises(InputError, match="has 40 rows; the limit is 39"):
            read(table)


def test_a_single_decision_without_an_outcome_is_left_out_and_counted():
    found = read(changed("stayed", 2, None) | {"offer": changed("offer", 4, "")["offer"]})
    assert len(found.log.actions) == 38
    assert found.notes[0].startswith("1 of 40 rows have no offer")
    assert found.notes[1].startswith("1 of 39 rows have no stayed")
    assert not found.doubts


def test_gaps_that_may_depend_on_the_action_are_asked_about():
    many = {name: each * 10 for name, each in COLUMNS.items()}
    by_action = many | {"stayed": [1, None, 0, 1] * 100}
    with pytest.raises(InputError, match=r"stayed is empty in 0% to 50% .* --fill stayed=0"):
        read(by_action)
    assert read(by_action, fill={"Stayed": 0}).log.rewards[:, 0].tolist() == [1, 0, 0, 1] * 100
    assert "not be comparable" in read(by_action, fill="stayed=drop").doubts[0].detail
    evenly = many | {"stayed": [None, None, 0, 1] * 100}
    assert "--fill" in read(evenly).doubts[0].advice
    assert not read(evenly, fill="stayed=drop").doubts
    no_offer = read(COLUMNS | {"offer": [None, "card"] * 20}, fill="offer=none").log
    assert (no_offer.schema.actions, len(no_offer.actions)) == (("card", "none"), ROWS)


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["2", "10"], (2, 10)),
        (["0.5", "1"], (0.5, 1.0)),
        (["007", "010"], ("007", "010")),
        ([True, False], (False, True)),
        (["Yes", "No"], ("No", "Yes")),
        (["3.10", "3.1"], ("3.1", "3.10")),
        (["3.10", "3.9"], ("3.10", "3.9")),
        ([10**18 + 1, 10**18], (10**18, 10**18 + 1)),
        (["NA", "EU"], ("EU", "NA")),
    ],
)
def test_actions_keep_the_tables_spelling(cells, labels):
    assert repr(read(COLUMNS | {"offer": cells * 20}).log.schema.actions) == repr(labels)


def test_bins_are_named_by_their_ranges():
    table = COLUMNS | {"offer": [0, 0, 0.20368, 0.4, 0.5, 1, 2, 9] * 5}
    log = read(table, propensity=None, bins=(0, 0.5)).log
    assert log.schema.actions == ("0", "0.204 to 0.5", "1 to 9")
    assert log.actions[:8].tolist() == [0, 0, 1, 1, 1, 2, 2, 2]
    assert np.bincount(read(table, propensity=None, bins=4).log.actions).tolist() == [10] * 4


def episodes(lengths, **columns):
    rng, rows = np.random.default_rng(0), sum(lengths)
    table = {
        "who": np.repeat(np.arange(len(lengths)), lengths),
        "day": np.concatenate([np.arange(length) for length in lengths]),
        "offer": rng.integers(2, size=rows),
        **{name: rng.normal(size=rows) for name in ("x", "stayed", "cost")},
    }
    return pl.DataFrame(table).with_columns(**columns)


LAST = pl.col("day") == pl.col("day").max().over("who")
EPISODIC = {"episode": "who", "step": "day", "propensity": None}


@pytest.mark.parametrize(
    ("table", "cut"),
    [
        (episodes([9] * 30), 30),
        (episodes([2, 3, 5, 9, 9] * 6), 12),
        (episodes([*range(1, 31)]), 0),
        (episodes([9] * 30, stayed=LAST * 10), 0),  # it pays out at the end
        (episodes([9] * 30, stage="day"), 0),
        (episodes([9] * 30, terminated=LAST & (pl.col("who") < 4)), 26),
        (episodes([*range(1, 31)], Truncated=LAST & (pl.col("who") < 4)), 4),
    ],
)
def test_cut_offs_are_told_from_ends(table, cut):
    found = read(table, **EPISODIC)
    assert found.log.cut_off.sum() == cut
    assert found.notes[0].startswith(f"{cut} of 30 episodes count as cut off")
    assert {column.name for column in found.log.schema.state} <= {"x", "stage"}


def test_steps_put_shuffled_rows_in_order():
    table = episodes([3, 12] * 10, x="day").sample(fraction=1, shuffle=True, seed=0)
    dated = table.with_columns(day=pl.date(2025, 3, pl.col("day") + 1))
    for each in (table, dated):
        log = read(each, **EPISODIC).log
        assert log.states[:, 0].tolist() == [day for n in log.lengths for day in range(n)]


def test_steps_keep_their_order_when_the_clocks_go_back():
    moments = pd.date_range("2025-10-26 00:00", periods=4, freq="30min", tz="UTC")
    local = moments.tz_convert("Europe/Berlin")  # 02:00, 02:30, 02:00, 02:30
    table = episodes([4] * 20, x="day").to_dict(as_series=False)
    for times in (local, local.astype(str)):
        shuffled = pd.DataFrame(table | {"day": list(times) * 20}).sample(frac=1, random_state=0)
        assert read(shuffled, **EPISODIC).log.states[:, 0].tolist() == [0, 1, 2, 3] * 20


def test_episodes_may_be_marked_only_at_their_ends():
    table = episodes(
        [1, 2, 3] * 10, terminals=LAST & (pl.col("who") > 3), timeouts=LAST & (pl.col("who") < 4)
    )
    log = read(table.drop("who", "day"), propensity=None).log
    assert (log.lengths.tolist(), log.cut_off.sum()) == ([1, 2, 3] * 10, 4)
    lone = episodes([1, 2, 3] * 10, done=LAST).drop("who", "day")
    with pytest.raises(InputError, match="done may mark where episodes end"):
        read(lone, propensity=None)
    assert read(lone, propensity=None, episode="done").log.lengths.tolist() == [1, 2, 3] * 10
    assert not read(lone, propensity=None, ignore="done").log.sequential


DAYS = np.datetime64("2025-03-01") + np.arange(ROWS)


@pytest.mark.parametrize(
    "cells",
    [
        DAYS.astype(str),
        DAYS.astype(int),
        pd.Series(DAYS.astype("datetime64[s]")),
        [f"{day.item():%d/%m/%Y}" for day in DAYS],
        [f"{day.item():%m/%d/%y} 12:00 AM" for day in DAYS],
    ],
)
def test_a_date_is_a_number_of_days_and_orders_the_rows(cells):
    log = read(COLUMNS | {"date": cells}).log
    assert log.states[:, -1].tolist() == log.times.tolist() == DAYS.astype(int).tolist()


def test_dates_that_can_be_read_in_two_ways_are_refused():
    with pytest.raises(InputError, match="row 2: date is '01/02/2025', where the day or the month"):
        read(COLUMNS | {"date": ["01/01/2025", "01/02/2025"] * 20})


def test_an_encoding_is_given_and_never_guessed(tmp_path):
    (path := tmp_path / "log.csv").write_bytes(text_of().replace("basic", "café").encode("cp1252"))
    assert read(path, encoding="cp1252").log.schema.state[0].categories[0] == "café"
    for encoding, message in ((None, "give --encoding"), ("ascii", "not ascii"), ("x", "no enc")):
        with pytest.raises(InputError, match=message):
            read(path, encoding=encoding)


def test_an_inch_mark_is_text_and_ditto_marks_lose_no_rows(tmp_path):
    text = text_of(sep="\t")
    log = read(csv(tmp_path, text.replace("family", '15" laptop'))).log
    assert (len(log.actions), log.schema.state[0].categories[-1]) == (ROWS, '15" laptop')
    with pytest.raises(InputError, match=r"line 4: .* join 5 whole rows"):
        read(csv(tmp_path, text.replace("family", '"')))


def test_identifiers_leave_the_state_and_repeated_ones_are_users():
    rng = np.random.default_rng(0)
    who, offer = rng.integers(50, size=1000), rng.integers(2, size=1000)
    table = {"age": rng.integers(18, 70, 1000), "offer": offer, "p": [0.5] * 1000, "cost": offer}
    table["stayed"] = table["age"] / 10 + (table["age"] > 40) + rng.normal(size=1000)
    assert read(table).roles.user is None
    for name, cells in (("CustomerID", who), ("ref", [f"C{each:04}" for each in who])):
        found = read(table | {name: cells, "n": np.arange(1000)})
        assert (found.roles.user, found.log.users.max()) == (name, 49)
        assert [column.name for column in found.log.schema.state] == ["age"]
        assert read(table | {name: cells}, state=["age"]).roles.user == name
        assert read(table | {name: cells}, categories=[name]).roles.user is None
    with pytest.raises(InputError, match=r"has 12 users.* name user_id in --categories"):
        read(table | {"user_id": who % 12})
    words = rng.poisson(100, 1000)  # a quantity, though each value has an outcome of its own
    by_words = rng.normal(size=200)[words] + rng.normal(size=1000)
    assert read(table | {"words": words, "stayed": by_words}).roles.user is None
    # Only its outcomes show that this measurement marks a customer.
    table |= {
        "score": rng.random(50)[who],
        "stayed": rng.normal(size=50)[who] + rng.normal(size=1000),
    }
    found = read(table)
    assert (found.roles.user, found.log.schema.state[-1].name) == ("score", "score")


def test_a_row_without_a_user_is_a_user_of_its_own():
    table = COLUMNS | {"village": [None, None, *(at // 2 for at in range(38))]}
    assert read(table, user="village").log.users.max() + 1 == 21


def test_a_skipped_step_is_noted():
    table = episodes([6] * 20).filter((pl.col("who") != 1) | (pl.col("day") != 2))
    assert (
        "skips a number before 1 row (the first is row 9)"
        in read(table, **EPISODIC).doubts[0].detail
    )
    assert not read(table.with_columns(pl.col("day") * 7), **EPISODIC).doubts


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_minari_data_set(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    from gymnasium.spaces import Box, Discrete
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    buffers = [
        EpisodeBuffer(
            id=at,
            observations=np.arange(6, dtype=np.float32).reshape(3, 2) + at % 2,
            actions=np.array([0, 1]),
            rewards=[1.0, 2.0],
            terminations=[False, at > 4],
            truncations=[False, at <= 4],
            infos={"cost": np.array([0.0, 3, 4])},
        )
        for at in range(20)
    ]
    spaces = {"observation_space": Box(0, 9, (2,)), "action_space": Discrete(2)}
    data = minari.create_dataset_from_buffers("toy/walk-v0", buffers, **spaces)
    roles = Roles(action="action", objectives=["reward", "info_cost"], costs=["info_cost"])
    for source in (data, "minari:toy/walk-v0", tmp_path / "toy" / "walk-v0"):
        log = read_log(source, roles).log
        assert log.states[:2].tolist() == [[0, 1], [2, 3]]
        assert log.rewards[:2].tolist() == [[1, -3], [2, -4]]
        assert (log.lengths.tolist(), log.cut_off.sum()) == ([2] * 20, 5)
    earlier = Roles(action="action", objectives=["reward"], state=["info_cost"])
    assert read_log(data, earlier).log.states[:2, 0].tolist() == [0, 3]
    with pytest.raises(InputError, match="cannot read minari:toy/run-v0"):
        read_log("minari:toy/run-v0", roles)
