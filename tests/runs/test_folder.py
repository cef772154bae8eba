import json
import shutil
from pathlib import Path

import pytest

from mogp.core.errors import InputError
from mogp.runs.folder import CODE, open_run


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


def test_an_edit_to_the_code_is_named(tmp_path):
    with open_run(tmp_path, {CODE: {"Maze": "a", "API_KEY": "b"}}) as folder:
        publish(folder, "results.json")
    with pytest.raises(InputError, match="has changed since: API_KEY"):
        open_run(tmp_path, {CODE: {"Maze": "a", "API_KEY": "c"}}).__enter__()


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("name", ["trials.csv", "jobs/b.npz"])
def test_a_clash_is_found_before_any_work(finished, name, restart):
    (finished / name).write_text("theirs")
    before, outputs = contents(finished), ["trials.csv", "jobs/*.npz"]
    with pytest.raises(InputError, match=f"{name} is not part of this run"):
        open_run(finished, {"seed": 0}, outputs=outputs, restart=restart).__enter__()
    assert contents(finished) == before


def test_a_report_that_the_user_edited_is_theirs(finished):
    (finished / "learning.png").write_text("with my notes")
    with pytest.raises(InputError, match=r"learning\.png has been edited"):
        open_run(finished, {"seed": 0}).__enter__()
    (finished / "learning.png").rename(finished / "mine.png")
    with open_run(finished, {"seed": 0}) as folder:
        publish(folder, "learning.png")
    assert (finished / "mine.png").read_text() == "with my notes"


def test_not_even_force_replaces_an_input(finished):
    (link := finished.parent / "input").symlink_to(finished / "learning.png")
    with pytest.raises(InputError, match="is read by this command"):
        open_run(finished, {"seed": 0}, inputs=[None, "TV", link], force=True).__enter__()
    assert link.read_text() == "ours"


def test_a_run_is_recognised_by_its_key_without_storing_it(tmp_path):
    for resumed in (False, True):
        with open_run(tmp_path, {"trainer": "train --key first-made-up"}) as folder:
            assert folder.resumed == resumed
            folder.claim(["a"])
            folder.write("a", "ours")
    with pytest.raises(InputError, match="a key or password in trainer has changed") as refusal:
        open_run(tmp_path, {"trainer": "train --key second-made-up"}).__enter__()
    assert "made-up" not in str(refusal.value) + (tmp_path / "run.json").read_text()


def test_a_manifest_of_format_1_resumes_and_loses_its_key(finished):
    run = {"trainer": "train --key made-up"}
    manifest = {"format": 1, "run": run, "jobs": ["jobs/a.npz"], "reports": ["results.json"]}
    (finished / "run.json").write_text(json.dumps(manifest))
    with open_run(finished, run) as folder:
        assert folder.resumed
    assert "made-up" not in (finished / "run.json").read_text()


def test_the_folder_stays_where_it_was_when_the_users_code_moves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open_run("out", {}) as folder:
        monkeypatch.chdir(tmp_path / "out")
        publish(folder, "results.json")
    assert (tmp_path / "out/results.json").exists()


def test_a_full_disk_keeps_the_last_results_and_the_same_command_mends_it(finished):
    before = contents(finished)

    def fail_halfway():
        with open_run(finished, {"seed": 0}) as folder, folder.publishing() as staging:
            staging.mkdir()
            (staging / "results.json").write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(OSError, match=f"{finished} .No space left"):
        fail_halfway()
    assert contents(finished) == before
    with open_run(finished, {"seed": 0}) as folder:
        publish(folder, "results.json")


def test_a_run_that_wrote_nothing_leaves_the_folder_free(tmp_path):
    for seed in (0, 1):
        with open_run(tmp_path, {"seed": seed}) as folder:
            assert not folder.resumed
            folder.claim(["a"])


@pytest.mark.parametrize("force", [False, True])
def test_new_results_are_as_private_as_the_old(finished, force):
    for name in ("results.json", "jobs/a.npz"):
        (finished / name).chmod(0o600)
    with open_run(finished, {"seed": 0}, force=force) as folder:
        folder.claim(["jobs/a.npz"])
        folder.write("jobs/a.npz", "new")
        publish(folder, "results.json")
    for name in ("results.json", "jobs/a.npz"):
        assert (finished / name).stat().st_mode & 0o777 == 0o600


def test_a_stored_manifest_of_format_2_knows_its_key_and_its_reports(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "fixtures/manifest-2.json", tmp_path / "run.json")
    run = {"seed": 0, "trainer": "train --key made-up", CODE: {"Maze": "58c11e72314e"}}
    (tmp_path / "trials.csv").write_text("ours")
    with open_run(tmp_path, run, outputs=["trials.csv"]):
        pass
    with pytest.raises(InputError, match="key or password"):
        open_run(tmp_path, run | {"trainer": "train --key another"}).__enter__()
    (tmp_path / "trials.csv").write_text("edited")
    with pytest.raises(InputError, match="edited"):
        open_run(tmp_path, run).__enter__()
