"""Readable names of covariates."""

import pandas as pd

from hdps_duck.report.charts import BLUE, GREY, LIGHT, ORANGE
from hdps_duck.report.view import View

COVARIATE = ["kind", "covariate", "level", "min_count"]  # what tells the rows of `balance` apart
KEY = ["dimension", "code", "min_count"]
PREDEFINED, SELECTED, OTHER, WITHHELD = "Predefined", "Selected", "Not selected", "Selection masked"
LOOKS = {
    OTHER: (LIGHT, "circle"),
    WITHHELD: (GREY, "square"),
    SELECTED: (BLUE, "circle"),
    PREDEFINED: (ORANGE, "triangle-up"),
}
UNUSED = (
    "The primary analysis adjusted for the disease risk score alone. It did not use the covariates that are"
    " called selected here, which are those that a propensity score would take."
)


def empirical_names(rows: pd.DataFrame) -> pd.Series:
    """Such as `Diabetes mellitus (dx 250, once)`, for rows with dimension, code, level and label."""
    names = [
        f"{label} ({dimension} {code}, {level})"
        if isinstance(label, str)
        else f"{dimension} {code} ({level})"
        for dimension, code, level, label in rows[["dimension", "code", "level", "label"]].itertuples(
            index=False
        )
    ]
    return pd.Series(names, rows.index, object)


def predefined_names(rows: pd.DataFrame) -> pd.Series:
    """Such as `age` or `region: north`, for rows of `balance`."""
    levels = zip(rows["covariate"], rows["level"], strict=True)
    return pd.Series(
        [f"{name}: {level}" if isinstance(level, str) else name for name, level in levels], rows.index, object
    )


def named_balance(view: View, rows: pd.DataFrame) -> pd.DataFrame:
    """Rows shaped like `balance`, with a `name` and, from the ranking, `order` and `selected`."""
    ranking = view["covariates"].reindex(columns=[*KEY, "label", "order", "selected"])
    types = dict.fromkeys(KEY[:2], object) | {"min_count": float}
    rows = rows.astype(types).merge(ranking.astype(types), on=KEY, how="left")
    empirical = rows["kind"] == "empirical"
    names = pd.concat([empirical_names(rows[empirical]), predefined_names(rows[~empirical])])
    return rows.assign(name=names, selected=rows["selected"].astype("boolean"))


def roles(selected: pd.Series) -> pd.Series:
    """The name in `LOOKS` of each candidate."""
    return selected.astype(object).map({True: SELECTED, False: OTHER}).where(selected.notna(), WITHHELD)
