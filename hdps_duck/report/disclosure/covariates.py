"""Masking the tables that have a row for each covariate."""

import numpy as np
import pandas as pd

from hdps_duck.arrays import Bools
from hdps_duck.report.disclosure.cells import COVARIATE
from hdps_duck.report.disclosure.counts import close_to_a_larger, coarse, mask, small_part
from hdps_duck.report.disclosure.populations import ANALYSIS, SAMPLE, SIDES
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
    mask(table, few, "smd")
    table["in_model"] = table["in_model"].astype("boolean").mask(adjusted & (table["analysis"] != PRIMARY))
    return _out_of_rank_order(table, ["dimension", "code", "min_count"])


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
    cells = _crude_cells(table, risks, [*SAMPLE, "dimension", "code", "min_count"])
    for side, prevalence in zip(SIDES, ("pc1", "pc0"), strict=True):
        mask(table, cells[f"exact_{side}"], f"patients_{side}", prevalence, "patients", "events", "rr_ce")
    near = risks.flagged(table, "near")
    for score in ("rr_cd", "bias", "abs_log_bias"):
        table[score] = table[score].mask(near, coarse(table[score]))
    hidden = cells["few_target"] | cells["few_comparator"] | _few_events(table, risks)
    mask(table, hidden, *SCORES)
    samples = [table[key] for key in SAMPLE]
    table["order"] = (~hidden).groupby(samples).cumsum().mask(hidden)
    mask(table, hidden.groupby(samples).transform("any"), "rank")
    sample = table.groupby(SAMPLE, sort=False).ngroup()
    return table.assign(sample=sample).sort_values(["sample", "order", "dimension", "code", "min_count"])


def _few_events(table: pd.DataFrame, risks: Risks) -> Bools:
    """Whether the 2x2 table with the outcome has a small cell, alone or against another level's."""
    given, limit = risks.tables["covariates"], risks.limit
    events, patients = given["events"].astype(float), given["patients"].astype(float)
    sizes = given[SAMPLE].merge(risks.populations[risks.populations["analysis"] == CRUDE], how="left")
    everyone = (sizes["n_target"] + sizes["n_comparator"]).to_numpy()
    # A blind run and a continuous outcome state no total of events, but each uncorrected rr_cd implies it.
    implied = events + events / patients * (everyone - patients) / given["rr_cd"].astype(float)
    implied = implied.where((events > 0) & (events < patients)).groupby([given[key] for key in SAMPLE])
    total = implied.transform("median").round().to_numpy()
    few = risks.flagged(table, "sparse") | events.isna().to_numpy()
    for count, whole in ((events, total), (patients - events, everyone - total)):
        few |= small_part(count, whole, limit) | close_to_a_larger(
            count, given[[*SAMPLE, "source", "code"]], limit
        )
    return few


def mask_positivity(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    cells = _crude_cells(table, risks, SAMPLE + COVARIATE)
    mask(table, cells["exact_target"] | cells["exact_comparator"], "patients")
    return _out_of_rank_order(table[table["analysis"].isin([PREDEFINED, PRIMARY])], ["covariate"])


def mask_coefficients(table: pd.DataFrame, risks: Risks) -> pd.DataFrame:
    mask(table, transparent(table, risks), "coefficient")
    table = table.assign(coefficient=coarse(table["coefficient"]))
    return _out_of_rank_order(table[table["analysis"].isin([PREDEFINED, PRIMARY])], ["term"])


def transparent(table: pd.DataFrame, risks: Risks) -> Bools:
    """Rows of analyses whose model is so small that its scores and weights are ratios of masked counts."""
    bare = risks.bare_models
    if bare.empty:
        return np.zeros(len(table), bool)
    crude = (table["analysis"] == CRUDE) & pd.MultiIndex.from_frame(table[SAMPLE]).isin(bare.droplevel(-1))
    return crude.to_numpy() | pd.MultiIndex.from_frame(table[ANALYSIS]).isin(bare)


def _crude_cells(table: pd.DataFrame, risks: Risks, key: list[str]) -> pd.DataFrame:
    """The flags of each row's covariate before adjustment. One that `balance` lacks has them all."""
    balance, types = risks.tables["balance"], dict.fromkeys(key, object) | {"min_count": float}
    crude = balance[key].join(risks.cells)[balance["analysis"] == CRUDE].astype(types).drop_duplicates(key)
    found = table[key].astype(types).merge(crude, on=key, how="left")
    return found[risks.cells.columns].ne(False).set_axis(table.index)
