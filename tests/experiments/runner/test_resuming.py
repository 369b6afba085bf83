"""Nothing lost and nothing mixed."""

import errno
import os
import shutil
import signal
import socket
import subprocess
import sys

import psutil
import pytest
from running import NO_FIGURES, ROOT, contents, load, run, start, wait_until

from experiments.cli import main
from experiments.store import files
from experiments.studies.error_rates.cell import ErrorCell

SMALL = "grid.n=[30,60]", "replications=450", "n_jobs=1", NO_FIGURES
# The plug-in sleeps, so a run lasts long enough to interrupt on any machine without using it up.
SLOW = """
import time
from experiments import batched

@batched
def slow(rng, replications, n):
    time.sleep(0.1)
    x_a, x_b, e = rng.standard_normal((3, replications, n))
    return {"x_a": x_a, "x_b": x_b, "y": x_a + x_b + e}

def gap(n):
    return 0
"""


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    """The arguments of a run of several seconds, and its result when nothing disturbs it."""
    folder = tmp_path_factory.mktemp("plug-in")
    (folder / "sleepy.py").write_text(SLOW)
    arguments = (
        "run",
        "--config-dir",
        folder,
        "dgp._target_=sleepy.slow",
        "dgp.risk_gap=sleepy.gap",
        "pair=linear",
        "grid.n=[20,30]",
        "replications=4000",
        NO_FIGURES,
    )
    finish(start(*arguments, "n_jobs=2", f"output_dir={folder / 'whole'}"))
    return arguments, load(folder / "whole")


def finish(process):
    _, err = process.communicate(timeout=180)
    assert process.returncode == 0, err
    return err


def wait_for_checkpoint(folder):
    wait_until(lambda: list(folder.glob("checkpoints/*.npz")))


def alive(processes):
    return [process for process in processes if process.is_running() and process.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.parametrize("how", ["Ctrl-C", "SIGTERM", "SIGKILL"])
def test_an_interrupted_run_resumes_to_the_same_bits(tmp_path, slow, how):
    arguments, whole = (*slow[0], "n_jobs=2", f"output_dir={tmp_path}"), slow[1]
    process = start(*arguments)
    wait_for_checkpoint(tmp_path)
    children = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, signal.SIGINT) if how == "Ctrl-C" else process.send_signal(getattr(signal, how))
    _, err = process.communicate(timeout=60)
    assert how == "SIGKILL" or ("same command resumes" in err and "Traceback" not in err)
    wait_until(lambda: not alive(children), 20)
    assert not (tmp_path / "error_rates.nc").exists()
    assert "Reusing saved work" in finish(start(*arguments))
    assert load(tmp_path).equals(whole)


def test_a_dead_worker_costs_nothing_and_a_second_run_is_kept_out(tmp_path, slow, capsys):
    arguments = *slow[0], "n_jobs=2", f"output_dir={tmp_path}"
    process = start(*arguments)
    wait_for_checkpoint(tmp_path)
    next(child for child in psutil.Process(process.pid).children() if "LokyProcess" in " ".join(child.cmdline())).kill()
    assert main(list(map(str, arguments))) == 2
    assert "in progress" in capsys.readouterr().err
    finish(process)
    assert load(tmp_path).equals(slow[1])


def test_dask_workers_need_no_shared_disk_and_one_may_die(tmp_path, slow):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, options = (
        f"tcp://127.0.0.1:{port}",
        {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(ROOT)}, "stderr": subprocess.DEVNULL},
    )
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    commands = [["scheduler", "--port", str(port)], *[["worker", address, "--nthreads", "1", "--no-nanny"]] * 2]
    cluster = [subprocess.Popen([sys.executable, "-m", "dask", *command, *local], **options) for command in commands]
    try:
        process = start(*slow[0], "backend=dask", f"backend.address={address}", f"output_dir={tmp_path / 'out'}")
        wait_for_checkpoint(tmp_path / "out")
        cluster[1].kill()
        finish(process)
    finally:
        for member in cluster:
            member.kill()
            member.wait()
    assert load(tmp_path / "out").equals(slow[1])


def test_a_local_dask_cluster(tmp_path, slow):
    finish(start(*slow[0], "backend=dask", "n_jobs=2", f"output_dir={tmp_path}"))
    assert load(tmp_path).equals(slow[1])


@pytest.fixture
def simulated(monkeypatch):
    """The replications that are simulated for the record, by n."""
    spans, simulate = [], ErrorCell.simulate

    def spy(cell, start, stop):
        if sys._getframe(1).f_globals["__name__"].endswith("worker"):
            spans.append((cell.process.n, start, stop))
        return simulate(cell, start, stop)

    monkeypatch.setattr(ErrorCell, "simulate", spy)
    return spans


def test_extending_a_run_reuses_its_work(tmp_path, simulated):
    larger = *SMALL, "grid.n=[30,45,60]", "replications=700"
    expected = run(tmp_path / "fresh", *larger)
    run(tmp_path / "grown", *SMALL)
    simulated.clear()
    assert run(tmp_path / "grown", *larger).equals(expected)
    assert sorted((n, start) for n, start, _ in simulated if n != 45) == [(30, 450), (60, 450)]


@pytest.mark.parametrize("damage", ["cut", "flipped", "emptied", "copied"])
def test_a_damaged_checkpoint_is_recomputed(tmp_path, damage):
    expected = run(tmp_path, *SMALL)
    (path,) = tmp_path.glob("checkpoints/*")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    if damage == "copied":
        shutil.copy(path, path.with_name("part-copy.npz"))
    else:
        path.write_bytes({"cut": content[:-50], "flipped": content, "emptied": b""}[damage])
    assert run(tmp_path, *SMALL).equals(expected)


@pytest.mark.parametrize("writes", [0, 2, 3, 4, 6])
def test_a_full_disk_loses_nothing(tmp_path, monkeypatch, capsys, writes):
    expected, left = run(tmp_path / "whole", *SMALL), iter(range(writes))

    def fsync(descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(files.os, "fsync", fsync)
        assert main(["run", f"output_dir={tmp_path / 'full'}", *SMALL]) == 1
    assert "No space left" in capsys.readouterr().err
    assert not list(tmp_path.rglob("*.partial"))
    assert run(tmp_path / "full", *SMALL).equals(expected)


@pytest.mark.parametrize(
    "change",
    ["seed=1", "replications=300", "grid.n=30", "penalties=none", "pair=nested", "alpha=0.1", "target_mcse=0.05"],
)
def test_a_different_run_is_refused_and_left_untouched(tmp_path, capsys, change):
    run(tmp_path, *SMALL)
    before = contents(tmp_path)
    assert main(["run", f"output_dir={tmp_path}", *SMALL, change]) == 2
    assert "holds a different run" in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    assert main(["run", f"output_dir={tmp_path}", *SMALL]) == 2
    assert contents(tmp_path) == {tmp_path / "config.yaml": b"mine"}


def test_editing_a_module_that_a_plug_in_imports_makes_a_different_run(tmp_path):
    (tmp_path / "outer.py").write_text("def halved(fit):\n    if fit.nobs == 45:\n        import inner\n    return 0\n")
    (tmp_path / "inner.py").write_text("SIZE = 1\n")
    arguments = (
        "run",
        "--config-dir",
        tmp_path,
        *SMALL,
        "penalties=[{_target_:outer.halved}]",
        f"output_dir={tmp_path / 'out'}",
    )
    finish(start(*arguments))
    (tmp_path / "inner.py").write_text("SIZE = 20\n")
    assert "other code" in start(*arguments).communicate()[1]
