import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from mogp.core.streams import Phase, episode_keys, normals, uniform, uniforms

CALLEE = "from mogp.core.compiled import jit_helper\n@jit_helper\ndef callee(): return {}\n"
CALLER = """
from mogp.core.compiled import announce_compilation, jit
from callee import callee
@jit
def caller(): return callee()
with announce_compilation(): print(caller())
"""


def run_caller(folder, bounds="0"):
    """What the program prints, and whether it had to compile."""
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache"), "NUMBA_BOUNDSCHECK": bounds}
    command = [sys.executable, "-B", str(folder / "caller.py")]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    return int(done.stdout), "Compiling" in done.stderr


@pytest.fixture
def program(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    return tmp_path


def test_the_cache_is_reused_until_a_callee_or_the_bounds_setting_changes(program):
    assert [run_caller(program), run_caller(program)] == [(1, True), (1, False)]
    (program / "callee.py").write_text(CALLEE.format(2))
    assert [run_caller(program), run_caller(program, bounds="1")] == [(2, True), (2, True)]


def test_a_damaged_cache_is_made_again(program):
    run_caller(program)
    for pattern, kept in (("*.nbi", 0), ("*.nbc", 100)):
        [file] = program.rglob(pattern)
        file.write_bytes(file.read_bytes()[:kept])
        assert run_caller(program) == (1, True)
    assert run_caller(program) == (1, False)


def test_without_a_writable_cache_code_still_runs_and_nothing_is_left_elsewhere(program):
    (program / "cache").write_text("a file, where a folder should be")
    assert run_caller(program) == (1, True)
    assert not list(program.rglob("*.nbi"))


def test_a_stream_is_splitmix64():
    first_output_for_seed_0 = 0xE220A8397B1DCDAF
    assert uniform(np.zeros(1, np.uint64)) == (first_output_for_seed_0 >> 11) / 2**53


def test_keys_depend_on_seed_phase_and_index_alone():
    assert (episode_keys(1, Phase.TEST, 0, 9)[5:] == episode_keys(1, Phase.TEST, 5, 4)).all()
    keys = [episode_keys(seed, phase, 0, 100) for seed in range(5) for phase in Phase]
    assert len(np.unique(keys)) == np.size(keys)


@pytest.mark.parametrize(("draw", "law"), [(uniforms, "uniform"), (normals, "norm")])
def test_draws_follow_their_law_and_are_uncorrelated(draw, law):
    draws = draw(episode_keys(0, Phase.TRAIN, 0, 20_000), 3)
    assert stats.kstest(draws.ravel(), law).pvalue > 0.001
    np.testing.assert_allclose(np.corrcoef(draws.T), np.eye(3), atol=0.03)
