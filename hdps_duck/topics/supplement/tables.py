"""The codes of every code list, with their names and the patients who have them."""

import pandas as pd

from hdps_duck.disclosure.rounding import Masking
from hdps_duck.pipeline.study import Run
from hdps_duck.tables import Table, counts, plain


def code_table(run: Run, _: None) -> pd.DataFrame | None:
    """None for a study without code lists. A code that a list takes out again has no count."""
    runner = run.warehouse.runner
    if not runner.plan.uses("hdps_list_counts"):
        return None
    rows = runner.query("list_counts").to_pandas()
    return rows.assign(patients=rows["patients"].astype("Int64").mask(rows["kind"] == "excepted"))


def without_rare_codes(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """A code that the study does not name is there only because someone has it, so a rare one is left out."""
    return shown[(shown["kind"] != "recorded") | shown["patients"].notna()]


def without_outcomes(rows: pd.DataFrame) -> pd.DataFrame:
    """A blind run states no number of events, and does not say which of an outcome's codes occurred."""
    is_outcome = rows["role"] == "outcomes"
    rows = rows.assign(patients=rows["patients"].mask(is_outcome))
    return rows[~is_outcome | (rows["kind"] != "recorded")].reset_index(drop=True)


TABLES = (
    Table(
        "list_codes",
        "The codes of each code list, with their names and the patients of all arms who have them.",
        keys=("role", "part_of", "name", "source", "kind", "code"),
        columns=(plain("label", "category", "reach", blind=True), counts("patients", blind=True)),
        per_study=code_table,
        report_only=True,
        derive=without_rare_codes,
        withhold=without_outcomes,
    ),
)
