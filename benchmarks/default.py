"""The default comparison, beside that of the first release. It needs a clone with its history."""

import json
import os
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import drmst
from benchmarks.timing import duration, header, race, row

RELEASE = "6177748"
ROOT = Path(__file__).parents[1]
SIZES = (1000, 100_003, 1_000_003)  # the large ones are prime, which is the worst for a Fourier transform
PAIRS = {"non-nested": ("y ~ a + b + c", "y ~ d + e + f"), "nested": ("y ~ a + b", "y ~ a + b + c + d")}
ROWS = {"a table": {}, "a series": {"tau": "auto"}, "clusters": {"cluster": "group"}}


def table(n: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.normal(size=(n, 7)), columns=list("abcdefy")).eval("y = y + a")
    return df.assign(group=rng.integers(n // 20, size=n), count=rng.negative_binomial(1, 1 / (1 + np.exp(df.a / 2))))


def calls(df: pd.DataFrame) -> dict[str, partial]:
    found = {
        f"{pair}, {rows}": partial(drmst.compare, *formulas, data=df, **options)
        for pair, formulas in PAIRS.items()
        for rows, options in ROWS.items()
    }
    return found | {"plain losses": partial(drmst.compare, df.a.to_numpy() ** 2, df.b.to_numpy() ** 2)}


def timed_in(library: str | Path, n: int) -> dict[str, float]:
    """In a process of its own, so that either version can be the one imported."""
    command = [sys.executable, "-P", "-m", "benchmarks.default", str(n)]
    return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": f"{library}{os.pathsep}{ROOT}"}))


def main() -> None:
    with tempfile.TemporaryDirectory() as old:
        archive = subprocess.check_output(["git", "archive", RELEASE, "drmst"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
        turns = [[[timed_in(library, n) for library in (ROOT, old)] for n in SIZES] for _ in range(3)]
    header("10 parameters in all", *(f"n = {n:,}" for n in SIZES), "Peak memory a row")
    for name, call in calls(table(SIZES[-1])).items():
        best = np.min([[[times[name] for times in both] for both in turn] for turn in turns], 0)
        tracemalloc.start()
        call()
        memory = f"{tracemalloc.get_traced_memory()[1] / SIZES[-1]:.0f} bytes"
        tracemalloc.stop()
        row([name, *(f"{duration(now)} ({now / before:.1f}x)" for now, before in best), memory])

    header("`zero_inflation`, negative binomial, n = 1,000", "Time", "Target")
    df, plain = table(1000), drmst.Regression("count ~ a + b", "negbin")
    inflated = drmst.Regression("count ~ a + b", "zeroinfl_negbin", zero="~ c + d")
    results = []
    for share in np.linspace(0, 0.6, 13):
        data = df.assign(count=df["count"] * ((df.c < 1) | (np.random.default_rng(1).random(1000) > share)))
        results += race(partial(drmst.compare, plain, inflated, data=data), rounds=1)
    row(["Fastest and slowest of 13 strengths", f"{duration(min(results))} and {duration(max(results))}", "5 s"])


if __name__ == "__main__":
    found = calls(table(int(sys.argv[1])))
    print(json.dumps(dict(zip(found, race(*found.values(), rounds=3), strict=True))))
