"""Writing a result into a folder, with CSV files that spreadsheets cannot run and that read back exactly."""

import json
import os
import platform
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from secrets import token_hex
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from hdps_duck.folders import list_files
from hdps_duck.names import safe_names
from hdps_duck.results.folder import MANIFEST, PATIENTS, SOFTWARE
from hdps_duck.results.protocol import protocol_digests
from hdps_duck.results.result import PatientKey, Result
from hdps_duck.study.study import Study

FORMAT_VERSION = 2
PACKAGES = (
    "hdps-duck",
    "duckdb",
    "numpy",
    "pandas",
    "pyarrow",
    "scipy",
    "scikit-learn",
    "statsmodels",
    "lifelines",
)

MATRIX_FORMATS = ("parquet", "csv", "dta")

# A leading apostrophe makes a spreadsheet show a cell as text. Plain negative numbers need none.
FORMULA = r"^(?:[=+@\t\r']|-(?:[0-9.]*[^0-9.]))"


def describe_run(study: Study, inputs: Any, timings: dict[str, float], *, blind: bool) -> dict[str, Any]:
    return {
        "software": SOFTWARE,
        "format_version": FORMAT_VERSION,
        "id": token_hex(8),
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "blind": blind,
        "study": study.model_dump(mode="json", fallback=_placeholder, exclude_unset=True),
        "settings": study.model_dump(mode="json", fallback=_placeholder),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in PACKAGES},
        "protocol": protocol_digests(study),
        "inputs": inputs,
        "timings": timings,
    }


def _placeholder(value: Any) -> str:
    """An object passed from Python, such as a DataFrame, is named by its type and never stored."""
    return f"<{type(value).__name__}>"


class ResultWriter(AbstractContextManager["ResultWriter"]):
    """Fills the draft of an output folder. Patient tables are written as they are made, by other threads."""

    def __init__(self, draft: Path, matrix_format: str = "parquet", threads: int | None = None) -> None:
        self.draft, self._matrix_format = draft, matrix_format
        self._threads = threads or os.cpu_count() or 1
        self._pool = ThreadPoolExecutor(self._threads)
        self._pending: deque[Future[None]] = deque()
        self._stems: dict[PatientKey, str] = {}
        (draft / PATIENTS).mkdir(mode=0o700, exist_ok=True)

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def write_patients(self, key: PatientKey, table: pa.Table) -> None:
        """Start on a table. It first waits for a free thread, so that tables never pile up in memory."""
        self._wait(until_pending=self._threads - 1)
        [self._stems[key]] = safe_names(["_".join(key)], taken=self._stems.values(), limit=100)
        path = self.draft / PATIENTS / f"{self._stems[key]}.parquet"
        format = self._matrix_format if key[0] == "matrix" else "parquet"
        self._pending.append(self._pool.submit(_write_patients, table, path, format))

    def write_tables(self, result: Result) -> dict[str, Any]:
        """Write the other tables and files, and return what run.json must hold to read everything back."""
        types = {name: write_csv(table, self.draft / f"{name}.csv") for name, table in result.tables.items()}
        for name, text in result.documents.items():
            (self.draft / name).write_text(text, encoding="utf-8")
        self._wait(until_pending=0)
        patients = [
            {"kind": kind, "target": target, "outcome": outcome, "file": f"{stem}.parquet"}
            for (kind, target, outcome), stem in self._stems.items()
        ]
        return {"tables": types, "patients": patients, "documents": list(result.documents)}

    def _wait(self, until_pending: int) -> None:
        while len(self._pending) > until_pending:
            self._pending.popleft().result()


def _write_patients(table: pa.Table, path: Path, format: str) -> None:
    pq.write_table(table, path, use_dictionary=False, write_statistics=False)
    if format != "parquet":
        _write_for_other_software(table, path.with_suffix(f".{format}"))


def _write_for_other_software(matrix: pa.Table, path: Path) -> None:
    """SAS and Stata have no booleans, so flags become 0 and 1."""
    columns = [column.cast(pa.int8()) if column.type == pa.bool_() else column for column in matrix.columns]
    if path.suffix == ".csv":
        write_csv(pa.table(columns, names=matrix.column_names), path)
    else:
        frame = pa.table(columns, names=safe_names(matrix.column_names)).to_pandas()
        frame.to_stata(path, write_index=False, version=118)


def write_manifest(run: dict[str, Any], folder: Path) -> None:
    manifest = run | {"files": list_files(folder)}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2, ensure_ascii=False), encoding="utf-8")


def write_csv(table: pd.DataFrame | pa.Table, path: Path) -> dict[str, str]:
    """Write a table at full precision, and return the type of each column for `read_csv`."""
    if isinstance(table, pd.DataFrame):
        table = pa.Table.from_pandas(table, preserve_index=False)
    columns = [_plain(column) for column in table.columns]
    header = _defused(pa.array(table.column_names, pa.string())).to_pylist()
    csv.write_csv(pa.table([_defused(column) for column in columns], names=header), path)
    return {name: str(column.type) for name, column in zip(table.column_names, columns, strict=True)}


def read_csv(path: Path | IO[bytes], types: dict[str, str], *, has_others: bool = False) -> pd.DataFrame:
    """A table that `write_csv` wrote. With `has_others`, these are some of its columns, found by name."""
    table = csv.read_csv(
        path,
        None if has_others else csv.ReadOptions(column_names=list(types), skip_rows_after_names=1),
        csv.ParseOptions(newlines_in_values=True),
        csv.ConvertOptions(
            column_types={name: pa.type_for_alias(alias) for name, alias in types.items()},
            include_columns=list(types),
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    columns = [pc.replace_substring_regex(c, "^'", "") if c.type == pa.string() else c for c in table.columns]
    gaps = {
        name: "Int64" for name in types if pa.types.is_integer(table[name].type) and table[name].null_count
    }
    return pa.table(columns, names=list(types)).to_pandas().astype(gaps)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    is_text = pa.types.is_dictionary(column.type) or column.type in (pa.large_string(), pa.null())
    return column.cast(pa.string()) if is_text else column


def _defused(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type != pa.string():
        return column
    risky = pc.match_substring_regex(column, FORMULA)
    return pc.if_else(risky, pc.binary_join_element_wise("'", column, ""), column)
