"""`mogp collect`. Its flags are in `options.py`."""

from mogp.commands.collect.options import CollectOptions
from mogp.commands.options import command, keywords


@command(CollectOptions)
def collect(options: CollectOptions) -> None:
    """Log episodes from a mix of imperfect policies."""
    import mogp
    from mogp.report.measures import number
    from mogp.report.table import Cell, Table
    from mogp.report.terminal import print_table

    log = mogp.collect(**keywords(options))
    header = ["policy", *next(iter(log.means.values()))]
    rows: list[list[Cell]] = [[name, *map(number, row.values())] for name, row in log.means.items()]
    title = f"Wrote {options.out}: {log.episodes:,} episodes, {log.steps:,} steps"
    print_table(Table(header, rows, title, log.policies))
