"""`drmst compare FILE`. It imports nothing heavy until the arguments are read."""

import argparse
import codecs
import io
import sys
from collections.abc import Sequence
from pathlib import Path

import drmst


def main(argv: Sequence[str] | None = None) -> int:
    _escape_unprintable(sys.stderr)
    arguments = _parser().parse_args(argv)
    _escape_unprintable(sys.stdout, arguments.output)
    try:
        _compare(arguments)
    except (ValueError, OSError, MemoryError) as error:
        print("error:", *(str(error) or "Out of memory. Use fewer rows or terms.").split(), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _escape_unprintable(stream: object, notation: str | None = None) -> None:
    """Write a letter that the console lacks as the notation's own escape."""
    codecs.register_error("latex", _as_latex_symbol)
    escapes = {"to_markdown": "xmlcharrefreplace", "to_latex": "latex"}
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors=escapes.get(notation or "", "backslashreplace"))


def _as_latex_symbol(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return f"\\symbol{{{ord(error.object[error.start])}}}", error.start + 1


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
    add("file", type=Path, help="CSV, TSV, Excel, Stata or Parquet, plain or compressed")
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
        help="rows further apart are independent; auto for a time series; 0 for independent rows",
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
    reading(
        "--similar-labels",
        choices=["same", "distinct"],
        help="for labels such as a and A, or 1.1 and 1.10, that could be one or two",
    )
    return parser


def _compare(arguments: argparse.Namespace) -> None:
    from drmst.files.columns import Roles
    from drmst.files.reading import ReadOptions, read_table
    from drmst.files.times import in_time_order
    from drmst.results.checked import check_options

    check_options(arguments.method, arguments.penalty, arguments.tau, arguments.cluster, arguments.alpha)
    a = drmst.Regression(arguments.a, arguments.family)
    b = drmst.Regression(arguments.b, arguments.family_b or arguments.family)
    used = {name for name, _ in a.needs | b.needs} | ({arguments.weights} - {None})
    measured = {name for model in (a, b) for name, _ in model.needs if name not in model.label_columns}
    lagged = any(lag for _, lag in a.needs | b.needs)
    roles = Roles(sorted(used), used - measured - {arguments.weights}, arguments.time, arguments.cluster, lagged)
    reading = ReadOptions(
        arguments.encoding, arguments.separator, arguments.decimal, arguments.sheet, arguments.similar_labels
    )
    file = read_table(arguments.file, roles, reading)
    # Machine-readable output keeps standard output to itself.
    print(*file.account, "", sep="\n", file=sys.stderr if arguments.output else sys.stdout)
    table, tau = file.table, arguments.tau
    if file.times is not None:
        table = in_time_order(table, file.times, file.clusters)
        tau = "auto" if tau is None and not arguments.cluster else tau
    options = {name: getattr(arguments, name) for name in ("method", "penalty", "weights", "alpha")}
    result = drmst.compare(
        a, b, data=table, tau=tau, cluster=file.clusters, pretest=not arguments.no_pretest, **options
    )
    print(getattr(result, arguments.output or "summary")())
    if arguments.plot:
        result.plot().savefig(arguments.plot, dpi=200)
