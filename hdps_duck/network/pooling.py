"""Pooling the bundles of a network study's sites, from Python."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from hdps_duck.errors import InputError
from hdps_duck.folders import DigestedFolder
from hdps_duck.network.bundles import read_bundles
from hdps_duck.network.report import pooled_page
from hdps_duck.network.tables import pooled_tables
from hdps_duck.progress import stage
from hdps_duck.results.storage import write_csv

Place = str | PathLike[str]


@dataclass(frozen=True)
class PooledResult:
    """The tables of `pool`. The last two are empty where there is one site, or no negative control."""

    estimates: pd.DataFrame
    sites: pd.DataFrame
    leave_one_out: pd.DataFrame
    controls: pd.DataFrame


class _PooledFolder(DigestedFolder):
    manifest, state = ".pooled.json", ".pooling"
    not_ours = "is not as an earlier `pool` wrote it"


def pool(
    bundles: Sequence[Place], out: Place | None = None, *, include_failed: bool = False, report: bool = True
) -> PooledResult:
    """Pool exported bundles, and write the tables and the report into the folder `out` if there is one.

    A site whose diagnostics fail for an analysis is left out of it, unless `include_failed`.
    """
    if isinstance(bundles, str | PathLike):
        raise InputError(f"Give a list of bundles, as in [{os.fspath(bundles)!r}, ...].")
    with stage("Reading the bundles"):
        sites = read_bundles(list(map(Path, bundles)))
    with stage("Pooling"):
        tables = pooled_tables(sites, include_failed=include_failed)
    if out is not None:
        with _PooledFolder(Path(out)).replacing(["estimates.csv", "report.html"]) as draft:
            for name, table in tables.items():
                write_csv(table, draft / f"{name}.csv")
            if report:
                with stage("Drawing the report"):
                    page = pooled_page(sites, tables, include_failed=include_failed)
                (draft / "report.html").write_text(page, encoding="utf-8")
    return PooledResult(**{"leave_one_out": pd.DataFrame(), "controls": pd.DataFrame()} | tables)
