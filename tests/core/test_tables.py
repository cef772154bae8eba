import csv
import gzip
import io
import random

import pytest

from mogp.core import rows
from mogp.core.errors import InputError
from mogp.core.tables import (
    csv_text,
    decimal_mark,
    fold,
    is_blank,
    match_headings,
    parse_number,
    read_table,
)

CLEAN = 'name,price_range,note\nCafé Ost,Cheap,"a, b"\n小店,dear,\n'
CELLS = [
    {"name": "Café Ost", "price_range": "Cheap", "note": "a, b"},
    {"name": "小店", "price_range": "dear", "note": ""},
]


def read(tmp_path, content, required=("name",), **limits):
    path = tmp_path / "table.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, required, **limits)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\nname;price_range;note\nCafé Ost;Cheap;a, b\n小店;dear;\n",
        "name\tprice_range\tnote\nCafé Ost\tCheap\ta, b\n小店\tdear\n",
        "name|price_range|note\nCafé Ost|Cheap|a, b\n小店|dear|",
        ' NAME , Price Range ,Note\n Café Ost , Cheap , "a, b" \n小店\xa0,dear, \n',
        "Shops, by area; 2024\nname\n,,\n\n" + CLEAN + ",,\n\n",
        ',name,price_range,note,\n0,Café Ost,Cheap,"a, b",\n1,小店,dear,,\n',
        CLEAN.replace("小店", "name,price_range,note\n小店"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    table = read(tmp_path, text)
    assert table.columns == ("name", "price_range", "note")
    assert [row.cells for row in table.rows] == CELLS


def test_rows_know_their_lines(tmp_path):
    table = read(tmp_path, 'Title\n\nname,note\na,"two\nlines"\n\nb,x\n', required=())
    assert [(row.line, row.cells["note"]) for row in table.rows] == [(4, "two\nlines"), (7, "x")]


def test_a_required_column_is_named_as_it_was_asked_for(tmp_path):
    assert read(tmp_path, "DialogueId,x\n1,2\n", ["dialogue_id"]).columns == ("dialogue_id", "x")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no table"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("name,x\nCafé,1\n".encode("cp1252"), "not UTF-8"),
        ("title;area\na;b\n", "line 1 has no column 'name'; it has 'title', 'area'"),
        ("name,Area,area\n", "two columns are called 'area'"),
        ("name,area\na,north\nb,north,east\n", "line 3: 'east' is under no heading"),
        ('name,area\na,"north\nb,south\n', "line 2: check the quotation marks"),
        ("name,a,b\nx,1,2\nExported on Monday\n", "line 3: .* has no separator"),
        ("name,a,b,c\n", "4 columns; the limit is 3"),
        ("name\n" + "x\n" * 6, "more rows than the limit of 5"),
    ],
)
def test_a_fault_is_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content, max_rows=5, max_columns=3)


def test_only_an_ordinary_file_of_bounded_size_is_opened(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no file at"):
        read_table(tmp_path)
    monkeypatch.setattr(rows, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="over the limit"):
        read(tmp_path, CLEAN)


def test_fold_ignores_case_spacing_and_unicode_form():
    assert fold(" CAFE\u0301\xa0 \uff2fst\u200b\0") == "café ost"


def test_formulas_are_written_as_text_and_numbers_as_numbers():
    text = csv_text(["=h"], [["=1+1"], [" @x"], ["-2+3"], ["-1.5"], [-2], ["a\r=b"]])
    cells = [cell for (cell,) in csv.reader(io.StringIO(text))]
    assert cells == ["'=h", "'=1+1", "' @x", "'-2+3", "-1.5", "-2", "a\n=b"]


def test_control_codes_are_spelled_out():
    assert csv_text(["a\x07"], [["\x1b[2J\0\u202ex"]]) == "a\\x07\n\\x1b[2J\\x00\\u202ex\n"


@pytest.mark.parametrize(
    ("headings", "position"),
    [
        (["x", "User?"], 1),
        (["Caller #", "User ID"], 1),
        (["User ID", "USER"], 1),
        (["user (1-5)"], 0),
        (["user (old)", "username of"], None),
    ],
)
def test_the_closest_heading_is_matched(headings, position):
    assert match_headings(headings, {"user": "(user|caller)(id)?"}).get("user") == position


def test_blanks():
    assert all(map(is_blank, ["", "NULL", "null", "NA", "#N/A", "NaN", "None", "\\N"]))
    assert not any(map(is_blank, ["0", "Nan", "none", "no"]))


def test_written_text_reads_back_unchanged(tmp_path):
    rng = random.Random(0)
    cells = ["".join(rng.choices("a1'\"=+-@,;| \n", k=6)).strip() for _ in range(3000)]
    table = read(
        tmp_path, csv_text(["name", "cell", *"abcdef"], [["x", c, *"abcdef"] for c in cells])
    )
    assert [row.cells["cell"] for row in table.rows] == cells


def test_a_guarded_heading_reads_back(tmp_path):
    table = read(tmp_path, csv_text(["name", "-loss", "@k"], [["x", "+1 month", -2]]))
    assert table.headings == ("name", "-loss", "@k")
    assert list(table.rows[0].cells.values()) == ["x", "+1 month", "-2"]


@pytest.mark.parametrize(
    ("cell", "with_point", "with_comma"),
    [
        ("1,234.5", 1234.5, None),
        ("1.234,5 €", None, 1234.5),
        ("1,250", 1250, 1.25),
        ("0,125", None, 0.125),
        (" $3", 3, 3),
        ("1 000", 1000, 1000),
        ("15 %", 0.15, 0.15),
        ("(2)", -2, -2),
        ("\N{MINUS SIGN}1E-2", -0.01, -0.01),
        ("Yes", 1, 1),
        ("FALSE", 0, 0),
        *((cell, None, None) for cell in ("", ".", "-", "nan", "inf", "1%2", "12o", "1_0", "()")),
    ],
)
def test_numbers_as_a_spreadsheet_shows_them(cell, with_point, with_comma):
    assert (parse_number(cell), parse_number(cell, ",")) == (with_point, with_comma)


def test_the_cells_show_their_decimal_mark():
    columns = (["1,250", "0,5"], ["1,250", "2.5"], ["1,250", "3", "x"])
    assert list(map(decimal_mark, columns)) == [",", ".", None]


def test_a_small_table_may_be_in_any_format(tmp_path):
    import polars as pl

    pl.read_csv(CLEAN.encode()).write_parquet(tmp_path / "table.parquet")
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(CLEAN.encode("utf-16")))
    for name in ("table.parquet", "table.csv.gz"):
        assert [row.cells for row in read_table(tmp_path / name, encoding="utf-16").rows] == CELLS
    (tmp_path / "table.parquet").write_text(CLEAN)
    with pytest.raises(InputError, match="cannot read"):
        read_table(tmp_path / "table.parquet")
