"""The examples and the manual's code run from an empty folder, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))


def python_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S))


def commands_of(page):
    """The commands of mogp that stand as a line of code, or fill a cell of a table."""
    found = re.findall(r"^    (mogp [^#\n]*)|\| `(mogp [^`]*)` \|", page.read_text(), re.M)
    return [shlex.split(line or cell) for line, cell in found]


def run(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "RuntimeWarning" not in done.stderr
    return done.stdout


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_example(example, tmp_path):
    assert run(tmp_path, example).strip()
    assert f"(examples/{example.name})" in PAGES[0].read_text()


@pytest.mark.parametrize("page", [*filter(python_of, PAGES)], ids=lambda path: path.name)
def test_snippets(page, tmp_path):
    (tmp_path / "snippets.py").write_text(python_of(page))
    run(tmp_path, "snippets.py")


def test_the_readmes_commands_run_and_give_the_answer_that_it_quotes(tmp_path):
    commands = commands_of(PAGES[0])
    assert {"balance", "tune", "offline"} <= {words[1] for words in commands}
    printed = " ".join(" ".join(run(tmp_path, "-m", *words).split()) for words in commands)
    (quoted,) = re.findall(r"^> (.*)", PAGES[0].read_text(), re.M)
    assert quoted in printed


def test_the_tutorials_commands_lead_to_a_decision(tmp_path):
    page = ROOT / "docs" / "tutorial.md"
    (tmp_path / "kiosk.py").write_text(
        re.findall(r"```python\n(.*?)```", page.read_text(), re.S)[0]
    )
    printed = [run(tmp_path, "-m", *words) for words in commands_of(page)]
    assert printed[-1].startswith("Supported.")


@pytest.mark.parametrize("page", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs, f"{target}#{anchor}"


def test_every_file_that_the_architecture_names_exists():
    names = re.findall(r"`(\w+/[\w/]+\.py)`", (ROOT / "docs" / "architecture.md").read_text())
    assert len(names) >= 10
    assert [name for name in names if not {*ROOT.glob(f"mogp/{name}"), *ROOT.glob(name)}] == []
