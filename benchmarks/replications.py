"""Replications through the runner, with both stages and checkpoints, against the peer loop and the draws."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.timing import duration, header, race, repeated, row
from experiments import batched
from experiments.config.catalogue import Catalogue
from experiments.config.resolve import resolve
from experiments.dgps.normals import standard_normal
from experiments.runner.backends import Pool
from experiments.runner.execute import execute
from experiments.runner.plan import Plan
from experiments.store.ledger import Ledger

SECONDS = 0.4  # for each turn of each contestant
CURVE = "{{_target_:drmst.Nonlinear,formula:'y ~ (m*{}+b)**2',start:{{m:0.3,b:1.0}}}}"


@batched
def any_family(rng: np.random.Generator, replications: int, n: int, family: str, k: int = 1) -> object:
    return peers.draw(rng, (replications, n), family, k, standard_normal)


def runner(*overrides: str) -> tuple[Callable[[], None], int]:
    plan = Plan(resolve(overrides, Catalogue()).config)
    job = plan.jobs()[0]
    count = job.cell.block * max(round(SECONDS / job.cost / job.cell.block), 1)

    def run() -> None:
        with tempfile.TemporaryDirectory() as folder:
            execute([job._replace(replications=count)], Ledger(Path(folder)), Pool(1), title=None)

    return run, count


def against_peer(label: str, target: str, n: int, family: str, k: int, *overrides: str) -> None:
    rng = np.random.default_rng(0)
    peer, draw = (
        partial(peers.replication, rng, n, family, k),
        partial(rng.standard_normal, out=np.empty((100 if n < 1e4 else 1, 2 * k + 1, n))),
    )
    loops = max(round(SECONDS / race(peer, rounds=1)[0]), 1)
    run, count = runner(f"grid.n={n}", *overrides)
    ours, theirs, drawing = np.divide(
        race(run, repeated(peer, loops), repeated(draw, 3)), [count, loops, 3 * len(draw.keywords["out"])]
    )
    row([label, f"{n:,}", duration(ours), duration(theirs), f"{theirs / ours:.1f}x", target, f"{ours / drawing:.2f}"])


def main() -> None:
    header("Replication", "n", "drmst", "Peer loop", "Speed-up", "Target", "Time over that of the draws")
    for n, target in ((20, ""), (100, "15x"), (1000, "6x"), (10_000, "4.5x"), (1_000_000, "")):
        against_peer("linear", target, n, "gaussian", 1)
    for n, target in ((100, "40x"), (1000, "12x"), (10_000, "5x")):
        against_peer("logit", target, n, "logit", 1, "dgp=logistic")
    for k in (20, 50):
        against_peer(
            f"linear, {k} regressors each", "3x" * (k == 20), 1000, "gaussian", k, f"grid.k_a={k}", f"grid.k_b={k}"
        )
    against_peer("logit, 20 regressors each", "3x", 1000, "logit", 20, "dgp=logistic", "grid.k_a=20", "grid.k_b=20")
    for family in ("least_squares", "lognormal", "gamma", "probit", "mnlogit", "poisson", "negbin", "nonlinear"):
        dgp = "dgp._target_=benchmarks.replications.any_family", f"dgp.family={family}"
        against_peer(family, "3x", 1000, family, 1, *dgp, *(f"pair.{key}={value}" for key, value in _pair(family)))


def _pair(family: str) -> list[tuple[str, str]]:
    if family == "nonlinear":
        return [(side, CURVE.format(f"x_{side}")) for side in "ab"]
    return [("a", "'y ~ x_a'"), ("b", "'y ~ x_b'"), ("family", family)]


def settings() -> None:
    header("Linear replication, n = 1,000", "Time", "Over the first row")
    cases = {"drmst, tau = 1": ["grid.tau=1"], "drmst, tau = 20 (target: 2)": ["grid.tau=20"]}
    wide = ["grid.k_a=5", "grid.k_b=1"]
    cases |= {
        f"{method}, 10 parameters": [f"methods={method}", *wide]
        for method in ("drmst", "vuong", "corrected", "nondegenerate", "clarke", "diebold_mariano", "ratio")
    }
    cases["robust_lr, 11 parameters"] = ["methods=robust_lr", "pair=nested", "grid.k_a=3"]
    runs, counts = zip(*(runner("grid.n=1000", *overrides) for overrides in cases.values()), strict=True)
    times = np.divide(race(*runs), counts)
    for label, seconds in zip(cases, times, strict=True):
        row([label, duration(seconds), f"{seconds / times[0]:.2f}"])
