"""The cost of large synthetic domains, and of refusing one that is past the limits.

python -m benchmarks.dialogue.large_domains
"""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.dialogue.stand_ins import score
from mogp.core.errors import InputError
from mogp.dialogue.domain import MAX_ENTITIES, MAX_SLOTS
from mogp.dialogue.domain_files import load_domain

DIALOGUES = 1000
SIZES = [
    (1000, 10),
    (10_000, 30),
    (MAX_ENTITIES, MAX_SLOTS - 2),
    (10 * MAX_ENTITIES, 10),
    (1000, 100),
]


def write_table(path: Path, *, entities: int, slots: int) -> list[str]:
    """Write a table whose constraints have 2 to 30 skewed values each, and return their names."""
    rng = np.random.default_rng(0)
    constraints = [f"slot{number}" for number in range(slots)]
    codes = (rng.random((entities, slots)) ** 2 * np.linspace(2, 30, slots)).astype(int)
    with path.open("w") as file:
        print("name", "phone", *constraints, sep=",", file=file)
        for number, row in enumerate(codes):
            file.write(f"item {number},555 {number},v{',v'.join(map(str, row.tolist()))}\n")
    return constraints


def measure(path: Path, constraints: list[str]) -> str:
    start = time.process_time()
    try:
        domain = load_domain(path, constraints=constraints)
    except InputError:
        return f"refused in {time.process_time() - start:.2f} | |"
    loaded = time.process_time()
    success, _ = score(domain, range(1), DIALOGUES)[0]
    return f"{loaded - start:.2f} | {time.process_time() - loaded:.2f} | {success:.0f}"


def main() -> None:
    score(load_domain("TV"), range(1), 1)  # compile before timing
    print(f"| Entities | Constraints | Loading, s | {DIALOGUES:,} dialogues, s | Success, % |")
    print("|" + " ---: |" * 5)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for entities, slots in SIZES:
            constraints = write_table(path, entities=entities, slots=slots)
            print(f"| {entities:,} | {slots} | {measure(path, constraints)} |", flush=True)


if __name__ == "__main__":
    main()
