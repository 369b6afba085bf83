"""Imports run downward only."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# From the bottom. A module may import from its own line and from earlier ones.
LAYERS = [
    "",
    "drmst.numerics",
    "drmst.core",
    "drmst.weighted_chi2",
    "drmst.geometry",
    "drmst.formulas",
    "drmst.files drmst.models",
    "drmst.adapters",
    "drmst.inference",
    "drmst.results",
    "drmst.api",
    "drmst.analysis",
    "drmst.cli drmst.__main__ drmst.extend",
    "experiments.values",
    "experiments.core",
    "experiments.dgps",
    "experiments.plugins",
    "experiments.store",
    "experiments.reporting experiments.studies",
    "experiments.config",
    "experiments.runner",
    "experiments.verification",
    "experiments.commands",
    "experiments.cli experiments.__main__",
    "",
]
HEIGHTS = {name: height for height, line in enumerate(LAYERS) for name in line.split()}
FILES = [
    path
    for package in ("drmst", "experiments")
    for path in (ROOT / package).rglob("*.py")
    if path != ROOT / package / "__init__.py"
]


def imports(node):
    """All that are run, which leaves out those for type checkers."""
    if isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


def test_imports_run_downward():
    upward = []
    for path in FILES:
        package, part = path.relative_to(ROOT).with_suffix("").parts[:2]
        for name in imports(ast.parse(path.read_text(encoding="utf-8"))):
            foreign = package == "drmst" and name.split(".")[0] in ("experiments", "hydra", "joblib", "xarray")
            if foreign or HEIGHTS.get(".".join(name.split(".")[:2]), 0) > HEIGHTS[f"{package}.{part}"]:
                upward.append(f"{path.name} imports {name}")
    assert not upward


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import drmst, drmst.cli, experiments.cli", "scipy numba pandas hydra"),
        ("import drmst; drmst.compare([1, 2, 4, 3, 5], [0] * 5)", "pandas formulaic matplotlib statsmodels"),
        ("import experiments.runner.worker, experiments.studies", "pandas xarray matplotlib hydra"),
    ],
)
def test_imports_stay_light(code, unwanted):
    loaded = subprocess.run(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"],
        capture_output=True,
        text=True,
        check=True,
        cwd=ROOT,
    )
    assert not set(unwanted.split()) & set(loaded.stdout.split())
