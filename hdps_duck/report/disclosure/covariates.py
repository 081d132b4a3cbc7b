"""Masking the tables that have a row for each covariate."""

import numpy as np
import pandas as pd

from hdps_duck.arrays import Bools
from hdps_duck.report.disclosure.cells import CANDIDATE, COVARIATE, crude_cells
from hdps_duck.report.disclosure.counts import coarse, mask
from hdps_duck.report.disclosure.populations import ANALYSIS, SAMPLE, SIDES, among
from hdps_duck.report.disclosure.rules import Risks
from hdps_duck.report.formats import decimals_of_a_mean
from hdps_duck.study.study import CRUDE, PREDEFINED, PRIMARY

SCORES = ("events", "rr_cd", "bias", "abs_log_bias", "instrument_like")


def mask_balance(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    """After adjustment, an empirical covariate shows its SMD alone."""
    cells = risks.cells
    few, blurred = (cells[f"{flag}_target"] | cells[f"{flag}_comparator"] for flag in ("few", "exact"))
    adjusted = (table["kind"] == "empirical") & (table["analysis"] != CRUDE)
    for side in SIDES:
        figures = [f"patients_{side}", f"mean_{side}", f"sd_{side}"]
        table[figures] = table[figures].mask(adjusted, axis=0)
        table[figures[0]] = table[figures[0]].mask(table["kind"] == "measurement")
        mask(table, cells[f"exact_{side}"] | (blurred & ~few), *figures)  # an SMD and one arm give the other
    _round_measurements(table)
    table["smd"] = table["smd"].round(3).mask(blurred, table["smd"].round(2))
    mask(table, cells["no_smd"] | _marks_selection(risks), "smd")
    table["in_model"] = table["in_model"].astype("boolean").mask(adjusted & (table["analysis"] != PRIMARY))
    mask(table, adjusted & risks.selection["withheld"], "in_model")
    # A candidate of a sensitivity analysis alone has a row only if that selected it.
    shared = (~adjusted).groupby([table[key] for key in CANDIDATE], dropna=False).transform("any")
    return _out_of_rank_order(table[shared | ~few], ["dimension", "code", "min_count"])


def _marks_selection(risks: Risks) -> pd.Series:
    """Overlap weights balance exactly what is in the model, so an SMD of 0 would say that it was selected."""
    balance, flags = risks.tables["balance"], risks.selection
    analysis, empirical = [balance[key] for key in ANALYSIS], balance["kind"] == "empirical"
    in_model = empirical & balance["in_model"].astype(bool)
    exact = balance["smd"].abs().where(in_model).groupby(analysis).transform("median") < 0.0005
    chooses = (empirical & ~in_model).groupby(analysis).transform("any")
    in_doubt = flags["telling"].groupby(analysis).transform("any") & empirical
    return exact & chooses & flags["withheld"].where(balance["analysis"] == PRIMARY, in_doubt)


def mask_summary(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    """Counted apart, the unbalanced among the selected would tell of those whose selection is withheld."""
    balance = risks.tables["balance"]
    unbalanced = balance["smd"].abs() > risks.study.diagnostics.max_smd
    telling = among(table, balance[unbalanced & risks.selection["withheld"]], ANALYSIS)
    empirical = table["covariates"] != "predefined"
    together = table[empirical & among(table, table[telling], SAMPLE)]
    together = together.groupby(ANALYSIS, sort=False, as_index=False)[["total", "above_limit"]].sum()
    mask(table, empirical & telling, "above_limit")
    return (
        pd.concat([table, together.assign(covariates="empirical", masked=False)]) if len(together) else table
    )


def _of_disclosed_models(table: pd.DataFrame, risks: Risks, name: str) -> pd.DataFrame:
    """The rows of the two main models, less those that would say that a withheld covariate is in one."""
    withheld = risks.tables["balance"][risks.selection["withheld"]].rename(columns={"covariate": name})
    rows = table["analysis"].isin([PREDEFINED, PRIMARY]) & ~among(table, withheld, [*SAMPLE, name])
    return _out_of_rank_order(table[rows], [name])


def _out_of_rank_order(table: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """The order of rows would give masked ranks back, as would the selections of smaller models."""
    analysis = table.groupby(ANALYSIS, sort=False).ngroup()
    return table.assign(position=analysis).sort_values(["position", *key], na_position="first", kind="stable")


def _round_measurements(table: pd.DataFrame) -> None:
    """A mean in full shows its denominator, and so how many values are missing."""
    rows = (table["kind"] == "measurement") & table["covariate"].isin(table.loc[table["masked"], "covariate"])
    for side in SIDES:
        scale = 10.0 ** table.loc[rows, f"mean_{side}"].map(decimals_of_a_mean)
        for column in (f"mean_{side}", f"sd_{side}"):
            table.loc[rows, column] = (table.loc[rows, column] * scale).round() / scale


def mask_ranking(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    """A rank would place a masked score between its neighbours, so `order` counts only the scores shown."""
    cells = risks.candidates
    blurred = cells["exact_target"] | cells["exact_comparator"]
    beside_an_smd = blurred & ~cells["few_target"] & ~cells["few_comparator"]
    for side, prevalence in zip(SIDES, ("pc1", "pc0"), strict=True):
        rows = cells[f"exact_{side}"] | beside_an_smd
        mask(table, rows, f"patients_{side}", prevalence, "patients", "events", "rr_ce")
    for score in ("rr_cd", "bias", "abs_log_bias"):
        table[score] = table[score].mask(blurred, coarse(table[score]))
    hidden = cells["hidden"]
    mask(table, hidden, *SCORES)
    table = table.astype(dict.fromkeys(table.columns.intersection(["selected", "in_model"]), "boolean"))
    mask(table, cells["withheld"], "selected", "in_model")
    samples = [table[key] for key in SAMPLE]
    table["order"] = (~hidden).groupby(samples).cumsum().mask(hidden)
    mask(table, hidden.groupby(samples).transform("any"), "rank")
    sample = table.groupby(SAMPLE, sort=False).ngroup()
    return table.assign(sample=sample).sort_values(["sample", "order", "dimension", "code", "min_count"])


def mask_positivity(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    cells = crude_cells(table, risks.tables["balance"], risks.cells, SAMPLE + COVARIATE)
    mask(table, cells["exact_target"] | cells["exact_comparator"], "patients")
    return _of_disclosed_models(table, risks, "covariate")


def mask_coefficients(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    mask(table, transparent(table, risks), "coefficient")
    table = table.assign(coefficient=coarse(table["coefficient"]))
    return _of_disclosed_models(table, risks, "term")


def transparent(table: pd.DataFrame, risks: Risks) -> Bools:
    """Rows of analyses whose model is so small that its scores and weights are ratios of masked counts."""
    bare = risks.bare_models
    if bare.empty:
        return np.zeros(len(table), bool)
    crude = (table["analysis"] == CRUDE) & pd.MultiIndex.from_frame(table[SAMPLE]).isin(bare.droplevel(-1))
    return crude.to_numpy() | pd.MultiIndex.from_frame(table[ANALYSIS]).isin(bare)
