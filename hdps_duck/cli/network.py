"""The commands of a network study: `cohorts` and `pool`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import hdps_duck
from hdps_duck.cli.run import MemoryLimit, Out, Report, Scratch, Threads, report_hint

if TYPE_CHECKING:
    from hdps_duck.network.pooling import PooledResult


def cohorts(
    cdm: Annotated[
        str, typer.Argument(metavar="CDM", help="A folder, a DuckDB file, or a schema of --database.")
    ],
    definitions: Annotated[
        list[Path], typer.Argument(metavar="DEFINITIONS...", help="ATLAS's JSON files, or folders of them.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new .parquet or .csv file.")],
    database: Annotated[
        str | None, typer.Option(metavar="FILE_OR_URL", help="The database that holds the CDM.")
    ] = None,
    work_schema: Annotated[
        str | None, typer.Option(metavar="NAME", help="Where a server makes its working tables.")
    ] = None,
    vocabulary: Annotated[
        str | None, typer.Option(metavar="PLACE", help="The vocabulary's folder or schema, if it is apart.")
    ] = None,
    empty: Annotated[
        list[str] | None,
        typer.Option(metavar="TABLE", help="Take a table that the CDM lacks as empty. May be repeated."),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="That of CSV files that are not UTF-8, such as cp1252.")
    ] = None,
    threads: Threads = None,
    memory_limit: MemoryLimit = None,
    scratch: Scratch = None,
) -> None:
    """Generate ATLAS's cohort definitions, as the standard `cohort` table."""
    from hdps_duck.cli.terminal import make_console, progress, titled_table

    tables = dict.fromkeys(empty or (), "none")
    with progress():
        made = hdps_duck.cohorts(
            {"from": cdm, "vocabulary": vocabulary, "tables": tables, "encoding": encoding},
            definitions,
            out,
            database=database,
            warehouse={"work_schema": work_schema},
            resources={"threads": threads, "memory_limit": memory_limit, "scratch": scratch},
        )
    table = titled_table("Persons who remain", ["Definition", "Step", "Persons"])
    table.columns[-1].justify = "right"
    for row, repeated in zip(made.attrition.itertuples(), made.attrition["cohort"].duplicated(), strict=True):
        table.add_row("" if repeated else row.cohort, row.step, f"{row.patients:,}")
    make_console().print(table)
    print(f"Wrote {len(made.rows):,} rows to {out}. They are patient-level data.")


def pool(
    bundles: Annotated[
        list[Path], typer.Argument(metavar="BUNDLES...", help="What `export` wrote at each site.")
    ],
    out: Out,
    include_failed: Annotated[
        bool, typer.Option("--include-failed", help="Keep the sites whose diagnostics fail.")
    ] = False,
    report: Report = True,
) -> None:
    """Pool the results of sites that ran one protocol."""
    from hdps_duck.cli.terminal import progress

    with progress():
        pooled = hdps_duck.pool(bundles, out, include_failed=include_failed, report=report)
    print_pooled(pooled)
    print(f"Results are in {out}.{report_hint(out, report)}")


def print_pooled(pooled: "PooledResult", truth: Mapping[tuple[str, str, str], float] | None = None) -> None:
    """The main analysis of each comparison and outcome, and the sites that it lacks."""
    from rich.text import Text

    from hdps_duck.cli.terminal import make_console, measure_text, number_text, titled_table
    from hdps_duck.network.bundles import printable
    from hdps_duck.network.report import main_analysis
    from hdps_duck.network.tables import POOLED
    from hdps_duck.report.wording import effect

    console, analysis = make_console(), main_analysis(pooled.estimates)
    estimates, sites = (rows[rows["analysis"] == analysis] for rows in (pooled.estimates, pooled.sites))
    headings = ["Outcome", "Measure", "Pooling", "Sites", "Estimate (95% CI)", *["Truth"] * bool(truth)]
    for (target, comparator), rows in estimates.groupby(["target", "comparator"], sort=False):
        table = titled_table(printable(f"{target} against {comparator}: {analysis}"), headings)
        for row in rows.itertuples():
            cells = [printable(row.outcome), measure_text(row._asdict()), row.pooling, str(row.sites)]
            known = [number_text(truth[row.target, row.outcome, row.measure])] if truth else []
            table.add_row(*cells, effect(row) or row.status, *known)
        console.print(table, "")
    for (site, status), rows in sites[sites["status"] != POOLED].groupby(["site", "status"], sort=False):
        outcomes = ", ".join(rows["outcome"].unique()[:10])
        console.print(
            Text(printable(f"{site} is missing for {outcomes} ({status})."), "yellow"), soft_wrap=True
        )
