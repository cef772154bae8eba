import pytest
from typer.testing import CliRunner

from mogp.commands.domains.call import describe_domain, init_domain
from mogp.commands.domains.cli import app
from mogp.core.errors import InputError
from mogp.dialogue.domain_files import BUILT_IN, load_domain

HEALTHY = [f"shop {n},area {n % 2},kind {n % 3},price {n % 4},{n}" for n in range(8)]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_shops(folder, rows=HEALTHY, header="name,area,kind,price,phone"):
    (folder / "shops.csv").write_text("\n".join([header, *rows]), "utf-8")
    return folder / "shops.csv"


def run(*arguments):
    result = CliRunner().invoke(app, [str(word) for word in arguments], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_a_summary_counts_values(tmp_path):
    shops = write_shops(tmp_path, [*HEALTHY, "shop 8,area 1,,price 0,8"])
    summary = describe_domain(shops, constraints=["kind", "area", "price"])
    area, kind, _ = summary.constraints
    assert (summary.source, summary.entities, summary.requests) == ("file", 9, ("phone",))
    assert (area.commonest, kind.used, kind.missing) == ({"area 1": 5, "area 0": 4}, 3, 1)
    assert summary.warnings == ()


@pytest.mark.parametrize(
    ("rows", "constraints", "warning"),
    [
        (HEALTHY, "area,kind,phone", "'phone' has 8 values for 8 entities"),
        (HEALTHY, "area,kind", "under three constraints"),
        (HEALTHY[:4], "area,kind,price,phone", "nothing to ask"),
        (HEALTHY[::2], "area,kind,price", "'area' has only one value"),
        (HEALTHY + HEALTHY[:1], "area,kind,price", "more than one row: 1, such as 'shop 0'"),
        ([*HEALTHY, "Total,,,,8"], "area,kind,price", "any constraint: 1, such as 'total'"),
        ([*HEALTHY, "x,area-0,,,"], "area,kind,price", "both 'area 0' and 'area-0'"),
        ([*HEALTHY, "x,?,,,"], "area,kind,price", "the value '?'"),
        (["a,yes,k,p,", "b,true,l,q,"], "area,kind,price", "both 'yes' and 'true'"),
        (HEALTHY + [f"{n},area 0,kind 0,," for n in range(9)], "area,kind,price", "9 of 17"),
    ],
)
def test_each_warning_comes_alone(tmp_path, rows, constraints, warning):
    summary = describe_domain(write_shops(tmp_path, rows), constraints=constraints.split(","))
    (found,) = summary.warnings
    assert warning in found


def test_init_describes_a_table_from_any_folder(tmp_path):
    shops = write_shops(tmp_path, header="Shop,Type,Name,Price Range,phone")
    options = {"constraints": ["type", "price range"], "name_column": "Shop"}
    domain = load_domain(shops, **options)
    assert init_domain(shops, **options) == [tmp_path / "shops.toml"]
    init_domain(shops, out="deep/er/shops.toml", **options)
    init_domain("shops.toml", out="copy/shops.toml")
    for path in ("shops.toml", "deep/er/shops.toml", "copy/shops.toml"):
        assert load_domain(path) == domain


@pytest.mark.parametrize("name", BUILT_IN)
def test_init_copies_a_built_in_domain_whole(name):
    assert load_domain(init_domain(name)[-1]) == load_domain(name)


def test_init_converts_pydials_domains_whole(data_dir):
    for rules in (data_dir / "pydial-domains").glob("*-rules.json"):
        assert load_domain(init_domain(rules)[-1]) == load_domain(rules)


@pytest.mark.parametrize("taken", ["TV.toml", "TV.csv"])
def test_init_replaces_nothing_unless_forced(tmp_path, taken):
    (tmp_path / taken).write_text("mine")
    with pytest.raises(InputError, match=f"{taken} exists"):
        init_domain("TV")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {taken: "mine"}
    run("init", "TV", "--force")
    assert load_domain("TV.toml") == load_domain("TV")


def test_init_never_writes_over_the_table_it_describes(tmp_path):
    shops = write_shops(tmp_path)
    with pytest.raises(InputError, match=r"must end in \.toml"):
        init_domain(shops, out=shops, constraints=["area"], force=True)


@pytest.mark.parametrize("out", ["described.toml", "shops.toml"])
def test_a_copy_never_replaces_the_files_that_it_is_read_from(tmp_path, out):
    shops = write_shops(tmp_path)
    (source,) = init_domain(shops, out="described.toml", constraints=["area"])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match="is read by this command"):
        init_domain(source, out=out, force=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_list_calls_each_domain_synthetic():
    rows = [line.split() for line in run().splitlines()]
    assert [row[0] for row in rows if row[1:2] == ["synthetic"]] == list(BUILT_IN)


def test_show_prints_users_text_as_text(tmp_path):
    shops = write_shops(tmp_path, ["a,[red]x,\x1b[2j,=1+1,1"], "name,[b],kind,price,\x1b[1m")
    shown = run("show", shops, "--constraints", "[b],kind,price")
    assert all(text in shown for text in ("read from a file", "[b]", "[red]x", r"\x1b[2j", "=1+1"))
    assert "\x1b" not in shown
