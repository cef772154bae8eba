"""The report of a study."""

from collections import Counter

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
    success_reward,
    variants,
)
from mogp.commands.study.report.tables import all_curves_table, study_tables
from mogp.commands.study.results import StudyResult
from mogp.core.text import format_count
from mogp.decision import wording
from mogp.decision.wording import capital, short
from mogp.report.document import AtSelection, Block, Caution, Excerpt, Report, Section, Tiles
from mogp.report.figures.chart import Chart
from mogp.report.sections.decision import decision_blocks, repeat_section
from mogp.report.sections.explorer import explorer, number_blocks
from mogp.report.table import Table

_SUFFIXES = ("", "-no-hang-up")
_FIGURES = [name + s for name in ("figure1", "figure2", "fronts", "domain-size") for s in _SUFFIXES]
_TABLES_1 = ("table1", "table1-no-hang-up", "table1-five-seeds")
_CSV = ("curves", "domains", "choices", "choices-no-hang-up", "error-rates", "claims", *_TABLES_1)
REPORT_FILES = (
    *(f"{name}.{kind}" for name in (*_FIGURES, "error-rates") for kind in ("png", "svg", "pdf")),
    *(f"{name}.csv" for name in (*_CSV, "table1-paper")),
    *(f"{name}.tex" for name in _TABLES_1),
    "tables.md",
)
_AS_PUBLISHED = (
    "The learner, the state and the test of success follow the paper and, where it is silent, its "
    "authors' code. The paper does not give its simulator's settings; these are the PyDial "
    "benchmark's, at the paper's 15% error rate. A rule picks each balance, which they did by hand."
)
_HANG_UP = (
    "With hang-up, the system may end a dialogue itself. That is our addition: the paper does not "
    "say whether its system could."
)


def study_report(study: StudyResult) -> Report:
    tables, exports, latex = study_tables(study)
    compared = variants(study)
    origin = ORIGINS[study.source]
    weights: list[list[Table | Chart]] = [
        [tables[f"choices{v.suffix}"], figures.figure_1(v)] for v in compared
    ]
    sizes = [Section(c.title, [c]) for c in map(figures.domain_size_chart, compared) if c]
    runs = Section("", [run for variant in compared for run in _domain_sections(variant)], "menu")
    settings = {"source": origin, "learner": study.learner, **run_settings(study.settings)}
    sources = dict.fromkeys(exports, study.source) | {"table1-paper": "Ultes et al. (2017)"}
    return Report(
        title="Reward balancing across domains",
        origin=f"{origin}, {study.learner} learner",
        headline=_count_findings(study, compared[0]),
        verdict=None,
        lead=_lead(study, compared),
        sections=[
            Section(tables["claims"].title, _claim_sections(tables["claims"])),
            *(
                Section(f"What each weight gives, {variant.label}", blocks)
                for variant, blocks in zip(compared, weights, strict=True)
            ),
            Section("Does the balance pay off?", _retraining_blocks(compared, tables)),
            Section("The size of the domain", [tables["domains"], *sizes]),
            Section("The error rate", [tables["error-rates"], figures.error_rates_chart(rates)])
            if (rates := study.error_rates)
            else None,
            Section("One domain at a time", [runs], only="page"),
            repeat_section(study.command, settings, study.versions),
        ],
        preview=weights[0],
        exports={
            "curves": all_curves_table(study),
            **{name: table.with_column("source", sources[name]) for name, table in exports.items()},
        },
        texts={"tables.md": "\n".join(table.markdown() for table in tables.values()), **latex},
        with_pdf=True,
    )


def _lead(study: StudyResult, compared: list[Variant]) -> list[Block]:
    choices = " ".join(map(_describe_choices, compared))
    return [
        _finding_tiles(study, compared[0]),
        *(f"{_count_findings(study, variant)}." for variant in compared[1:]),
        "More --seeds may decide the open claims." if _has_undecided(study) else None,
        f"This repeats the study of Ultes et al. (2017). {choices}",
        _AS_PUBLISHED if study.as_published else _HANG_UP,
        *map(Caution, study.notes),
    ]


def _retraining_blocks(compared: list[Variant], tables: dict[str, Table]) -> list[Block]:
    blocks: list[Block] = []
    for variant in compared:
        name = f"table1{variant.suffix}"
        blocks += [tables[name], tables.get(f"{name}-control"), figures.figure_2(variant)]
    return [*blocks, tables.get("table1-five-seeds"), tables["table1-paper"]]


def _count_findings(study: StudyResult, variant: Variant) -> str:
    findings = Counter(finding(claim) for claim in study.claims if claim.hang_up == variant.hang_up)
    counts = [f"{count} {name}" for name, count in findings.most_common()]
    claims = format_count(findings.total(), "claim")
    return f"The paper's {claims}, {variant.label}: {wording.listing(counts or ['none judged'])}"


def _has_undecided(study: StudyResult) -> bool:
    return any(finding(claim) == "too noisy to tell" for claim in study.claims)


def _describe_choices(variant: Variant) -> str:
    runs = [run for _, run in variant.runs if run.choice.status == "chosen"]
    if not (rewards := [reward for run in runs if (reward := success_reward(run)) is not None]):
        return f"{capital(variant.label)}, no balance stands out in any domain."
    span = " to ".join(dict.fromkeys(map(short, (min(rewards), max(rewards)))))
    others = len(variant.runs) - len(rewards)
    rest = f"; no balance stands out in {format_count(others, 'domain')}" if others else ""
    picks = f"the plateau rule picks a success reward of {span}, at -1 a turn"
    return f"{capital(variant.label)}, {picks}{rest}."


def _finding_tiles(study: StudyResult, variant: Variant) -> Tiles:
    claims = (claim for claim in study.claims if claim.hang_up == variant.hang_up)
    words = {c.name: finding(c).replace("too noisy to tell", "undecided") for c in claims}
    return Tiles([(name, capital(word)) for name, word in words.items()])


def _claim_sections(table: Table) -> list[Block]:
    texts: dict[str, list[Block]] = {}
    for name, setting, found, evidence in table.texts:
        texts.setdefault(name, []).append(f"{capital(setting)}: {found}. {evidence}")
    return [Section(name, paragraphs, "columns") for name, paragraphs in texts.items()]


def _domain_sections(variant: Variant) -> list[Section]:
    charts = (figures.figure_1(variant), figures.fronts_chart(variant))
    sections = []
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
