"""Measures speed and memory, and fills in the tables of docs/measurements/performance.md.

python -m benchmarks.performance [commands] [throughput] [growth] [hybrid]
"""

import re
import sys

from benchmarks.performance.commands import ROOT, command_table
from benchmarks.performance.throughput import growth_tables, module_output, throughput_tables

PAGE = ROOT / "docs" / "measurements" / "performance.md"
PARTS = {
    "commands": command_table,
    "throughput": throughput_tables,
    "growth": growth_tables,
    "hybrid": lambda: {"hybrid": module_output("hybrid.scale")},
}


def main() -> None:
    for part in sys.argv[1:] or PARTS:
        for name, table in PARTS[part]().items():
            before, after = re.split(rf"<!-- {name} -->\n\n(?:\|.*\n)*", PAGE.read_text())
            PAGE.write_text(f"{before}<!-- {name} -->\n\n{table.strip()}\n{after}")


if __name__ == "__main__":
    main()
