"""Runs the tutorial's own code, and keeps its pictures.

python -m benchmarks.tutorial_figures
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def main() -> None:
    page = (ROOT / "docs" / "tutorial.md").read_text()
    with tempfile.TemporaryDirectory() as folder:
        for picture in re.finditer(r"figures/(tutorial-(\w+)\.png)", page):
            blocks = re.findall(r"^```python\n(.*?)^```", page[: picture.start()], re.M | re.S)
            Path(folder, "tutorial.py").write_text("\n".join(blocks))
            subprocess.run([sys.executable, "tutorial.py"], cwd=folder, check=True)
            shutil.copy(Path(folder, "kiosk", f"{picture[2]}.png"), ROOT / "figures" / picture[1])


if __name__ == "__main__":
    main()
