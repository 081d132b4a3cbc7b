"""What a blind run may keep: whatever cannot tell how the outcome differs by arm."""

from collections.abc import Mapping

import pandas as pd

from hdps_duck.tables import Table

WITHHELD = "withheld: the run was blind"
# How the reasons begin for which an analysis stops before it compares the arms' outcomes.
FAULTS_OF_DESIGN = (
    "treatment leaks into the covariates",
    "no empirical covariate",
    "too many covariates: the model has",
    "this adjustment has no clustered variance",
    "no patient has a counterpart in the other arm",
    "no stratum holds patients of both arms",
    "a patient's score rules out the arm they are in",
)


def blinded(tables: Mapping[str, pd.DataFrame], declared: Mapping[str, Table]) -> dict[str, pd.DataFrame]:
    """The tables that have a column marked `blind`. Any other table is left out."""
    return {
        name: _blinded(rows, declared[name])
        for name, rows in tables.items()
        if name in declared and declared[name].is_kept_blind
    }


def _blinded(rows: pd.DataFrame, table: Table) -> pd.DataFrame:
    """A column that is not declared is dropped, and one that is not marked `blind` is emptied."""
    rows = rows.loc[:, rows.columns.isin([*table.key_columns, *table.column_names])]
    hidden = [name for group in table.columns if not group.blind for name in group.names if name in rows]
    rows = rows.assign(**{name: rows[name].iloc[:0] for name in hidden})
    return table.withhold(rows) if table.withhold and len(rows) else rows


def without_status(estimates: pd.DataFrame) -> pd.DataFrame:
    """A status may say which arm had no events, so it says only that the estimate is withheld.

    A reason that lies in the design is kept, since that is what a blind run is there to mend.
    """
    is_of_design = estimates["status"].astype(str).str.startswith(FAULTS_OF_DESIGN)
    return estimates.assign(status=estimates["status"].astype(object).where(is_of_design, WITHHELD))


def without_predicted_bias(tests: pd.DataFrame) -> pd.DataFrame:
    """The predicted bias draws on covariates that may stand in for an arm, so only its verdict is kept."""
    return tests.assign(**tests[["value", "limit"]].mask(tests["test"] == "bias", axis=0))


def without_stand_ins_for_an_arm(ranking: pd.DataFrame) -> pd.DataFrame:
    """The outcomes of patients with a covariate that is common in one arm alone are that arm's outcomes."""
    low, high = ranking[["pc1", "pc0"]].min(axis=1), ranking[["pc1", "pc0"]].max(axis=1)
    revealing = (high - low > 0.5) | ((high > 0.1) & (high > 5 * low))
    columns = ranking.astype({"events": "Int64"})[["events", "rr_cd", "bias", "abs_log_bias"]]
    return ranking.assign(**columns.mask(revealing, axis=0))
