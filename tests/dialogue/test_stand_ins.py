from collections import Counter
from pathlib import Path

import pytest

from benchmarks.common import real_path
from benchmarks.dialogue.large_domains import write_table
from benchmarks.dialogue.stand_ins import score
from mogp.dialogue.domain import MISSING
from mogp.dialogue.domain_files import BUILT_IN, load_domain
from scripts.make_domains import make_domains


def shape(domain):
    columns = {slot: Counter(domain.column(slot)) for slot in domain.slots}
    return {
        "constraints": domain.constraints,
        "listed": {slot: len(values) for slot, values in domain.values.items()},
        "missing": {slot: counts[MISSING] for slot, counts in columns.items()},
        "skew": {slot: sorted(columns[slot].values()) for slot in domain.values},
        "combinations": len(set(zip(*map(domain.column, domain.constraints), strict=True))),
    }


def test_the_script_remakes_the_committed_files(tmp_path):
    make_domains(tmp_path)
    committed = Path(__file__).parents[2] / "domains"
    made = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert made == {path.name: path.read_text() for path in committed.iterdir()}
    assert len(made) == 2 * len(BUILT_IN)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_stand_in_has_the_real_shape_and_none_of_the_real_names(data_dir, name):
    synthetic, real = load_domain(name), load_domain(real_path(name))
    assert (synthetic.source, real.source) == ("synthetic", "file")
    assert shape(synthetic) == shape(real)
    assert set(synthetic.values["name"]).isdisjoint(real.values["name"])


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_handcrafted_policy_scores_as_on_the_real_domain(data_dir, name):
    synthetic, real = (
        score(domain, range(10, 15), 1000).mean(axis=0)
        for domain in (load_domain(name), load_domain(real_path(name)))
    )
    assert synthetic[0] == pytest.approx(real[0], abs=4)
    assert synthetic[1] == pytest.approx(real[1], abs=0.7)


def test_ten_thousand_entities_with_thirty_constraints_load_and_simulate(tmp_path):
    constraints = write_table(tmp_path / "large.csv", entities=10_000, slots=30)
    domain = load_domain(tmp_path / "large.csv", constraints=constraints)
    assert (len(domain.rows), len(domain.constraints)) == (10_000, 30)
    success, turns = score(domain, range(1), 100)[0]
    assert success > 20
    assert 3 < turns < 25
