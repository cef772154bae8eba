"""Remakes `figures/curves.png`, the README's figure, and prints the recommendation beside it.

python -m benchmarks.readme_figure
"""

import shutil
import tempfile
from pathlib import Path

import mogp


def main() -> None:
    with tempfile.TemporaryDirectory() as out:
        print(mogp.balance("CamRestaurants", out=out))
        shutil.copyfile(Path(out, "curves.png"), Path(__file__).parents[1] / "figures/curves.png")


if __name__ == "__main__":
    main()
