from argparse import Namespace
from pathlib import Path

from experiments import ExperimentError
from experiments.reporting.report import publish
from experiments.runner.backends import Pool
from experiments.store.datasets import load
from experiments.studies.kinds import findings_of


def main(arguments: Namespace) -> int:
    if len(arguments.settings) != 1:
        raise ExperimentError("plot takes the folder of one run: python -m experiments plot FOLDER")
    folder = Path(arguments.settings[0])
    print(publish(findings_of(load(folder)), folder, Pool(1).map))
    print(f"\nRedrawn in {folder}: report.html, figures/ and tables/.")
    return 0
