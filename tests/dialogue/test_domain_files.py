import dataclasses
import json
import os
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from mogp.core.errors import InputError
from mogp.dialogue.domain import MAX_ENTITIES, MISSING, Domain
from mogp.dialogue.domain_files import load_domain
from mogp.dialogue.domain_summary import summarise

FIXTURES = Path(__file__).parents[1] / "fixtures"
RULES = {
    "type": "shop",
    "informable": {"name": ["b", "a", "c"], "area": ["south", "north"]},
    "system_requestable": ["area"],
    "requestable": ["area", "name", "phone"],
}
TABLE = """
    CREATE TABLE Shops (id, name PRIMARY KEY, area, phone, unused);
    CREATE INDEX by_name ON Shops (name, area, phone);
    INSERT INTO Shops VALUES (1, 'b', 'North', 5550101, ''), (2, 'a', NULL, '', '');
"""


def from_csv(tmp_path, text, constraints=("area",), **options):
    (tmp_path / "shops.csv").write_text(text, "utf-8")
    return load_domain(tmp_path / "shops.csv", constraints=constraints, **options)


def write_pydial(folder, sql=TABLE, name="Shops", **changes):
    with closing(sqlite3.connect(folder / f"{name}-dbase.db")) as database:
        database.executescript(sql)
    (folder / f"{name}-rules.json").write_text(json.dumps(RULES | changes))
    return folder / f"{name}-rules.json"


def copy_fixture(folder, old="", new=""):
    for name in ("domain-1.csv", "domain-1.toml"):
        (folder / name).write_text((FIXTURES / name).read_text().replace(old, new))
    return folder / "domain-1.toml"


def test_format_1_opens():
    domain = load_domain(FIXTURES / "domain-1.toml")
    assert domain == Domain(
        name="Cafes",
        source="synthetic",
        entity="cafe",
        slots=("name", "area", "phone", "stars"),
        constraints=("area", "stars"),
        values={
            "name": ("fig, pear and plum", "the otter", "the wren"),
            "area": ("centre", "north"),
            "stars": ("3", "1", "2"),
        },
        rows=(
            ("the wren", "north", "555 0101", "1"),
            ("fig, pear and plum", "centre", MISSING, "3"),
            ("the otter", MISSING, "555 0103", "3"),
        ),
    )
    assert domain.digest == "a7fbb2486e73c7ff"  # stored policies and runs hold digests


def test_the_digest_follows_the_content_and_not_the_name():
    domain = load_domain(FIXTURES / "domain-1.toml")
    assert dataclasses.replace(domain, name="x", source="file").digest == domain.digest
    assert dataclasses.replace(domain, rows=domain.rows[::-1]).digest != domain.digest
    assert dataclasses.replace(domain, constraints=("area",)).digest != domain.digest


def test_an_untidy_table_gives_the_same_domain(tmp_path):
    clean = "name,area,price_range\ncafé,north,low\ncafé,,high\n"
    untidy = "\ufeffOur shops\n\nPrice Range;Shop;AREA\nLow; CAFE\u0301;North \n;;\nhigh;Café;N/A\n"
    assert from_csv(tmp_path, clean, ["area", "price_range"]) == from_csv(
        tmp_path, untidy, ["Price range", "area"], name_column="shop"
    )


def test_columns_that_acts_reserve_are_renamed(tmp_path):
    domain = from_csv(tmp_path, "shop,type,name\na,none,jo\n", ["type"], name_column="shop")
    assert domain.slots == ("name", "name_", "type_")
    assert domain.values == {"name": ("a",), "type_": ("none",)}


@pytest.mark.parametrize(
    ("text", "constraints", "cause"),
    [
        ("name,area\na,x\n", None, "--constraints a,b,c; it has 'area'"),
        ("name,area\na,x\n", ["aera"], "no column 'aera'"),
        ("name,area\na,x\n", ["name"], "the name cannot be a constraint"),
        ("name,area\n", ["area"], "no entities"),
        ("name,area\na,\n", ["area"], "'area' is empty for every entity"),
        ("name,area\na,x\n\n,y\n", ["area"], "line 4: this entity has no name"),
        ("name,area\na,x\nNone,y\n", ["area"], "line 3: no entity may be called 'none'"),
        ("name,area\na,DontCare\n", ["area"], "line 2: 'area' cannot be 'dontcare'"),
        ("name,area\na," + "x" * 201, ["area"], "line 2: .* limit of 200 characters"),
        ("name,area" + "".join(f",c{n}" for n in range(63)), ["area"], "65 columns"),
        pytest.param(
            "name,area\n" + "a,x\n" * (MAX_ENTITIES + 1), ["area"], "100,000", id="too long"
        ),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(tmp_path, text, constraints, cause):
    with pytest.raises(InputError, match=cause):
        from_csv(tmp_path, text, constraints)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format = 1", "format = 2\nnew_key = 1", "has format 2.*upgrade"),
        ("format = 1", "format = ", "not valid TOML"),
        ("requests", "request", "request: Extra inputs"),
        ("[3, 1, 2]", "[1, 2]", "line 3: '3' is not in the list of values for 'stars'"),
        ("[3, 1, 2]", "[3, 1, 'dontcare']", "cannot be 'dontcare'"),
        ('"domain-1.csv"', '"gone.csv"', "no file at .*gone.csv"),
    ],
)
def test_a_bad_description_is_refused_with_the_cause(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        load_domain(copy_fixture(tmp_path, old, new))


def test_a_column_may_be_spelled_in_two_ways(tmp_path):
    domain = load_domain(copy_fixture(tmp_path, "stars = ", "St-ars = "))
    assert domain == load_domain(FIXTURES / "domain-1.toml")


def test_sources_are_told_apart():
    assert load_domain("camhotels").name == "CamHotels"
    with pytest.raises(InputError, match="one of CamRestaurants, CamHotels"):
        load_domain("Hotels")
    with pytest.raises(InputError, match="workbook"):
        load_domain("shops.xlsx")
    with pytest.raises(InputError, match="has its own"):
        load_domain("TV", constraints=["eco"])


def test_pydial_files_keep_their_order_and_are_left_untouched(tmp_path):
    folder = tmp_path / "odd ?mode=rw#%41"
    folder.mkdir()
    rules = write_pydial(folder)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    domain = load_domain(rules)
    assert (domain.name, domain.source, domain.entity) == ("Shops", "file", "shop")
    assert domain.values == {"name": ("b", "a", "c"), "area": ("south", "north")}
    assert domain.rows == (("b", "north", "5550101"), ("a", MISSING, MISSING))
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_the_database_is_opened_read_only(tmp_path, monkeypatch):
    rules, connect = write_pydial(tmp_path), sqlite3.connect

    def connect_and_write(*arguments, **options):
        with closing(connect(*arguments, **options)) as database:
            database.execute("DROP TABLE Shops")

    monkeypatch.setattr(sqlite3, "connect", connect_and_write)
    with pytest.raises(InputError, match="readonly"):
        load_domain(rules)


def test_names_stay_text_in_queries(tmp_path):
    sql = TABLE.replace("Shops", '"a""; drop"').replace("phone", '"b""; drop"')
    rules = write_pydial(tmp_path, sql, requestable=['b"; drop'])
    assert load_domain(rules).column("b_;_drop") == ["5550101", MISSING]


@pytest.mark.parametrize(
    ("sql", "changes", "cause"),
    [
        (TABLE, {"requestable": ["stars"]}, "no column 'stars'"),
        (TABLE.replace("North", "west"), {}, "does not fit Shops-rules.json: row 1: 'west'"),
        (TABLE, {"type": "\ud800"}, "surrogates not allowed"),
        (TABLE, {"informable": None}, "informable"),
        ("CREATE VIEW Shops AS SELECT 'a' name, 'north' area, 1 phone", {}, "no table called"),
        ("CREATE TABLE Shops (name, area, phone AS (name || area))", {}, "no column 'phone'"),
    ],
)
def test_a_database_that_does_not_fit_is_refused(tmp_path, sql, changes, cause):
    with pytest.raises(InputError, match=cause):
        load_domain(write_pydial(tmp_path, sql, **changes))


def test_a_damaged_or_missing_database_is_refused(tmp_path):
    rules, database = write_pydial(tmp_path), tmp_path / "Shops-dbase.db"
    database.write_text("name,area\n" * 50)
    with pytest.raises(InputError, match="no SQLite database"):
        load_domain(rules)
    database.unlink()
    with pytest.raises(InputError, match="needs its database"):
        load_domain(rules)
    assert not database.exists()


def test_all_of_pydials_domains_load_as_they_are(data_dir):
    sizes = {}
    for path in (data_dir / "pydial-domains").glob("*-rules.json"):
        domain, rules = load_domain(path), json.loads(path.read_text())
        assert {slot: list(values) for slot, values in domain.values.items()} == rules["informable"]
        assert sorted(domain.slots) == sorted(rules["requestable"])
        assert list(domain.constraints) == sorted(rules["system_requestable"])
        sizes[domain.name] = len(domain.rows)
    assert len(sizes) == 10
    assert (sizes["CamRestaurants"], sizes["SFRestaurants"], sizes["Laptops11"]) == (110, 271, 123)


PIECES = [
    *(bytes([byte]) for byte in b"\0\xff\n\r\t\"',;|=[]{}.-_ 0"),
    *(b"\\u0000", b"\\ud800", b"none", b"dontcare", b"name", b"type", b"null", b"true", b'""'),
    *(b"[]", b"1e999", b"9" * 5000, b"[" * 2000, "İ\u0301".encode()),
]


def mutate(content, rng, keep_length):
    places = np.flatnonzero(np.frombuffer(content, np.uint8))  # a database is mostly zeros
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        at = rng.choice(places)
        start = rng.randrange(len(content) + 1)
        piece = rng.choice([rng.choice(PIECES), rng.randbytes(1), b"", content[start : start + 9]])
        content[at : at + (len(piece) if keep_length else rng.choice([0, 0, 1, 4]))] = piece
    return content


@pytest.mark.parametrize("target", ["domain-1.csv", "domain-1.toml", "rules.json", "dbase.db"])
def test_a_mutated_file_loads_or_is_refused(tmp_path, target):
    """MOGP_FUZZ sets the number of rounds, for a longer run."""
    source = copy_fixture(tmp_path) if target.startswith("domain") else write_pydial(tmp_path)
    (path,) = tmp_path.glob(f"*{target}")
    original, rng = path.read_bytes(), random.Random(0)
    outcomes = set()
    for _ in range(int(os.environ.get("MOGP_FUZZ", 400))):
        path.write_bytes(mutate(original, rng, keep_length=target == "dbase.db"))
        try:
            summarise(load_domain(source)).model_dump_json()
            outcomes.add("loaded")
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"loaded", "refused"}
