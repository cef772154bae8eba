"""Domains, described in a terminal."""

from collections.abc import Sequence

from mogp.dialogue.domain_summary import ConstraintSummary, DomainSummary
from mogp.report.table import Table
from mogp.report.terminal import print_table, print_text
from mogp.report.text import one_line


def print_domains(domains: Sequence[DomainSummary]) -> None:
    header = ["Domain", "Source", "Entities", "Constraints", "Requests"]
    rows = [(d.name, d.source, d.entities, len(d.constraints), len(d.requests)) for d in domains]
    note = (
        "These stand in for PyDial's domains, whose *-rules.json files mogp also reads. "
        "To start your own: mogp domains init FILE.csv --constraints a,b,c"
    )
    print_table(Table(header, rows, note=note))


def print_domain(domain: DomainSummary) -> None:
    source = "synthetic" if domain.source == "synthetic" else "read from a file"
    print_text(f"{one_line(domain.name)} ({source})", style="bold")
    print_text(f"Entities: {domain.entities:,} ({domain.entity}). Digest: {domain.digest}\n")
    header = ["Constraint", "Values", "Used", "Empty", "Commonest"]
    rows = [(c.name, c.listed, c.used, c.missing, _commonest(c)) for c in domain.constraints]
    print_table(Table(header, rows))
    print_text(f"\nUsers may also ask for: {', '.join(('name', *domain.requests))}")
    for warning in domain.warnings:
        print_text(f"Warning: {warning}", style="yellow")


def _commonest(constraint: ConstraintSummary) -> str:
    return ", ".join(f"{one_line(value, 30)} ({n:,})" for value, n in constraint.commonest.items())
