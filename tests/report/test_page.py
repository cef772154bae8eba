"""report.html in a real browser."""

import io
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from mogp.cli import app
from mogp.commands.balance.report import balance_report
from mogp.commands.study.report import study_report
from mogp.report.writer import write_report

CHROMIUM = shutil.which("chromium")
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
STORED = Path(__file__).parents[1] / "release" / "stored"
MARKUP = "</script><script>document.title='ran'</script><img src=x> & \"'"

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a folder's page. The test fails if that logs an error or fetches anything."""
    faults, pages = [], []

    def open_page(folder, width=1100, height=844, **options):
        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        address = (folder / "report.html").as_uri()
        page.on("pageerror", faults.append)
        page.on("console", faults.append)
        page.on("request", lambda sent: sent.url == address or faults.append(sent.url))
        page.goto(address)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture(scope="module")
def run_folder(make_dialogue_run, change_choice, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    mixture = {
        "parts": [{"weights": (0.2, 0.8), "share": 0.25}, {"weights": (0.6, 0.4), "share": 0.75}],
        "mean": {"success": 0.7375, "turns": 6.4},
        "ci95": {"success": (0.7, 0.77), "turns": (6.2, 6.6)},
    }
    run = change_choice(
        make_dialogue_run(MARKUP, said=f"User: {MARKUP}"),
        range={"low": (0.45, 0.55), "high": (0.9, 0.1)},
        mixture=mixture,
        remedy=f"mogp balance {shlex.quote(MARKUP)} --seeds 10",
    )
    write_report(balance_report(run), folder)
    return folder


@pytest.fixture(scope="module")
def wide_folder(make_environment_run, tmp_path_factory):
    """Six objectives, each the square root of its weight times 1, 10, 100, 1000, 1 and 10."""
    folder = tmp_path_factory.mktemp("wide")
    write_report(balance_report(make_environment_run([f"goal_{n}" for n in "abcdef"])), folder)
    return folder


def readout(page):
    return page.locator(".readout b:visible").all_inner_texts()


def copied(page, label):
    page.locator(".code:visible", has_text=label).get_by_role("button", name="Copy").click()
    return page.evaluate("navigator.clipboard.readText()")


def spots(panel):
    return json.loads(panel.get_attribute("data-spots"))


def click_at(panel, spot):
    """Click a place that is given in the figure's own units."""
    left, top, width, _ = map(float, panel.get_attribute("viewBox").split())
    x, y = (np.subtract(spot, (left, top)) * panel.bounding_box()["width"] / width).tolist()
    panel.evaluate("panel => panel.scrollIntoView({block: 'end', inline: 'nearest'})")
    panel.click(position={"x": x, "y": y})


def test_the_page_leads_with_the_verdict_and_its_grounds(visit, run_folder):
    page = visit(run_folder)
    assert page.inner_text("body").startswith("Supported. Any success reward from 16 to 180 works")
    page.get_by_text("checks passed").click()
    lead = " ".join(page.inner_text("header").split())
    for part in ("synthetic domain", "Passed learned: It beats random", "success 70.0 to 77.0"):
        assert part in lead
    assert shlex.split(copied(page, "most likely to help"))[2:] == [MARKUP, "--seeds", "10"]
    assert "[[0.2, 0.8], [0.6, 0.4]], [0.25, 0.75]" in copied(page, "To run the mixture")
    assert "as good as ★: 0.45 to 0.9" in page.inner_text(".legend")
    assert page.inner_text(".points .marked").split()[:3] == ["★", "0.6", "95.0%"]
    stages = page.locator("section", has_text="Has it settled?").locator("tbody tr")
    assert [row.split()[2:4] for row in stages.all_inner_texts()] == (
        [["0.8", "47.5%"], ["0.7", "75.2%"], ["0.6", "95.0%"]]
    )
    samples = page.locator("section", has_text="Sample dialogues").locator("li:last-child")
    assert samples.all_inner_texts() == ["said at 0.1", "said at 0.6", "said at 0.9"]
    assert "0.1.0" in page.locator(".facts").last.inner_text()


def test_everything_follows_the_slider(visit, run_folder):
    page = visit(run_folder)
    rings = page.locator(".explorer .cursor")
    assert readout(page) == ["0.6", "95.0%", "7.90"]
    before = [ring.bounding_box() for ring in rings.all()]
    slider = page.get_by_label("Try another success weight")
    for _ in range(3):
        slider.press("ArrowLeft")
    assert readout(page) == ["0.3", "60.0%", "5.20"]
    assert "-35.0 points from ★" in page.inner_text(".readout")
    assert json.loads(copied(page, "Rewards")) == {"success": 8.57143, "turns": -1}
    assert "60.0%" in slider.get_attribute("aria-valuetext")
    assert "said at 0.3" in page.inner_text(".explorer .card:visible")
    assert page.inner_text("tr.selected").split()[0] == "0.3"
    after = [ring.bounding_box() for ring in rings.all()]
    assert len(after) == 3
    assert all(now["x"] < then["x"] for now, then in zip(after, before, strict=True))
    page.get_by_role("button", name="Back to").click()
    assert readout(page)[0] == "0.6"


def test_a_click_on_a_baseline_shows_the_baseline(visit, run_folder):
    page = visit(run_folder)
    panel = page.locator(".explorer [data-spots]").first
    click_at(panel, *spots(panel)["12"])
    assert readout(page)[:2] == ["0.4", "81.0%"]
    assert page.inner_text(".readout").startswith("single-objective")
    assert page.locator(".explorer .card:visible").count() == 0  # the samples are the learner's
    click_at(panel, *spots(panel)["3"])
    assert readout(page)[:2] == ["0.4", "90.0%"]


def test_a_click_on_the_star_selects_the_choice_and_not_a_baseline_under_it(
    visit, make_dialogue_run, tmp_path
):
    run = make_dialogue_run()
    learner = run.curves[run.learner]
    under = [
        each.model_copy(update={"mean": {**each.mean, "success": each.mean["success"] - 0.01}})
        for each in learner
    ]
    write_report(
        balance_report(run.model_copy(update={"curves": {**run.curves, "single": under}})), tmp_path
    )
    page = visit(tmp_path)
    panel = page.locator(".explorer [data-spots]").first
    (star,), (marker,) = spots(panel)["5"], spots(panel)["3"]
    for spot, shown in ((star, "★ multi"), (marker, "multi")):
        for offset in ((0, 2), (0, 0), (-2, 1)):
            page.get_by_role("slider").press("Home")
            click_at(panel, np.add(spot, offset))
            assert page.inner_text(".readout").startswith(shown)
            assert readout(page)[0] == ("0.6" if spot is star else "0.4")


@pytest.mark.parametrize(("width", "height"), [(390, 844), (1280, 720)])
def test_the_first_screen_has_the_verdict_the_answer_and_the_main_figure(
    visit, run_folder, wide_folder, study_folder, width, height
):
    for folder in (run_folder, wide_folder, study_folder):
        page = visit(folder, width, height)
        for part in page.locator("h1, header .tiles, header .window:first-child").all():
            assert part.bounding_box()["y"] + part.bounding_box()["height"] <= height
        assert page.locator("header .panel").first.bounding_box()["height"] > 200


def test_a_phone_does_not_break_the_word_of_a_finding(visit, study_result, tmp_path):
    claim = study_result.claims[0].model_copy(update={"finding": "contradicted"})
    claims = [claim.model_copy(update={"name": name}) for name in "ABCD"]
    write_report(study_report(study_result.model_copy(update={"claims": claims})), tmp_path)
    words = visit(tmp_path, width=360).locator("header .tiles b")
    assert words.evaluate_all("all => all.map(word => word.getClientRects().length)") == [1] * 4


def test_a_few_parallel_axes_fit_a_phone(visit, make_environment_run, tmp_path):
    write_report(balance_report(make_environment_run(list("abcd"))), tmp_path)
    box = visit(tmp_path, width=390).locator("header .panel").first.bounding_box()
    assert box["x"] + box["width"] <= 390


def test_no_table_is_cut_off_on_a_desktop_and_a_phone_says_when_one_is(visit, study_folder):
    cut_off = "frames => frames.filter(frame => frame.scrollWidth > frame.clientWidth + 1).length"
    assert visit(study_folder).eval_on_selector_all(".scroll", cut_off) == 0
    phone = visit(study_folder, width=390)
    phone.wait_for_selector(".scroll.wide")
    shown = phone.locator(".scroll:visible")
    assert phone.locator(".scroll.wide:visible").count() == shown.evaluate_all(cut_off)


def test_a_click_between_two_axes_selects_that_line(visit, wide_folder):
    page = visit(wide_folder)
    panel = page.locator(".explorer [data-spots]")
    lines = np.array(list(spots(panel).values()))
    for axis in range(5):
        between = 0.63 * lines[:, axis] + 0.37 * lines[:, axis + 1]
        # Many lines share a segment, or pass within a pixel; take the one with most room.
        gaps = abs(between[:, 1] - between[:, 1, None]) + np.diag([np.inf] * len(lines))
        point = gaps.min(axis=1).argmax()
        click_at(panel, between[point])
        assert page.get_attribute("tr.selected", "data-point") == str(point)


def test_bounds_filter_the_weights_and_columns_sort(visit, wide_folder):
    page = visit(wide_folder)
    rows = page.locator(".points tbody tr:visible")
    assert rows.count() == 56
    page.get_by_label("goal_b, at least").fill("8")  # a weight of at least 2/3
    assert rows.count() == 6
    page.get_by_label("goal_c, at most").fill("1")
    assert "5 of 56" in page.inner_text("output")
    page.get_by_role("slider").press("Home")
    assert float(readout(page)[1]) >= 8
    heading = page.get_by_role("button", name="goal_b weight")
    heading.click()
    heading.click()
    assert [row.split()[2] for row in rows.all_inner_texts()] == ["1", *["0.667"] * 4]
    rows.first.click()
    assert json.loads(copied(page, "Rewards"))["goal_b"] == 1
    page.get_by_role("button", name="Clear bounds").click()
    rows.nth(55).wait_for()


def test_users_text_stays_text(visit, run_folder):
    page = visit(run_folder)
    page.get_by_role("slider").press("Home")
    assert page.title() == f"Reward balance for {MARKUP} · mogp"
    for place in ("header", ".explorer .card:visible", "main > section:last-child pre"):
        assert MARKUP in page.inner_text(place)
    assert page.locator("img").count() == 0


def test_it_reads_without_scripts(visit, run_folder):
    page = visit(run_folder, java_script_enabled=False)
    assert "said at 0.6" in page.inner_text("main")
    assert page.locator("input:visible, button:visible").count() == 0
    assert page.locator("main .panel:visible").count() == 7


@pytest.mark.parametrize(
    ("scheme", "paper", "pen"),
    [("light", (255, 255, 255), (0x00, 0x72, 0xB2)), ("dark", (21, 25, 30), (0x56, 0xB4, 0xE9))],
)
def test_figures_are_drawn_in_the_systems_colours(visit, run_folder, scheme, paper, pen):
    page = visit(run_folder, color_scheme=scheme)
    panel = page.get_by_role("img", name="success goes from 0.0% to 92.0%").first
    image = Image.open(io.BytesIO(panel.screenshot())).convert("RGB")
    counts = {colour: count for count, colour in image.getcolors(2**24)}
    assert counts[paper] > 10_000
    assert counts[pen] > 100
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == f"rgb{paper}"


def test_pages_fit_a_phone(visit, run_folder, study_folder, wide_folder):
    for folder in (run_folder, study_folder, wide_folder):
        page = visit(folder, width=390)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.locator(".panel").first.bounding_box()["width"] > 300


def test_on_a_phone_rows_keep_their_names_and_a_tap_shows_its_numbers(visit, wide_folder):
    page = visit(wide_folder, width=390, has_touch=True)
    row = page.locator(".points tr[data-point='55']")
    row.locator("td").last.tap()
    assert page.locator(".scroll").first.evaluate("frame => frame.scrollLeft") > 300
    assert 0 <= row.locator("th").bounding_box()["x"] < 30
    assert readout(page)[0] == "1.00"
    for value in page.locator(".readout b:visible").all():
        assert 0 < value.bounding_box()["y"] < 300


def test_a_study_shows_one_run_at_a_time(visit, study_folder):
    page = visit(study_folder)
    assert "success reward of 20 to 30" in page.inner_text("header")
    assert readout(page)[0] == "0.5"
    page.get_by_label("Show").select_option("Inns, without hang-up")
    assert readout(page)[0] == "0.6"
    page.get_by_role("slider").press("End")
    assert readout(page)[:2] == ["0.9", "92.0%"]
    assert page.inner_text(".explorer .card:visible").split()[-4:] == ["Inns", "said", "at", "0.9"]


def test_print_leaves_nothing_out(visit, study_folder, wide_folder):
    a4 = 673  # pixels between the margins
    page = visit(study_folder, width=a4)
    page.emulate_media(media="print")
    assert page.locator(".menu > section:visible").count() == 3
    assert page.locator("details tr:visible").count() == 3 * 10
    page = visit(wide_folder, width=a4)
    page.get_by_label("goal_b, at least").fill("8")
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") == a4
    printed = page.inner_text(".explorer .table")
    assert len(re.findall(r"\(\S+ to \S+\)", printed)) == 56 * 6
    assert page.locator("input:visible").count() == 0


@pytest.mark.parametrize(
    "command",
    [
        "balance TV --episodes 60 --eval-episodes 20 --seeds 2 --seed 3 --error-rate 0.3 "
        "--weights 0.3,0.6 --require 'turns<=20' --maximize success --no-hang-up --jobs 1",
        "study --domains TV --paper-only --episodes 30 --eval-episodes 10 --seeds 2 --jobs 1",
        "hybrid {stored}/calls.jsonl --folds 2 --calls 100 --weights 0.2,0.8 --seed 4",
    ],
    ids=lambda command: command.split()[0],
)
def test_the_pages_command_repeats_the_run(visit, tmp_path, command):
    def run(words, out):
        outcome = CliRunner().invoke(app, [*words, "--out", str(out)], catch_exceptions=False)
        assert outcome.exit_code == 0, outcome.output
        return json.loads((out / "results.json").read_text())

    first = run([word.format(stored=STORED) for word in shlex.split(command)], tmp_path / "first")
    program, *words = shlex.split(copied(visit(tmp_path / "first"), "To repeat it"))
    assert program == "mogp"
    assert run(words, tmp_path / "again") == first
