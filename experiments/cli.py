"""The command line. It imports nothing heavy until a command is chosen."""

import argparse
import io
import signal
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path

from experiments import ExperimentError

COMMANDS = {
    "run": "simulate one study, or a sweep of them",
    "verify": "check the claims of both papers; the exit status is 1 if one fails",
    "plot": "redraw the figures, tables and report of FOLDER without simulating",
    "replay": "regenerate one replication of FOLDER and show its full comparison",
    "list": "show the sweeps, DGPs, pairs, methods and penalties",
}
EXAMPLES = """examples:
  python -m experiments run +sweep=nonnested
  python -m experiments run dgp=regression pair=linear 'grid.n=[100,1000]' 'penalties=[none,bias]'
  python -m experiments run --config-dir my_folder +sweep=mine target_mcse=0.001 --dry-run
  python -m experiments replay FOLDER n=100 replication=17

settings of every run: replications, seed, n_jobs, backend, output_dir, target_mcse
of error-rate studies: dgp, pair, grid.KEY, methods, penalties, alpha"""


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(
        prog="python -m experiments",
        description="Monte Carlo studies of model selection tests.\n\ncommands:\n"
        + "\n".join(f"  {name:8}{about}" for name, about in COMMANDS.items()),
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", help="one of the commands above")
    parser.add_argument("settings", nargs="*", help="a FOLDER, and settings as key=value")
    parser.add_argument(
        "--config-dir", action="append", type=Path, default=[], help="a folder of your own code and configs"
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="print the cells, replications and expected time, and stop"
    )
    parser.add_argument("--cfg", action="store_true", help="print the resolved config, and stop")
    arguments = parser.parse_intermixed_args(argv)
    if arguments.command not in COMMANDS:
        nearest = get_close_matches(arguments.command, COMMANDS, 1, 0)[0]
        parser.exit(2, f"error: Unknown command {arguments.command!r}. Did you mean {nearest!r}?\n")
    from drmst import ComparisonError
    from experiments.plugins.sources import fresh_plugins

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with fresh_plugins():
            return import_module(f"experiments.commands.{arguments.command}").main(arguments)
    except KeyboardInterrupt:
        return _stop("Interrupted. Finished work is saved, and the same command resumes.", 130)
    except (ExperimentError, ComparisonError) as error:
        return _stop(f"error: {error}", 2)
    except OSError as error:
        return _stop(f"error: {error}. Free some space or check the folder; the same command then resumes.", 1)
    except MemoryError:
        return _stop("error: Out of memory. Lower n_jobs or grid.n; the same command then resumes.", 1)


def _stop(message: str, status: int) -> int:
    print(" ".join(message.split()), file=sys.stderr)
    return status
