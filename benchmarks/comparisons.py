"""One comparison at a time, through the library and the command line, beside statsmodels."""

import shutil
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm

import drmst
from benchmarks import peers
from benchmarks.timing import duration, header, race, repeated, row

DAVIES = """
library(CompQuadForm); set.seed(0); w <- matrix(rnorm(120000)^2, 6); x <- colSums(w) * rexp(20000) * 2
cat(min(replicate(5, system.time(for (i in 1:20000) suppressWarnings(davies(x[i], w[, i])))[3])) / 20000)
"""
KINDS = {
    "gaussian": sm.OLS,
    "logit": sm.Logit,
    "probit": sm.Probit,
    "poisson": sm.Poisson,
    "negbin": sm.NegativeBinomial,
    "mnlogit": sm.MNLogit,
}


def frame(n: int, family: str, k: int) -> tuple[pd.DataFrame, list[str]]:
    data = peers.draw(np.random.default_rng(0), (n,), family, k)
    parts = {f"{name}{j}": data[f"x_{name}"].reshape(n, k)[:, j] for name in "ab" for j in range(k)}
    return pd.DataFrame({"y": data["y"], **parts}), [
        f"y ~ {' + '.join(f'{name}{j}' for j in range(k))}" for name in "ab"
    ]


def fit_arrays(family: str, y: np.ndarray, designs: list[np.ndarray]) -> list[object]:
    return [KINDS[family](y, x).fit(**({} if family == "gaussian" else {"disp": 0})) for x in designs]


def fit_formulas(family: str, formulas: list[str], df: pd.DataFrame) -> list[object]:
    return [KINDS[family].from_formula(f, df).fit(**({} if family == "gaussian" else {"disp": 0})) for f in formulas]


def library() -> None:
    header(
        "Family",
        "n",
        "Regressors each",
        "Two fits in statsmodels",
        "`compare` on them",
        "The two from formulas",
        "`compare` from formulas",
    )
    cases = [("gaussian", 20, 1), ("gaussian", 200, 3), ("logit", 200, 3), ("gaussian", 10_000, 50)]
    cases += [(family, 100_000, 10) for family in ("probit", "poisson", "negbin", "mnlogit")]
    for family, n, k in [*cases, ("gaussian", 10**6, 10), ("logit", 10**6, 10)]:
        df, formulas = frame(n, family, k)
        designs = [sm.add_constant(df.filter(regex=f"^{name}").to_numpy()) for name in "ab"]
        fitting = partial(fit_arrays, family, df.y.to_numpy(), designs)
        ours = partial(drmst.compare, *formulas, data=df, family=family)
        contestants = fitting, partial(drmst.compare, *fitting()), partial(fit_formulas, family, formulas, df), ours
        loops = max(2000 // n, 1)
        times = race(*(repeated(contestant, loops) for contestant in contestants), rounds=5 if n < 1e5 else 2)
        row([family, f"{n:,}", k, *(duration(seconds / loops) for seconds in times)])


def small_calls() -> None:
    header("Call", "Time", "Target")
    df, formulas = frame(100, "gaussian", 2)
    fits = [drmst.Regression(formula).fit(df) for formula in formulas]

    def bare(**options: object) -> object:
        return drmst.compare(*(drmst.Fit(fit.loss, fit.score, fit.hessian) for fit in fits), **options).decision

    for method in ("auto", "drmst", "nondegenerate"):
        row(
            [
                f"`compare` of two `Fit`s, n = 100, `{method}`",
                duration(race(repeated(partial(bare, method=method), 100))[0] / 100),
                "1 ms",
            ]
        )
    many = peers.draw(np.random.default_rng(0), (100_000, 50), "gaussian", 1)
    row(
        [
            "`compare` of 100,000 data sets, n = 50",
            duration(race(lambda: drmst.compare("y ~ x_a", "y ~ x_b", data=many), rounds=1)[0]),
            "",
        ]
    )
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(20_000, 6)) ** 2
    seconds = race(partial(drmst.weighted_chi2.sf, weights.sum(1) * rng.exponential(2, 20_000), weights))[0] / 20_000
    davies = float(subprocess.check_output(["Rscript", "-e", DAVIES], text=True)) if shutil.which("Rscript") else None
    row(
        [
            "Weighted chi-square, 6 weights, a value",
            duration(seconds),
            f"half of `davies`, which takes {duration(davies) if davies else '(needs R)'}",
        ]
    )


def growth() -> None:
    header("Logit from formulas, 3 regressors each", "Time a row", "Peak memory a row")
    for n in (10**5, 10**6, 10**7):
        df, formulas = frame(n, "logit", 3)
        call = partial(drmst.compare, *formulas, data=df, family="logit")
        seconds = race(call, rounds=1)[0]
        tracemalloc.start()
        call()
        row([f"n = {n:,}", f"{seconds / n * 1e9:.0f} ns", f"{tracemalloc.get_traced_memory()[1] / n:.0f} bytes"])
        tracemalloc.stop()


def commands() -> None:
    def python(*arguments: object) -> partial:
        return partial(subprocess.run, [sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)

    header("Command", "Time", "Peer", "Its time")
    numpy, *ours = race(
        python("-c", "import numpy"), python("-c", "import drmst"), python("-m", "experiments", "--help")
    )
    for name, seconds in zip(("import drmst", "python -m experiments --help"), ours, strict=True):
        row([f"`{name}`", duration(seconds), "`import numpy`", duration(numpy)])
    with tempfile.TemporaryDirectory() as folder:
        for n in (200, 10**6):
            df, (a, b) = frame(n, "logit", 10)
            df.to_csv(path := Path(folder) / "data.csv", index=False, float_format="%.6g")
            script = (
                f"import pandas as pd, statsmodels.formula.api as smf; d = pd.read_csv({str(path)!r}); "
                f"[smf.logit(f, d).fit() for f in {(a, b)}]"
            )
            times = race(
                python("-m", "drmst", "compare", path, "--a", a, "--b", b, "--family", "logit"),
                python("-c", script),
                rounds=2,
            )
            row(
                [
                    f"`drmst compare`, logit, n = {n:,}",
                    duration(times[0]),
                    "pandas and statsmodels' two fits",
                    duration(times[1]),
                ]
            )
