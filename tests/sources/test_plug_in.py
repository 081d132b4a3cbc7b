"""Formats plug in through the registry, and a run loads only those that it reads."""

import subprocess
import sys
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hdps_duck.registry import FORMATS
from hdps_duck.sources.reader import read_relation

LOADED = """
import sys, duckdb, pyarrow.parquet
from pathlib import Path
import hdps_duck.sources.staging
from hdps_duck.sources.table import stage_table
from hdps_duck.study.source import Source

given = pyarrow.parquet.read_table("dx.parquet") if sys.argv[1] == "frame" else "dx.parquet"
columns = {"id": "id", "code": "code", "arm": "arm", "day": "date"}
stage_table(duckdb.connect(), Source(**{"from": given}), columns, folder=Path(), key="dx", name="dx")
print(*(name.rpartition(".")[2] for name in sys.modules if name.startswith("hdps_duck.sources.")))
"""


@pytest.mark.parametrize("given", ["parquet", "frame"])
def test_typed_data_load_no_other_reader_and_no_explanation(tmp_path, given):
    table = pa.table({"id": [1], "code": ["250"], "arm": ["A"], "day": [date(2015, 1, 2)]})
    pq.write_table(table, tmp_path / "dx.parquet")
    loaded = subprocess.check_output([sys.executable, "-c", LOADED, given], cwd=tmp_path, text=True).split()
    assert "parquet" in loaded
    assert ("frames" in loaded) == (given == "frame")
    unneeded = {"delimited", "excel", "sas_stata_spss", "working_copy", "unpacking", "rows_of_cells"}
    assert not {*unneeded, "server_tables", "omop", "date_notations", "suggestions"} & set(loaded)


def test_a_new_format_is_one_function_and_its_values_are_converted_like_any_other(read):
    def read_pairs(request, files):
        pairs = [line.split("=") for file in files for line in file.read_text("utf-8").splitlines()]
        request.connection.register("pairs", pa.table(list(zip(*pairs, strict=True)), ["ID", "Day"]))
        return read_relation(request, "pairs", request.source.from_)

    FORMATS.register("pairs", read_pairs)
    try:
        rows = read("a=31JAN2015\n", {"id": "id", "day": "date"}, file="data.pairs", format="pairs")
    finally:
        FORMATS.unregister("pairs")
    assert rows == [("a", date(2015, 1, 31))]
