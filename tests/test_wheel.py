"""The built wheel runs the main job from an empty folder, and writes nothing into itself."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path


def test_the_wheel_runs_the_main_job_while_read_only(tmp_path):
    site, empty = tmp_path / "site", tmp_path / "empty"
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[1], check=True, capture_output=True)
    (wheel,) = tmp_path.glob("mogp_rl-*.whl")
    tops = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"mogp"}
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, wheel]
    subprocess.run(install, check=True, capture_output=True)

    installed = set(site.rglob("*"))
    for path in installed:
        path.chmod(0o555)
    empty.mkdir()
    env = os.environ | {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    env.pop("LOKY_MAX_CPU_COUNT", None)  # so that it starts its workers, as for a user

    def run(*command):
        done = subprocess.run(command, cwd=empty, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    assert run(sys.executable, "-c", "import mogp; print(mogp.__file__)").stdout.startswith(
        str(site)
    )
    first = run(site / "bin" / "mogp", "balance", "CamRestaurants", "--out", "run")
    assert first.stderr.count("Compiling") == 1
    assert json.loads((empty / "run" / "results.json").read_text())["choice"]["status"] == "chosen"
    again = run(site / "bin" / "mogp", "balance", "TV", "--episodes", "50", "--seeds", "1")
    assert "Compiling" not in again.stderr
    assert set(site.rglob("*")) == installed  # root may write anywhere, so look
