"""The cases that time the reading of each format."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
import pyreadstat

from benchmarks.harness import Bench, Figure, at_most
from benchmarks.workloads import run_cold, variant, workload

FORMAT_PATIENTS = 10_000  # their diagnoses fit on one worksheet
SAVERS: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    "parquet": lambda frame, path: frame.to_parquet(path),
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "xpt": lambda frame, path: pyreadstat.write_xport(frame, str(path)),
    "dta": lambda frame, path: pyreadstat.write_dta(frame, str(path)),
}
LONG_ROWS = (10_000_000, 40_000_000)
# R's haven writes long files faster than pyreadstat does, and it alone writes SAS's own format.
LONG_SUFFIXES = ("sas7bdat", "xpt", "dta", "sav")
WRITE_LONG = Path(__file__).with_name("r") / "long_files.R"
STAGE = """
import sys, duckdb, pathlib
from hdps_duck.sources.table import stage_table
from hdps_duck.study.source import Source
file, rows = pathlib.Path(sys.argv[1]), int(sys.argv[2])
connection = duckdb.connect(config={"temp_directory": str(file.with_name("spill"))})
columns = {"id": "id", "code": "code", "day": "date"}
stage_table(connection, Source(**{"from": file.name}), columns, folder=file.parent, key="dx", name="staged")
assert connection.execute("select count(day) from staged").fetchone() == (rows,)
"""


def formats(bench: Bench) -> Iterator[Figure]:
    """One dimension saved in each format, beside the same study from Parquet."""
    folder = workload(bench, FORMAT_PATIENTS)
    records = pd.read_parquet(folder / "dx.parquet").astype({"code": str})
    for suffix, save in SAVERS.items():
        if not (file := folder / f"saved_dx.{suffix}").exists():
            save(records, file)
        dx = {"from": file.name, "date": "event_date", "lookback_days": "all", "truncate": 3}
        study = variant(folder / "largest.yml", f"from_{suffix.replace('.', '_')}", dimensions={"dx": dx})
        cost = run_cold(bench, study, "--no-report")
        yield Figure(f"{len(records):,} diagnoses from .{suffix}", f"{cost.seconds:.2f} s")


def long_files(bench: Bench) -> Iterator[Figure]:
    """Whether reading is linear: 40 million rows of an id, a code and a date, beside a quarter as many."""
    for suffix in LONG_SUFFIXES:
        costs = []
        for rows in map(bench.size, LONG_ROWS):
            if not (file := bench.scratch("long") / f"rows_{rows}.{suffix}").exists():
                subprocess.run(["Rscript", WRITE_LONG, file, str(rows)], check=True)
            costs.append(bench.measure([sys.executable, "-c", STAGE, file, rows], repeats=1))
        yield Figure(f"10 and 40 million rows from .{suffix}", f"{costs[0]}; {costs[1]}")
        yield at_most("The longer over the shorter", costs[1].seconds / costs[0].seconds, 4.4, "times")
