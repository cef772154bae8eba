"""report.html in a real browser."""

import io
import shutil

import pytest
from PIL import Image

from mogp.report import write_balance

CHROMIUM = shutil.which("chromium")
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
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

    def open_page(folder, width=1100, **options):
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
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
def run_folder(make_dialogue_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    write_balance(make_dialogue_run(MARKUP, said=f"User: {MARKUP}"), folder)
    return folder


def readout(page):
    return page.locator(".controls b:visible").all_inner_texts()


def test_the_page_leads_with_the_recommendation(visit, run_folder):
    page = visit(run_folder)
    headings = page.locator("h2").all_inner_texts()
    assert headings[0] == "Use a success reward of 30 and a turn penalty of -1"
    assert "synthetic domain" in page.inner_text("header")
    assert page.inner_text("#sweep .marked").split()[:3] == ["★", "0.6", "95.0%"]
    assert page.locator(".samples li:last-child").all_inner_texts() == (
        ["said at 0.1", "said at 0.6", "said at 0.9"]
    )
    assert "0.1.0" in page.locator(".facts").last.inner_text()


def test_the_slider_moves_the_figures_the_rings_and_the_dialogue(visit, run_folder):
    page = visit(run_folder)
    rings = page.locator("[data-track] .cursor")
    assert readout(page)[:3] == ["0.6", "95.0%", "7.90"]
    before = [ring.bounding_box() for ring in rings.all()]
    slider = page.get_by_label("Try another success weight")
    for _ in range(3):
        slider.press("ArrowLeft")
    assert readout(page)[:3] == ["0.3", "60.0%", "5.20"]
    assert "success reward 8.57" in page.inner_text(".controls")
    assert "success 60.0%" in slider.get_attribute("aria-valuetext")
    assert "said at 0.3" in page.inner_text(".live")
    after = [ring.bounding_box() for ring in rings.all()]
    assert len(after) == 3
    assert all(now["x"] < then["x"] for now, then in zip(after, before, strict=True))

    page.get_by_role("button").click()
    assert readout(page)[0] == "0.6"
    panel = page.locator("[data-track]").first
    box = panel.bounding_box()
    panel.click(position={"x": box["width"] * 0.2, "y": box["height"] * 0.8})
    assert readout(page)[0] == "0.1"


def test_users_text_stays_text(visit, run_folder):
    page = visit(run_folder)
    page.get_by_role("slider").press("Home")
    assert page.title() == f"Reward balance for {MARKUP} · mogp"
    for place in ("h1", ".live", ".samples", "pre"):
        assert MARKUP in page.inner_text(place)
    assert page.locator("img").count() == 0


def test_it_reads_without_scripts_and_in_print(visit, run_folder):
    page = visit(run_folder, java_script_enabled=False)
    assert "said at 0.6" in page.inner_text(".live")
    page.emulate_media(media="print")
    assert page.locator("input").is_hidden()
    assert page.locator(".panel:visible").count() == 5


def test_the_embedded_figure_is_drawn_and_described(visit, run_folder):
    panel = visit(run_folder).get_by_role("img", name="success goes from 0.0% to 92.0%")
    colours = Image.open(io.BytesIO(panel.screenshot())).convert("RGB").getcolors(2**24)
    assert sum(count for count, colour in colours if colour == (0x00, 0x72, 0xB2)) > 100


def test_pages_fit_a_phone(visit, run_folder, study_folder, make_environment_run, tmp_path):
    write_balance(make_environment_run([f"objective_{at}" for at in range(6)]), tmp_path)
    for folder in (run_folder, study_folder, tmp_path):
        page = visit(folder, width=360)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.locator(".panel").first.bounding_box()["width"] > 300


def test_a_study_shows_one_run_at_a_time(visit, study_folder):
    page = visit(study_folder)
    assert "success reward of 20 to 30" in page.inner_text("#recommendation h2")
    assert readout(page)[0] == "0.5"
    page.get_by_label("Show").select_option("Inns, without hang-up")
    assert readout(page)[0] == "0.6"
    page.get_by_role("slider").press("End")
    assert readout(page)[:2] == ["0.9", "92.0%"]
    assert page.locator(".live:visible span").all_inner_texts()[1:] == ["Inns", "said at 0.9"]
