"""Whole runs of the command: scaling, the cost of saving, memory, overhead, and the main sweep."""

import contextlib
import io
import subprocess
import sys
import tempfile
import time

import psutil

from benchmarks.timing import header, row
from experiments import cli
from experiments.store.ledger import Ledger
from experiments.studies.error_rates.cell import ErrorCell


def run(*settings: str) -> tuple[float, float, float]:
    """Seconds, and the peak megabytes of the parent and of its largest child."""
    with tempfile.TemporaryDirectory() as folder:
        began, peaks = time.perf_counter(), [0, 0]
        command = [sys.executable, "-m", "experiments", "run", f"output_dir={folder}", *settings]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                children = [child.memory_info().rss for child in process.children()]
                peaks = [max(peaks[0], process.memory_info().rss), max([peaks[1], *children])]
            time.sleep(0.2)
        if process.returncode:
            raise RuntimeError(f"{command} failed")
        return time.perf_counter() - began, peaks[0] / 2**20, peaks[1] / 2**20


def share(owner: object, name: str, *settings: str) -> tuple[float, float]:
    """The seconds of a serial run in this process, and the share of them spent in one function."""
    function, spent = getattr(owner, name), []

    def timed(*arguments: object) -> object:
        began = time.perf_counter()
        found = function(*arguments)
        spent.append(time.perf_counter() - began)
        return found

    setattr(owner, name, timed)
    began = time.perf_counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        if cli.main(["run", f"output_dir={folder}", "n_jobs=1", *settings]):
            raise RuntimeError(f"{settings} failed")
    setattr(owner, name, function)
    total = time.perf_counter() - began
    return total, sum(spent) / total


def main() -> None:
    header("Run", "Measured", "Target")
    seconds, parent, child = run("+sweep=nonnested")
    row(
        [
            "`+sweep=nonnested`, with figures",
            f"{seconds:.0f} s; peak {parent:.0f} MB in the parent, {child:.0f} MB in a worker",
            "about 60 s; 500 MB",
        ]
    )
    study = "grid.n=[100,1000]", "replications=1300000"
    one, two = (run(*study, f"n_jobs={workers}")[0] for workers in (1, 2))
    row(["Two workers against one", f"{one:.0f} s and {two:.0f} s: {one / two:.2f}x", "1.8x"])
    row(["Saving checkpoints", f"{share(Ledger, '_write', 'replications=500000')[1]:.2%} of the run", "3%"])
    cells = (
        "grid.n=50",
        "grid.beta_a={from:0,to:1,count:100}",
        "grid.beta_b={from:0,to:1,count:100}",
        "replications=200",
    )
    seconds, simulating = share(ErrorCell, "simulate", *cells)
    row(
        [
            "10,000 cells of 200 replications at n = 50",
            f"{seconds:.0f} s, {1 - simulating:.0%} of it not simulating",
            "20%",
        ]
    )


def memory() -> None:
    header("Replications at n = 8", "Time", "Peak in the parent", "Peak in a worker")
    for replications in ("1e5", "1e8"):
        seconds, parent, child = run("grid.n=8", "methods=diebold_mariano", "n_jobs=2", f"replications={replications}")
        row([replications, f"{seconds:.0f} s", f"{parent:.0f} MB", f"{child:.0f} MB"])
