"""`drmst compare FILE`. It imports nothing heavy until the arguments are read."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import drmst


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        _compare(arguments)
    except (ValueError, OSError, MemoryError) as error:
        print("error:", *(str(error) or "Out of memory. Use fewer rows or terms.").split(), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="drmst", description="Test whether one model really fits better than another."
    )
    parser.add_argument("--version", action="version", version=drmst.__version__)
    command = parser.add_subparsers(dest="command", required=True).add_parser(
        "compare",
        help="compare two formulas on a data file",
        epilog='example: drmst compare data.csv --a "y ~ x1" --b "y ~ x2 + x3"',
    )
    add = command.add_argument
    add("file", type=Path, help="CSV, TSV, Excel, Stata or Parquet")
    add("--a", required=True, metavar="FORMULA", help="model A; negative differences favour it")
    add("--b", required=True, metavar="FORMULA", help="model B")
    add(
        "--family",
        type=str.lower,
        default="gaussian",
        help="such as logit, poisson, negbin or gamma (default: gaussian)",
    )
    add("--family-b", type=str.lower, metavar="FAMILY", help="B's family, if it differs")
    add("--method", type=str.lower, default="auto", help="such as drmst, vuong, corrected or robust_lr (default: auto)")
    add("--penalty", type=str.lower, default="auto", help="such as none, bias, aic or bic")
    add(
        "--tau",
        type=lambda text: int(text) if text.isdecimal() else text,
        help="rows further apart are independent; or auto",
    )
    add("--time", metavar="COLUMN", help="order the rows by this column and treat them as a time series")
    add("--cluster", metavar="COLUMN", help="groups of dependent rows")
    add("--weights", metavar="COLUMN", help="frequency weights")
    add("--alpha", type=float, default=0.05, help="the level (default: 0.05)")
    add("--no-pretest", action="store_true", help="skip stage one, for strictly non-nested models")
    add("--plot", type=Path, metavar="FILE", help="save a figure of the row differences")
    output = command.add_mutually_exclusive_group()
    for name in ("json", "markdown", "latex"):
        output.add_argument(
            f"--{name}", dest="output", action="store_const", const=f"to_{name}", help=f"print {name} and not text"
        )
    reading = command.add_argument_group("reading the file").add_argument
    reading("--encoding", default="utf-8-sig", help="default: UTF-8")
    reading(
        "--separator", type=lambda text: "\t" if text in ("tab", r"\t") else text, help="default: found from the file"
    )
    reading(
        "--decimal", choices=[".", ","], metavar="MARK", help="for numbers such as 1,234 that could be read either way"
    )
    reading("--sheet", help="of a workbook (default: the first that has the columns)")
    return parser


def _compare(arguments: argparse.Namespace) -> None:
    from drmst.adapters.files import ReadOptions, read_table
    from drmst.api import check_options

    check_options(arguments.method, arguments.penalty, arguments.tau, arguments.cluster, arguments.alpha)
    a, b = (
        drmst.Regression(arguments.a, arguments.family),
        drmst.Regression(arguments.b, arguments.family_b or arguments.family),
    )
    used = sorted({name for name, _ in a.needs | b.needs} | ({arguments.weights} - {None}))
    identifiers = tuple(name for name in (arguments.time, arguments.cluster) if name and name not in used)
    needed = list(dict.fromkeys([*used, *identifiers]))
    reading = ReadOptions(arguments.encoding, arguments.separator, arguments.decimal, arguments.sheet, identifiers)
    table, account = read_table(arguments.file, needed, reading)
    # Machine-readable output keeps standard output to itself.
    print(*account, "", sep="\n", file=sys.stderr if arguments.output else sys.stdout)
    tau = arguments.tau
    if arguments.time:
        table = _in_time_order(table, arguments.time, arguments.cluster)
        tau = "auto" if tau is None and not arguments.cluster else tau
    options = {name: getattr(arguments, name) for name in ("method", "penalty", "cluster", "weights", "alpha")}
    result = drmst.compare(a, b, data=table, tau=tau, pretest=not arguments.no_pretest, **options)
    print(getattr(result, arguments.output or "summary")())
    if arguments.plot:
        result.plot().savefig(arguments.plot, dpi=200)


def _in_time_order(table: Any, name: str, cluster: str | None) -> Any:
    from drmst.adapters.cells import times
    from drmst.messages import name_rows

    when = times(name, table[name])
    if (
        repeats := table.index[table[[cluster] if cluster else []].assign(**{"<time>": when}).duplicated(keep=False)]
    ).size:
        raise drmst.ComparisonError(
            f"Times repeat in {name_rows(repeats)}. Keep one row for each, or for a panel add --cluster with the unit."
        )
    return table.loc[when.sort_values(kind="stable").index]
