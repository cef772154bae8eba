import json

import pytest

from mogp.core.errors import InputError
from mogp.runs.folder import open_run


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def publish(folder, *names):
    with folder.publishing() as staging:
        staging.mkdir()
        for name in names:
            (staging / name).write_text("ours")


@pytest.fixture
def finished(tmp_path):
    with open_run(tmp_path / "run", {"seed": 0}) as folder:
        folder.claim(["jobs/a.npz"])
        folder.write("jobs/a.npz", "ours")
        publish(folder, "results.json", "learning.png")
    return tmp_path / "run"


def test_a_different_run_is_refused_and_touches_nothing(finished):
    before = contents(finished)
    with pytest.raises(InputError, match="seed was 0 and is now 1"):
        open_run(finished, {"seed": 1}).__enter__()
    assert contents(finished) == before


@pytest.mark.parametrize("name", ["results.json", "run.json"])
def test_somebody_elses_files_are_refused(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="--force"):
        open_run(tmp_path, {}).__enter__()
    assert contents(tmp_path) == {name: b"{}"}


def test_a_report_does_not_replace_a_users_file(finished):
    (finished / "front.png").write_text("theirs")
    with open_run(finished, {"seed": 0}) as folder, pytest.raises(InputError, match="front"):
        publish(folder, "front.png")
    assert (finished / "front.png").read_text() == "theirs"


def test_force_deletes_only_what_mogp_wrote(finished):
    for name in ("notes.txt", "jobs/mine.npz", ".mine.1.partial"):
        (finished / name).write_text("theirs")
    with open_run(finished, {"seed": 1}, force=True):
        left = set(contents(finished)) - {"run.json", ".mogp.lock"}
    assert left == {"notes.txt", "jobs/mine.npz", ".mine.1.partial"}


def test_old_jobs_do_not_pass_for_new_ones_after_a_lost_manifest(finished):
    (finished / "run.json").write_text("{")
    with open_run(finished, {"seed": 1}, force=True) as folder:
        folder.claim(["jobs/a.npz"])
    assert not (finished / "jobs/a.npz").exists()


@pytest.mark.parametrize("name", ["../outside", "link/outside"])
def test_a_manifest_cannot_delete_outside_its_folder(finished, name):
    (finished.parent / "outside").write_text("theirs")
    (finished / "link").symlink_to(finished.parent)
    (finished / "run.json").write_text(json.dumps({"format": 1, "run": {}, "jobs": [name]}))
    with open_run(finished, {}, force=True):
        assert (finished.parent / "outside").exists()


def test_stale_reports_and_half_written_files_go(finished):
    (finished / "jobs/.a.npz.0f.partial").write_text("half")
    with open_run(finished, {"seed": 0}) as folder:
        publish(folder, "results.json")
    assert set(contents(finished)) - {".mogp.lock"} == {"run.json", "results.json", "jobs/a.npz"}


def test_two_runs_cannot_share_a_folder(finished):
    with open_run(finished, {"seed": 0}), pytest.raises(InputError, match="another run"):
        open_run(finished, {"seed": 0}, force=True).__enter__()
    assert (finished / "jobs/a.npz").exists()


@pytest.mark.parametrize("out", ["file", "file/run"])
def test_a_file_is_no_folder(tmp_path, out):
    (tmp_path / "file").write_text("")
    with pytest.raises(InputError, match="folder"):
        open_run(tmp_path / out, {}).__enter__()
