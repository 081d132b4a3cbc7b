"""How the sections name covariates, and how the charts mark whether each was selected."""

import pandas as pd

from hdps_duck.report.charts import BLUE, GREY, LIGHT, ORANGE
from hdps_duck.report.view import View

COVARIATE = ["kind", "covariate", "level", "min_count"]  # what tells the rows of `balance` apart
EMPIRICAL_KEY = ["dimension", "code", "min_count"]
NAMING = [*EMPIRICAL_KEY, "label", "order", "selected"]  # what `named_balance` reads of `covariates`
PREDEFINED, SELECTED, NOT_SELECTED, SELECTION_MASKED = (
    "Predefined",
    "Selected",
    "Not selected",
    "Selection masked",
)
# A colour and a shape for each, in the order in which they are drawn.
LOOKS = {
    NOT_SELECTED: (LIGHT, "circle"),
    SELECTION_MASKED: (GREY, "square"),
    SELECTED: (BLUE, "circle"),
    PREDEFINED: (ORANGE, "triangle-up"),
}
SELECTION_UNUSED = (
    "The primary analysis adjusted for the disease risk score alone. It did not use the covariates that are"
    " called selected here, which are those that a propensity score would take."
)


def empirical_names(rows: pd.DataFrame) -> pd.Series:
    """Such as `Diabetes mellitus (dx 250, once)`, for rows with dimension, code, level and label."""
    parts = zip(rows["dimension"], rows["code"], rows["level"], rows["label"], strict=True)
    return pd.Series([_empirical_name(*each) for each in parts], rows.index, object)


def _empirical_name(dimension: str, code: str, level: str, label: object) -> str:
    if isinstance(label, str):
        return f"{label} ({dimension} {code}, {level})"
    return f"{dimension} {code} ({level})"


def predefined_names(rows: pd.DataFrame) -> pd.Series:
    """Such as `age` or `region: north`, for rows of `balance`."""
    levels = zip(rows["covariate"], rows["level"], strict=True)
    return pd.Series(
        [f"{name}: {level}" if isinstance(level, str) else name for name, level in levels], rows.index, object
    )


def named_balance(view: View, rows: pd.DataFrame) -> pd.DataFrame:
    """Adds a `name` to rows shaped like `balance`, and `order` and `selected` from the ranking."""
    ranking = view["covariates"].reindex(columns=NAMING)
    types = dict.fromkeys(EMPIRICAL_KEY[:2], object) | {"min_count": float}
    rows = rows.astype(types).merge(ranking.astype(types), on=EMPIRICAL_KEY, how="left")
    empirical = rows["kind"] == "empirical"
    names = pd.concat([empirical_names(rows[empirical]), predefined_names(rows[~empirical])])
    return rows.assign(name=names, selected=rows["selected"].astype("boolean"))


def selection_status(selected: pd.Series) -> pd.Series:
    """Each candidate's key in `LOOKS`, from the column `selected`."""
    known = selected.astype(object).map({True: SELECTED, False: NOT_SELECTED})
    return known.where(selected.notna(), SELECTION_MASKED)
