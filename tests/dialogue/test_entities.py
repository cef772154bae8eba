"""A JSON list and a SQLite table of entities work as a CSV file does."""

import json
import sqlite3
from contextlib import closing

import pytest

import mogp
from mogp.dialogue.domain_files import load_domain

CSV = 'name,area,stars,price single,at\nWren,North,4,12.50,"1, 2"\nFig,south,,,\n'
LIST = """[{"Name": "Wren", "area": "North", "stars": 4.0, "price": {"single": 12.50},
"at": [1, 2]},
{"name": "Fig", "Area": "south", "stars": null}]"""
SQL = """CREATE TABLE visits (day TEXT);
CREATE TABLE inns (Name TEXT, area TEXT, stars INT, "Price single" TEXT, at TEXT, photo BLOB);
INSERT INTO inns VALUES ('Wren', 'North', 4, '12.50', '1, 2', x'ff'),
('Fig', 'south', NULL, '', '', x'ff');
"""


def written(path, text):
    if path.suffix in (".db", ".sqlite"):
        with closing(sqlite3.connect(path)) as database:
            database.executescript(text)
    else:
        path.write_text(text)
    return path


@pytest.mark.parametrize(("name", "text"), [("a.json", LIST), ("a.db", SQL), ("a.sqlite", SQL)])
def test_each_form_gives_the_same_domain_and_description(tmp_path, name, text):
    expected = load_domain(written(tmp_path / "a.csv", CSV), constraints=["area", "stars"])
    path = written(tmp_path / name, text)
    assert load_domain(path, constraints=["Area", "stars"]) == expected
    (description,) = mogp.init_domain(path, constraints=["area", "stars"])
    assert f'entities = "{name}"' in description.read_text()
    assert load_domain(description) == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '{"name": "Wren"}', "must be a list of entities"),
        ("a.json", "[]", "no column 'name' or 'area'; it has none"),
        ("a.json", '[{"name": "a", "area": "b"}, 3]', "entity 2: '3' is no object"),
        ("a.json", '[{"name": "a", "area": "b"}, {"area": "b"}]', "entity 2: .* has no name"),
        ("a.json", '[{"name": "a", "Name": "b"}]', "two fields are called 'Name'"),
        ("a.json", json.dumps([dict.fromkeys(map(str, range(65)), 1)]), "limit of 64"),
        (
            "a.db",
            SQL + "CREATE TABLE pubs (name, area);",
            "its tables are 'visits', 'inns', 'pubs'",
        ),
        ("a.db", "CREATE TABLE a (name, town);", "table 'a' has no column 'area'"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named(tmp_path, name, text, message):
    with pytest.raises(mogp.InputError, match=message):
        load_domain(written(tmp_path / name, text), constraints=["area"])


def test_a_copy_holds_no_control_code_and_still_loads(tmp_path):
    written(tmp_path / "a.csv", CSV.replace("North", "No\x1brth"))
    (description,) = mogp.init_domain(tmp_path / "a.csv", constraints=["area"])
    table, copy = mogp.init_domain(description, out=tmp_path / "b.toml")
    assert "\x1b" not in table.read_text()
    assert load_domain(copy).values["area"] == ("no\\x1brth", "south")


def test_the_multiwoz_databases(data_dir):
    folder = data_dir / "corpora" / "multiwoz"
    hotels = load_domain(folder / "hotel_db.json", constraints=["area", "type", "stars"])
    assert (len(hotels.rows), hotels.column("price_single")[0]) == (33, "50")
    trains = load_domain(folder / "train_db.json", constraints=["day"], name_column="trainID")
    assert len(trains.rows) == 2828 > len(trains.values["name"])
