"""The report of a study."""

from collections import Counter
from pathlib import Path

from mogp.commands.balance.report.sections import (
    run_settings,
    sample_cards,
    samples_section,
    tradeoff_of,
)
from mogp.commands.study.report import figures
from mogp.commands.study.report.runs import (
    ORIGINS,
    Variant,
    finding,
    hang_up_label,
    success_reward,
    variants,
)
from mogp.commands.study.report.tables import all_curves_table, study_tables
from mogp.commands.study.results import StudyResult
from mogp.core.files import write_atomically
from mogp.core.text import counted
from mogp.decision import wording
from mogp.decision.wording import capital, short
from mogp.report.document import AtSelection, Block, Caution, Excerpt, Report, Section
from mogp.report.figures.chart import Chart
from mogp.report.sections.decision import decision_blocks, repeat_section
from mogp.report.sections.explorer import explorer, number_blocks
from mogp.report.table import Table
from mogp.runs.folder import figure_files

_SUFFIXES = ("", "-no-hang-up")
_FIGURES = [name + s for name in ("figure1", "figure2", "fronts", "domain-size") for s in _SUFFIXES]
_CSV = [name + suffix for name in ("choices", "table1") for suffix in _SUFFIXES]
_CSV += ["curves", "domains", "table1-paper", "error-rates", "claims"]
REPORT_FILES = (
    "tables.md",
    *figure_files(*_FIGURES, "error-rates"),
    *(f"{t}.csv" for t in _CSV),
)
_HANG_UP = (
    "With hang-up, the system may end a dialogue itself. That is our addition: the paper does not "
    "say whether its system could."
)


def write_markdown(study: StudyResult, folder: Path) -> None:
    """Write all the tables to `tables.md`."""
    tables = study_tables(study).values()
    write_atomically(folder / "tables.md", "\n".join(table.markdown() for table in tables))


def study_report(study: StudyResult) -> Report:
    tables, both, origin = study_tables(study), variants(study), ORIGINS[study.source]
    weights: list[list[Table | Chart]] = [
        [tables[f"choices{v.suffix}"], figures.figure_1(v)] for v in both
    ]
    payoff: list[Block] = [
        b for v in both for b in (tables[f"table1{v.suffix}"], figures.figure_2(v))
    ]
    sizes = [Section(c.title, [c]) for c in map(figures.domain_size, both) if c]
    runs = Section("", [run for variant in both for run in _runs(variant)], "menu")
    settings = {"source": origin, "learner": study.learner, **run_settings(study.settings)}
    sources = dict.fromkeys(tables, study.source) | {"table1-paper": "Ultes et al. (2017)"}
    return Report(
        title="Reward balancing across domains",
        origin=f"{origin}, {study.learner} learner",
        headline=_tally(study, both[0]),
        verdict=None,
        lead=[
            *(f"{_tally(study, variant)}." for variant in both[1:]),
            *(["More --seeds would decide more of them."] if _undecided(study) else []),
            " ".join(["This repeats the study of Ultes et al. (2017).", *map(_choices, both)]),
            _HANG_UP,
            *map(Caution, study.notes),
        ],
        sections=[
            Section(tables["claims"].title, _claims(study)),
            *(
                Section(f"What each weight gives, {variant.label}", blocks)
                for variant, blocks in zip(both, weights, strict=True)
            ),
            Section("One domain at a time", [runs], only="page"),
            Section("Does the balance pay off?", [*payoff, tables["table1-paper"]]),
            Section("The size of the domain", [tables["domains"], *sizes]),
            Section("The error rate", [tables["error-rates"], figures.error_rates(rates)])
            if (rates := study.error_rates)
            else None,
            repeat_section(study.command, settings, study.versions),
        ],
        preview=weights[0],
        exports={
            "curves": all_curves_table(study),
            **{name: table.with_column("source", sources[name]) for name, table in tables.items()},
        },
    )


def _tally(study: StudyResult, variant: Variant) -> str:
    findings = Counter(finding(claim) for claim in study.claims if claim.hang_up == variant.hang_up)
    counts = [f"{count} {name}" for name, count in findings.most_common()]
    claims = counted(findings.total(), "claim")
    return f"The paper's {claims}, {variant.label}: {wording.listing(counts or ['none judged'])}"


def _undecided(study: StudyResult) -> bool:
    return any(finding(claim) == "too noisy to tell" for claim in study.claims)


def _choices(variant: Variant) -> str:
    runs = [run for _, run in variant.runs if run.choice.status == "chosen"]
    if not (rewards := [reward for run in runs if (reward := success_reward(run)) is not None]):
        return f"{capital(variant.label)}, no balance stands out in any domain."
    span = " to ".join(dict.fromkeys(map(short, (min(rewards), max(rewards)))))
    others = len(variant.runs) - len(rewards)
    rest = f"; no balance stands out in {counted(others, 'domain')}" if others else ""
    picks = f"the paper's rule picks a success reward of {span}, at -1 a turn"
    return f"{capital(variant.label)}, {picks}{rest}."


def _claims(study: StudyResult) -> list[Block]:
    texts: dict[str, list[Block]] = {}
    for claim in study.claims:
        setting = capital(hang_up_label(claim.hang_up))
        texts.setdefault(claim.name, []).append(f"{setting}: {finding(claim)}. {claim.evidence}")
    return [Section(name, paragraphs, "columns") for name, paragraphs in texts.items()]


def _runs(variant: Variant) -> list[Section]:
    charts, sections = (figures.figure_1(variant), figures.fronts(variant)), []
    for at, (domain, run) in enumerate(variant.runs):
        tradeoff = tradeoff_of(run)
        headline = wording.headline(run.choice, tradeoff.objectives, tradeoff.conventions)
        views: list[Block] = [
            *(Excerpt(each, at) for each in charts),
            AtSelection(sample_cards(run, tradeoff)),
        ]
        blocks = [
            f"{headline}.",
            *decision_blocks(tradeoff, run.notes),
            explorer(tradeoff, [Section("", views, "columns"), *number_blocks(tradeoff, "")]),
            samples_section(run, tradeoff),
        ]
        sections.append(Section(f"{domain.name}, {variant.label}", blocks))
    return sections
