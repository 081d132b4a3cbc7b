"""One dimension saved in each format, beside the same study from Parquet."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
import pyreadstat

from benchmarks.harness import Bench, Figure
from benchmarks.workloads import run_cold, variant, workload

PATIENTS = 10_000  # their diagnoses fit on one worksheet
SAVERS: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    "parquet": lambda frame, path: frame.to_parquet(path),
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "xpt": lambda frame, path: pyreadstat.write_xport(frame, str(path)),
    "dta": lambda frame, path: pyreadstat.write_dta(frame, str(path)),
}


def run(bench: Bench) -> Iterator[Figure]:
    folder = workload(bench, PATIENTS)
    records = pd.read_parquet(folder / "dx.parquet").astype({"code": str})
    for suffix, save in SAVERS.items():
        if not (file := folder / f"saved_dx.{suffix}").exists():
            save(records, file)
        dx = {"from": file.name, "date": "event_date", "lookback_days": "all", "truncate": 3}
        study = variant(folder / "largest.yml", f"from_{suffix.replace('.', '_')}", dimensions={"dx": dx})
        cost = run_cold(bench, study, "--no-report")
        yield Figure(f"{len(records):,} diagnoses from .{suffix}", f"{cost.seconds:.2f} s")
