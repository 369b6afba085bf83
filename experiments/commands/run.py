import shlex
from argparse import Namespace

from drmst.results.markup import text_table
from experiments.config.catalogue import Catalogue, as_typed
from experiments.config.resolve import resolve
from experiments.config.settings import Settings
from experiments.runner.backends import local_workers
from experiments.runner.execute import seconds_left
from experiments.runner.plan import PILOT, Plan
from experiments.runner.running import run_plan
from experiments.store.ledger import Ledger

MACHINE_KEYS = ("n_jobs", "backend", "output_dir")  # no result depends on these
UNITS = {"days": 86400, "hours": 3600, "minutes": 60}


def main(arguments: Namespace) -> int:
    settings = resolve(arguments.settings, Catalogue(arguments.config_dir))
    plan = Plan(settings.config, arguments.config_dir)
    if not show_instead(plan, settings, arguments):
        with run_plan(plan, settings, reproducing_command(arguments)) as finished:
            print(finished.summary)
            print(f"\nResults are in {finished.folder}: report.html, figures/, tables/ and a .nc file for each study.")
    return 0


def show_instead(plan: Plan, settings: Settings, arguments: Namespace) -> bool:
    """Answer --cfg or --dry-run, if either was given."""
    if arguments.cfg:
        print(plan.as_yaml(), end="")
    elif arguments.dry_run:
        print(dry_run(plan, settings))
    return arguments.cfg or arguments.dry_run


def reproducing_command(arguments: Namespace) -> str:
    folders = [word for folder in arguments.config_dir for word in ("--config-dir", str(folder))]
    settings = [setting for setting in arguments.settings if not setting.lstrip("+").startswith(MACHINE_KEYS)]
    return as_typed(shlex.join(["python", "-m", "experiments", arguments.command, *folders, *settings]))


def dry_run(plan: Plan, settings: Settings) -> str:
    target, workers = plan.config.target_mcse, local_workers(settings.n_jobs)
    each = plan.config.replications if target is None else round(0.25 / target**2) + PILOT
    bound = "" if target is None else "at most "
    rows = [("study", "cells", "replications a cell", "CPU time")]
    for study in plan.studies:
        own, cost = study.replications(each), sum(plan.costs[study.name])
        rows.append((study.name, f"{len(study.points()):,}", f"{bound}{own:,}", _duration(own * cost)))
    seconds = seconds_left(plan.jobs(each), Ledger())
    return (
        f"{text_table(rows)}\n\nEstimated time: {bound}{_duration(seconds / workers)} with n_jobs={workers}, and a few "
        f"seconds for each study's figures. Output would go to {settings.output_dir or plan.default_folder}."
    )


def _duration(seconds: float) -> str:
    size, unit = next(((size, unit) for unit, size in UNITS.items() if seconds >= 2 * size), (1, "seconds"))
    return f"{seconds / size:.1f} {unit}"
