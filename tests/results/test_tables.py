import csv

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from hdps_duck.names import safe_names
from hdps_duck.results.storage import read_csv, write_csv

TEXT = st.text("=+-@'\",\n\t 01.aé", max_size=6)


@given(st.lists(st.tuples(TEXT, st.floats(allow_nan=False), st.booleans()), min_size=1), TEXT)
def test_a_table_reads_back_as_it_was(tmp_path_factory, rows, heading):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    table = pd.DataFrame(rows, columns=[heading, "number", "flag"])
    pd.testing.assert_frame_equal(read_csv(path, write_csv(table, path)), table, check_exact=True)


def test_codes_keep_their_spelling_and_missing_stays_missing(tmp_path):
    table = pd.DataFrame({"code": ["250.00", "001", "NA", None], "bias": [1.0, np.nan, np.inf, 2.0]})
    again = read_csv(tmp_path / "t.csv", write_csv(table, tmp_path / "t.csv"))
    assert again["code"].tolist()[:3] == ["250.00", "001", "NA"]
    assert again.isna().to_numpy().tolist() == table.isna().to_numpy().tolist()


def test_no_cell_is_a_formula(tmp_path):
    texts = ["=1+1", "+A1", "-A1", "-1+1", "@SUM(A1)", "-1.5", "250.00"]
    write_csv(pd.DataFrame({"=name": texts}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert cells == ["'=name", "'=1+1", "'+A1", "'-A1", "'-1+1", "'@SUM(A1)", "-1.5", "250.00"]


def test_plain_names_are_distinct_in_any_letter_case_and_short():
    names = safe_names(["dx 250.0", "DX/250/0", "1é", "../..", "a" * 40, "a" * 41, "age"], taken=["Age"])
    assert names == ["dx_250_0", "DX_250_0_2", "x1e", "x_", "a" * 32, "a" * 30 + "_2", "age_2"]
