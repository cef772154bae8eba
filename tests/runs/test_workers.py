"""Real processes: a script with no main guard, signals, and a Dask cluster on loopback."""

import importlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pytest
from threadpoolctl import threadpool_info

import mogp
from mogp.runs.jobs import Job, LongJob, perform
from mogp.runs.workers import open_workers

RUN = {"learner": "paper", "episodes": 150, "eval_episodes": 20, "seeds": 6, "progress": False}
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
WORK = """
class OwnError(Exception): pass
def work(): return 42
def fail(): raise OwnError
def count(checkpoint, report): return (checkpoint or 0) + 1
"""

# An objective that is defined in `__main__`, as in a notebook. While the file `hold` exists, it
# stalls once two jobs are stored, which lets a test interrupt the run at a known point.
SCRIPT = f"""
import os, pathlib, time, mogp

def repeats(transcript):
    while os.path.exists("hold") and len(list(pathlib.Path().glob("out/jobs/s*"))) >= 2:
        pathlib.Path(f"stalled-{{os.getpid()}}").touch()
        time.sleep(0.05)
    return len(transcript.turns) - len({{turn.system for turn in transcript.turns}})

def run(**options):
    objectives = ["success", mogp.Objective("repeats", repeats, -1)]
    options |= {RUN}
    return mogp.balance("CamRestaurants", objectives=objectives, weights=[0.2, 0.8], **options)
"""


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@contextmanager
def started(*arguments, cwd):
    with (cwd / "log").open("a") as log:
        process = subprocess.Popen([sys.executable, *arguments], cwd=cwd, stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def stalled(folder, count):
    pids = {int(path.name.split("-")[1]) for path in folder.glob("stalled-*")}
    return pids if len(pids) >= count else None


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mogp.commands.publishing.write_report", lambda result, folder: None)
    script, source = {"__name__": "__main__"}, tmp_path / "cell.py"
    source.write_text(SCRIPT)
    exec(compile(SCRIPT, source, "exec"), script)
    return script["run"]


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_script_carries_on_to_the_same_numbers(tmp_path, run, interruption):
    psutil = pytest.importorskip("psutil")

    def is_gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    unbroken = run(jobs=1)
    (tmp_path / "hold").touch()
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    (tmp_path / "script.py").write_text(f"{listen}{SCRIPT}\nrun(out='out', jobs=2)")
    with started("script.py", cwd=tmp_path) as process:
        pids = wait_until(lambda: stalled(tmp_path, 2))
        process.send_signal(interruption)
        wait_until(lambda: all(map(is_gone, pids)))
    (tmp_path / "hold").unlink()
    kept = {path: path.stat().st_ino for path in tmp_path.glob("out/jobs/s*")}
    assert 2 <= len(kept) < 6
    assert run(out="out", jobs=1).curves == unbroken.curves
    assert kept == {path: path.stat().st_ino for path in kept}


def test_every_process_has_one_blas_thread_and_reports_progress(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")

    def work(checkpoint, report):
        (tmp_path / str(os.getpid())).touch()
        for _ in range(3000):  # until the other process has taken the other job
            if len(list(tmp_path.iterdir())) < 2:
                time.sleep(0.05)
        report(os.getpid())
        return os.getpid(), {pool["num_threads"] for pool in threadpool_info()}

    seen, reports = {}, []
    with open_workers(2, None) as workers:
        jobs = [LongJob(work, 1, name, checkpoint=None) for name in "ab"]
        workers(jobs, lambda _, found: seen.update([found]), lambda _, pid: reports.append(pid))
    assert list(seen.values()) == [{1}, {1}]
    assert sorted(reports) == sorted(seen)


def test_a_job_that_reports_every_episode_is_heard_only_now_and_then():
    def work(checkpoint, report):
        for episode in range(10_000):
            report(3 + episode / 10_000)

    reports = []
    perform(LongJob(work, 4, "a", checkpoint=None), reports.append)
    assert reports == pytest.approx([3 + step / 10 for step in range(10)], abs=0.01)


def start_scheduler(stack, home):
    where = home / "scheduler.json"
    options = ("--port", "0", "--scheduler-file", str(where))
    stack.enter_context(started("-m", "dask", "scheduler", *LOOPBACK, *options, cwd=home))
    wait_until(lambda: where.exists() and where.read_text().endswith("}"))
    return json.loads(where.read_text())["address"]


def start_worker(stack, address, home):
    options = ("--no-nanny", "--nthreads", "1", "--local-directory", str(home))
    worker = started("-m", "dask", "worker", address, *LOOPBACK, *options, cwd=home)
    process = stack.enter_context(worker)
    wait_until(lambda: "Registered to" in (home / "log").read_text())
    return process


def test_only_workers_need_the_users_module(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    for folder, names in {"client": ("shared", "private"), "worker": ("shared",)}.items():
        (tmp_path / folder).mkdir()
        for name in names:
            (tmp_path / folder / f"{name}_work.py").write_text(WORK)
    monkeypatch.syspath_prepend(tmp_path / "client")
    shared, private = map(importlib.import_module, ("shared_work", "private_work"))
    found = []
    with ExitStack() as stack:
        address = start_scheduler(stack, tmp_path)
        start_worker(stack, address, tmp_path / "worker")
        workers = stack.enter_context(open_workers(None, address))
        workers([Job(shared.work, 1, "a")], lambda job, files: found.append(files))

        def next_segment(job, count):
            found.append(count)
            return replace(job, state=count) if count < 3 else None

        workers([LongJob(shared.count, 1, "b", checkpoint=None)], next_segment)
        with pytest.raises(shared.OwnError):
            workers([Job(shared.fail, 1, "a")], print)
        with pytest.raises(mogp.InputError, match="worker cannot import private_work"):
            workers([Job(private.work, 1, "a")], print)
    assert found == [42, 1, 2, 3]


def test_a_cluster_that_loses_a_worker_gives_the_local_numbers(tmp_path, run):
    pytest.importorskip("distributed")
    local = run(jobs=1)
    with ExitStack() as stack:
        thread = stack.enter_context(ThreadPoolExecutor(1))
        address, workers = start_scheduler(stack, tmp_path), []
        for name in ("doomed", "survivor"):  # each in its own folder, where there is no `out`
            (home := tmp_path / name).mkdir()
            if name == "doomed":  # it stalls in its first job
                for path in ("hold", "out/jobs/s1", "out/jobs/s2"):
                    (home / path).parent.mkdir(parents=True, exist_ok=True)
                    (home / path).touch()
            workers.append(start_worker(stack, address, home))
        remote = thread.submit(run, scheduler=address)
        wait_until(lambda: stalled(tmp_path / "doomed", 1) or remote.done())
        assert not remote.done(), remote.result()
        workers[0].kill()
        assert remote.result(timeout=180) == local


def test_an_unreachable_scheduler_is_named_and_touches_nothing(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("mogp.runs.workers._CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))  # bound but not listening, so it refuses
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(mogp.InputError, match=f"cannot reach a Dask scheduler at '{address}'"):
            mogp.balance("CamRestaurants", out=tmp_path / "out", scheduler=address)
    assert not (tmp_path / "out").exists()
