import csv
import io
import subprocess
import sys
import warnings
from html import escape
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageColor

from mogp.commands.balance.report import balance_report
from mogp.commands.balance.report.sections import tradeoff_of
from mogp.commands.study.report import study_report
from mogp.core.conventions import Conventions
from mogp.core.task import Objectives
from mogp.report.document import Report
from mogp.report.figures.chart import POINTS_PER_INCH, draw
from mogp.report.figures.style import LINE_STYLES, PNG_DPI, Picture, drawing
from mogp.report.sections.charts import curves_chart
from mogp.report.sections.explorer import evidence_section
from mogp.report.tradeoff import Series, Tradeoff
from mogp.report.writer import notebook_html, write_report


def curves(result):
    return draw(curves_chart(tradeoff_of(result)))


def write_balance(result, folder):
    write_report(balance_report(result), folder)


def words(svg):
    texts = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return " ".join("".join(text.itertext()).strip() for text in texts)


def colour_at(chart, spot):
    image = Image.open(io.BytesIO(chart.picture.png)).convert("RGB")
    return image.getpixel(tuple(round(side * PNG_DPI / POINTS_PER_INCH) for side in spot))


def test_importing_the_layer_leaves_matplotlib_alone():
    code = "import sys, mogp.commands.study.report; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_drawing_neither_reads_nor_changes_the_users_settings():
    def picture():
        with drawing(2, 1) as figure:
            figure.subplots().plot([0, 1])
            return Picture.of(figure)

    plain = picture()
    with matplotlib.rc_context(
        {"text.usetex": True, "axes.facecolor": "k", "savefig.bbox": "tight"}
    ):
        before = matplotlib.rcParams.copy()
        assert picture() == plain
        assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_series_differ_without_colour():
    assert (
        len({pen.marker for pen in LINE_STYLES})
        == len({pen.linestyle for pen in LINE_STYLES})
        == len(LINE_STYLES)
    )


def test_curves_show_the_cost_the_choice_and_the_source(make_dialogue_run):
    chart = curves(make_dialogue_run(source="file"))
    shown = words(chart.picture.svg)
    for part in (
        "multi-objective, 3,000 training dialogues",
        "single-objective, 9,000 training dialogues",
        "success reward 30",
        "break-even 0.25",
        "Domain read from a file",
    ):
        assert part in shown
    # The spots that the page points at are the drawn markers.
    for panel in chart.windows:
        colours = [colour_at(chart, *panel.spots[point]) for point in range(9)]
        assert colours.pop(5) != ImageColor.getrgb(LINE_STYLES[0].color)  # under the star
        assert set(colours) == {ImageColor.getrgb(LINE_STYLES[0].color)}


def test_a_huge_interval_does_not_flatten_the_curve(make_dialogue_run):
    result = make_dialogue_run()
    first, *rest = result.curve
    vague = first.model_copy(update={"ci95": {**first.ci95, "turns": (0, 500)}})
    chart = curves(result.model_copy(update={"curves": {"paper": (vague, *rest)}}))
    turns = chart.windows[1]
    assert np.ptp([y for ((_, y),) in turns.spots.values()]) > turns.box[3] / 3


@pytest.mark.parametrize(
    "weights",
    [(0.5, 0.93, 0.985, 0.99, 0.9987), (1e-9, 1e-8, 1e-7, 1e-5), (0.001, 0.002, 0.5, 0.9)],
)
def test_crowded_weights_stand_apart(make_dialogue_run, change_choice, weights):
    result = change_choice(make_dialogue_run(), point=None, weights=None)
    points = zip(result.curve, weights, strict=False)
    curve = [point.model_copy(update={"weights": (w, 1 - w)}) for point, w in points]
    panel = curves(result.model_copy(update={"curves": {"paper": curve}})).windows[0]
    assert np.diff([x for ((x, _),) in panel.spots.values()]).min() > 8


def test_each_simplex_is_lightest_at_its_own_corner(make_environment_run):
    result = make_environment_run("abc", lattice=4)
    chart = curves(result)
    for column, panel in enumerate(chart.windows):
        lightness = [sum(colour_at(chart, spot)[:2]) for (spot,) in panel.spots.values()]
        assert result.curve[np.argmax(lightness)].weights[column] == 1


def test_parallel_coordinates_put_the_best_on_top(make_environment_run):
    result = make_environment_run("abcd")
    scales = result.task.objectives.model_copy(update={"scales": (1, 1, 1, -1)})
    task = result.task.model_copy(update={"objectives": scales})
    (panel,) = curves(result.model_copy(update={"task": task})).windows
    topmost = np.array(list(panel.spots.values()))[:, :, 1].argmin(axis=0)
    assert [result.curve[row].weights[at] for at, row in enumerate(topmost)] == [1, 1, 1, 0]


@pytest.mark.parametrize("count", [1, 2, 3, 6])
def test_every_objective_is_shown_as_it_was_typed(make_environment_run, tmp_path, count):
    names = ["$x^$", "_日本語", "<b>&\x1b", "=1+1", r"\frac", "%s {x}"][:count]
    result = make_environment_run(names)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        write_balance(result, tmp_path)
    shown = words((tmp_path / "curves.svg").read_bytes())
    spelled = [name.replace("\x1b", r"\x1b") for name in names]
    assert all(name in shown for name in spelled)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<b>&" not in page
    assert all(f">{escape(name)}</span></th>" in page for name in spelled)
    with (tmp_path / "curves.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for row, point in zip(rows, result.curve, strict=True):
        assert [float(row[f"mean_{name}"]) for name in spelled] == list(point.mean.values())
        assert [float(row[f"weight_{name}"]) for name in spelled] == list(point.weights)
        assert (row["source"], row["chosen"]) == ("environment", "01"[point == result.choice.point])


def test_a_run_with_no_choice_is_still_reported(make_dialogue_run, tmp_path):
    result = make_dialogue_run()
    nothing = {"status": "unmet", "weights": None, "rewards": None, "point": None}
    nothing |= {"verdict": "unsupported", "checks": (), "message": "No weight has success>=1."}
    choice = result.choice.model_copy(update=nothing)
    write_balance(result.model_copy(update={"choice": choice, "retraining": None}), tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<h1>Unsupported. No weight has success&gt;=1</h1>" in page
    assert "★" not in page.partition("<script>")[0]
    assert "chosen" not in words((tmp_path / "curves.svg").read_bytes())


def test_outcomes_need_not_be_the_weights_terms(make_environment_run, tmp_path):
    measured = make_environment_run("abc", lattice=2)
    points = [
        p.model_copy(update={"weights": (at / 5, 1 - at / 5)})
        for at, p in enumerate(measured.curve)
    ]
    terms = Objectives(names=("speed", "effort"), scales=(1, 1))
    series = [Series("trials", tuple(points))]
    tradeoff = Tradeoff("Robot", terms, Conventions(), series, outcomes=measured.task.objectives)
    sections = [evidence_section(tradeoff, "", "Trials")]
    write_report(Report("Robot", "", "Nothing yet", None, [], sections), tmp_path)
    assert words((tmp_path / "curves.svg").read_bytes()).count("speed weight") == 3
    assert "a against c" in words((tmp_path / "front.svg").read_bytes())
    assert "utility" not in (tmp_path / "report.html").read_text(encoding="utf-8").lower()


def test_a_notebook_gets_a_table_and_a_figure(make_dialogue_run, study_result):
    run = notebook_html(balance_report(make_dialogue_run("<script>")))
    study = notebook_html(study_report(study_result))
    for html in (run, study):
        assert all(part in html for part in ("<table", "data:image/png", "95.0%", "synthetic"))
        assert "<script" not in html
        assert "<style" not in html
    assert "&lt;script&gt;" in run


def test_a_study_writes_the_papers_figures_and_tables(study_folder):
    figures = ["figure1", "figure2", "fronts", "domain-size"]
    for name in (*figures, *(f"{name}-no-hang-up" for name in figures), "error-rates"):
        assert "Synthetic domain" in words((study_folder / f"{name}.svg").read_bytes())
        assert Image.open(study_folder / f"{name}.png").width >= 700
    assert "Cafes" not in words((study_folder / "figure1-no-hang-up.svg").read_bytes())
    assert "Inns (reward 30)" in words((study_folder / "figure2.svg").read_bytes())
    assert (study_folder / "figure1.pdf").read_bytes().startswith(b"%PDF")
    table = (study_folder / "table1.csv").read_text().splitlines()
    assert table[2].startswith("Inns,30.0,0.825,0.7,0.875,7.175,7.3,7.125,0.05,0.008,0.175,0.02,")
    uncontrolled = (study_folder / "table1-no-hang-up.csv").read_text().splitlines()
    assert uncontrolled[1].startswith("Inns,30.0,0.825,0.875,7.175,7.125,0.05,0.004,")
    assert len((study_folder / "curves.csv").read_text().splitlines()) == 1 + 5 * 2 * 9
    assert "| Inns | 14 | 88.8% | 86.2% |" in (study_folder / "tables.md").read_text()
