"""Everything that is made from the stored datasets: figures, tables and one self-contained page."""

import base64
import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import xarray as xr

from experiments.core.labels import value_text
from experiments.core.tally import Map
from experiments.reporting import drawings as figures
from experiments.reporting import tables
from experiments.store.datasets import config_of, node_of
from experiments.store.files import write_whole
from experiments.studies.error_rates.performance import grid_dims

PAGE_ROWS = 300  # of each table on the page; the CSV files have them all
LATEX_ROWS = 3000


def publish(datasets: Mapping[str, xr.Dataset], folder: Path, parallel_map: Map) -> str:
    """Write it all, and return the short tables as text."""
    sections = {study: _section(study, dataset, folder) for study, dataset in datasets.items()}
    wanted = [(study, name) for study, dataset in datasets.items() for name in figures.drawings(dataset)]
    drawn = parallel_map(figures.draw, [(datasets[study], name) for study, name in wanted])
    for study in datasets:  # an earlier run may have had other figures
        for path in folder.glob(f"figures/{study}_*.p[nd][gf]"):
            path.unlink()
    for (study, name), (caption, files, failure) in zip(wanted, drawn, strict=True):
        for kind, content in files.items():
            write_whole(folder / "figures" / f"{study}_{name}.{kind}", content)
        if files:
            sections[study]["pictures"].append({"caption": caption, "png": base64.b64encode(files["png"]).decode()})
        if failure:
            sections[study]["undrawn"].append(note := f"Figure {name} of study {study} could not be drawn: {failure}")
            print(f"warning: {note}", file=sys.stderr)
    first = next(iter(datasets.values()))
    template = jinja2.Environment(
        loader=jinja2.PackageLoader("experiments", "reporting"), autoescape=True
    ).get_template("report.html.jinja")
    facts = {"config": config_of(first), "attrs": first.attrs, "versions": json.loads(first.attrs["versions"])}
    write_whole(folder / "report.html", template.render(studies=list(sections.values()), page_rows=PAGE_ROWS, **facts))
    return "\n\n".join(f"{study}\n{tables.as_text(section['summary'])}" for study, section in sections.items())


def _section(study: str, dataset: xr.Dataset, folder: Path) -> dict[str, Any]:
    summary, cells = tables.summary(dataset), tables.cells(dataset)
    readable = tables.readable(dataset, cells[:LATEX_ROWS])
    files = {
        ".csv": tables.as_csv(cells),
        "_summary.csv": tables.as_csv(summary),
        "_summary.tex": tables.as_latex(summary),
    }
    if len(cells) <= LATEX_ROWS:
        files[".tex"] = tables.as_latex(readable)
    for ending, content in files.items():
        write_whole(folder / "tables" / f"{study}{ending}", content)
    node, counts = node_of(dataset), dataset["replications"]
    keys = grid_dims(dataset) if "risk_gap" in dataset else list(node["grid"])
    return {
        "name": study,
        "node": node,
        "grid": {key: [value_text(key, value) for value in dataset[key].values.tolist()] for key in keys},
        "ties": {
            key: values for key, values in node["grid"].items() if isinstance(values, dict) and "count" not in values
        },
        "replications": " to ".join(dict.fromkeys(f"{int(count):,}" for count in (counts.min(), counts.max()))),
        "truths": dataset["truth"].to_series().value_counts().to_dict() if "truth" in dataset else {},
        "estimated": "risk_gap_mcse" in dataset and bool((dataset["risk_gap_mcse"] != 0).any()),
        "methods": {dim: dataset[dim].values.tolist() for dim in ("method", "penalty", "alpha") if dim in dataset.dims},
        "repairs": {str(name): int(part.sum()) for name, part in dataset["repairs"].groupby("repair")}
        if "repairs" in dataset
        else {},
        "summary": summary,
        "cells": readable[:PAGE_ROWS],
        "rows": len(cells),
        "failures": tables.failures(dataset),
        "pictures": [],
        "undrawn": [],
    }
