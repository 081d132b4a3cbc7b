"""The tables with a row for each covariate, as the rounded counts give them."""

import numpy as np
import pandas as pd

from hdps_duck.covariates.selection import covariate_names
from hdps_duck.disclosure.dropped_patients import CODE
from hdps_duck.disclosure.rounding import (
    SIDES,
    Masking,
    as_in_a_paper,
    floats,
    look_up,
    moments,
    to_step,
    varying_in,
)
from hdps_duck.formats import significant
from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.numerics.balance import binary_moments, bross_bias, standardized_difference
from hdps_duck.study.study import CRUDE, PREDEFINED, PRIMARY
from hdps_duck.tables import ANALYSIS, SAMPLE, VARYING

ROUGHEST = 0.2  # the largest step to which a standardised difference or the log of a ratio is rounded
LOPSIDED = 4  # how many times rarer a masked count must make a covariate for its size not to matter


def ranking(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """Scores and their order come from the rounded counts, since true ranks would narrow those down."""
    settings, sizes = masking.study.analysis, masking.sizes(exact)
    revealing, withheld = _selection(exact, masking)
    arms = [masking.count(sizes[f"n_{side}"]) for side in SIDES]
    counts = [shown[f"patients_{side}"].fillna(masking.base).to_numpy() for side in SIDES]
    patients, everyone = sum(counts), sum(arms)
    events, all_events = masking.count(exact["events"]), _all_events(exact, sizes, masking)
    pc1, pc0 = counts[0] / arms[0], counts[1] / arms[1]
    rr_cd = events / patients / ((all_events - events) / (everyone - patients))
    rr_cd = np.where(revealing | _few_events(exact, masking), np.nan, rr_cd)
    bias = bross_bias(pc1, pc0, np.maximum(rr_cd, 1 / rr_cd) if settings.invert_rr_cd else rr_cd)
    strong = np.abs(np.log(pc1 / pc0)) > settings.instrument_exposure
    like = pd.Series(strong & (np.abs(np.log(rr_cd)) < settings.instrument_outcome), dtype="boolean")
    ratio = {"bross": bias, "exposure": pc1 / pc0, "outcome": rr_cd}.get(settings.ranking)
    score = exact["rank"] if ratio is None else pd.Series(-np.abs(np.log(ratio)))  # a learner's order stands
    shown = shown.assign(
        patients=shown["patients_target"] + shown["patients_comparator"],
        pc1=shown["patients_target"] / arms[0],
        pc0=shown["patients_comparator"] / arms[1],
        rr_ce=lambda rows: rows["pc1"] / rows["pc0"],
        rr_cd=rr_cd,
        bias=bias,
        abs_log_bias=np.abs(np.log(bias)),
        instrument_like=like.mask(np.isnan(rr_cd)),
        **exact.filter(["selected", "in_model"]).astype("boolean").mask(pd.Series(withheld), axis=0),
        sample=exact.groupby(SAMPLE, sort=False).ngroup(),
        score=score.mask(revealing),
    ).sort_values(["sample", "score", *CODE])
    return shown.assign(order=shown.groupby("sample")["score"].rank(method="first"))


def _all_events(ranking: pd.DataFrame, sizes: pd.DataFrame, masking: Masking) -> Floats:
    """The rounded events of each row's sample.

    A blind run and a continuous outcome state no such total, but an uncorrected rr_cd implies it.
    """
    events, patients = (pd.Series(floats(ranking[name])) for name in ("events", "patients"))
    others = sizes["n_target"] + sizes["n_comparator"] - patients
    implied = events + events / patients * others / floats(ranking["rr_cd"])
    implied = implied.where((events > 0) & (events < patients)).groupby([ranking[key] for key in SAMPLE])
    return masking.all_events(sizes, implied.transform("median").round())


def _few_events(ranking: pd.DataFrame, masking: Masking) -> Bools:
    """Whether the rounded table of a candidate and the outcome has a masked cell."""
    sizes = masking.sizes(ranking)
    events, all_events = masking.nearest(ranking["events"]), _all_events(ranking, sizes, masking)
    patients = sum(np.maximum(masking.nearest(ranking[f"patients_{side}"]), masking.base) for side in SIDES)
    others = sum(masking.nearest(sizes[f"n_{side}"]) for side in SIDES) - patients
    cells = [events, patients - events, all_events - events, others - all_events + events]
    return ~(np.min(cells, axis=0) > masking.base)


def _selection(ranking: pd.DataFrame, masking: Masking) -> tuple[Bools, Bools]:
    """Which candidates' scores turn on a masked count, and whose selection is withheld because of that.

    Being selected bounds a score, and so could single out one value of such a count. The number selected is
    known, so some candidates next to the cut-off are withheld too.
    """
    settings, sizes = masking.study.analysis, masking.sizes(ranking)
    counts = np.array([masking.count(ranking[f"patients_{side}"]) for side in SIDES])
    arms = np.array([masking.count(sizes[f"n_{side}"]) for side in SIDES])
    lopsided = counts[::-1] / arms[::-1] > LOPSIDED * masking.least_shown / arms
    revealing = (np.isnan(counts) & ~lopsided | (arms - counts <= masking.base)).any(axis=0)
    if settings.ranking != "exposure" or settings.drop_instruments:
        revealing |= _few_events(ranking, masking)
    selected = ranking["selected"].to_numpy(bool)
    kept = ranking["in_model"].to_numpy(bool) if "in_model" in ranking else selected
    dropped = ranking["instrument_like"].eq(True).to_numpy(bool) & settings.drop_instruments
    withheld = np.zeros(len(ranking), bool)
    for rows in ranking.groupby(SAMPLE, sort=False).indices.values():
        if not selected[rows].all() or 0 < kept[rows].sum() < len(rows):
            rivals = rows[revealing[rows] | ~dropped[rows]]
            withheld[rivals] = _withhold_near_cut_off(selected[rivals], revealing[rivals], masking.base)
    return revealing, withheld


def withheld_selection(ranking: pd.DataFrame, masking: Masking) -> Bools:
    return _selection(ranking, masking)[1]


def _withhold_near_cut_off(selected: Bools, revealing: Bools, base: int) -> Bools:
    """Which candidates' selection is withheld: the revealing ones, and others next to the cut-off.

    Enough others are withheld that a reader can place the number of revealing candidates that were selected
    only within a range of `base` or more.
    """
    count = revealing.sum()
    last = max((count + 1) // base - 1, 0) * base
    fewest = min(selected[revealing].sum() // base * base, last)
    most = count if fewest == last else fewest + base - 1
    place, places = np.cumsum(~revealing), selected.sum()
    return revealing | ((place > places - most) & (place <= places - fewest))


def _withheld(table: pd.DataFrame, masking: Masking, name: str = "covariate") -> Bools:
    """Which rows name a candidate whose selection is withheld."""
    if (candidates := masking["covariates"]).empty:
        return np.zeros(len(table), bool)
    flags = candidates[SAMPLE].assign(
        **{name: covariate_names(candidates), "withheld": withheld_selection(candidates, masking)}
    )
    return look_up(table, flags, [*SAMPLE, name])["withheld"].eq(True).to_numpy()


def balance(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """Shares are worked out from rounded counts of patients, whether those are weighted or not.

    After adjustment, an empirical covariate shows only its standardised difference.
    """
    sizes, measured = masking.sizes(exact), (exact["kind"] == "measurement").to_numpy()
    adjusted = (exact["kind"] == "empirical") & (exact["analysis"] != CRUDE)
    stored = look_up(exact, masking["covariate_variation"], [*SAMPLE, "covariate"]).reindex(columns=VARYING)
    for side, column in zip(SIDES, VARYING, strict=True):
        figures = [f"{name}_{side}" for name in ("patients", "mean", "sd")]
        (count, mean, sd), size = exact[figures].astype(float).T.to_numpy(), floats(sizes[f"n_{side}"])
        shown[column] = np.fmin(varying_in(stored[column], mean, sd, size), np.where(count > 0, size, 0))
        share = np.where(masking.is_few(count), np.nan, masking.nearest(mean * size) / masking.count(size))
        centre, spread = moments(mean, sd, size, shown[column], masking)
        shown[figures[0]] = shown[figures[0]].mask(measured)
        shown[figures[1]], shown[figures[2]] = np.where(measured, centre, share), spread
        shown.loc[adjusted, figures] = np.nan
    step = np.maximum(masking.step(1 / masking.count(shown[VARYING].min(axis=1))), 0.001)
    of_flags, few = _smd_of_flags(exact, sizes, masking)
    withheld = _withheld(exact, masking) & adjusted
    shown["smd"] = np.where(measured, to_step(exact["smd"], step), of_flags)
    shown["smd"] = shown["smd"].mask(withheld & _balances_exactly(exact))
    in_model = exact["in_model"].astype("boolean")
    shown["in_model"] = in_model.mask(adjusted & (exact["analysis"] != PRIMARY) | withheld)
    # A candidate of a sensitivity analysis alone has a row only if that selected it.
    shared = (~adjusted).groupby([exact[key] for key in SAMPLE + CODE], dropna=False).transform("any")
    return _out_of_rank_order(shown[shared | ~few], CODE)


def _smd_of_flags(balance: pd.DataFrame, sizes: pd.DataFrame, masking: Masking) -> tuple[Floats, Bools]:
    """The standardised differences of the rounded shares, and which covariates have a masked count.

    True weighted ones would not do: under two outcomes they would differ by the traits of a dropped patient.
    Where one arm's count is masked, the difference is only as fine as that count's range.
    """
    arms, few = [], []
    for side in SIDES:
        size, weighted = sizes[f"n_{side}"], balance[f"mean_{side}"] * sizes[f"n_{side}"]
        arms.append(binary_moments(np.maximum(masking.nearest(weighted), masking.base), masking.count(size)))
        few.append(masking.is_few(balance[f"patients_{side}"], size))
    smaller_arm = masking.count(sizes[["n_target", "n_comparator"]].min(axis=1))
    step = masking.step(1 / (smaller_arm * np.sqrt((arms[0].variance + arms[1].variance) / 2)))
    step = np.select([~(few[0] | few[1]), (few[0] != few[1]) & (step <= ROUGHEST)], [0.001, step], np.nan)
    return to_step(standardized_difference(*arms), step), few[0] | few[1]


def _balances_exactly(balance: pd.DataFrame) -> pd.Series:
    """Overlap weights balance exactly what is in the model, so an SMD of 0 would say that it was selected."""
    in_model = (balance["kind"] == "empirical") & balance["in_model"].astype(bool)
    sizes = balance["smd"].abs().where(in_model)
    return sizes.groupby([balance[key] for key in ANALYSIS]).transform("median") < 0.0005


def _out_of_rank_order(table: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """Sort each analysis's rows by a key, since their own order would give the true ranks back."""
    analysis = table.groupby(ANALYSIS, sort=False).ngroup()
    return table.assign(position=analysis).sort_values(["position", *key], na_position="first", kind="stable")


def balance_summary(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """Only differences that are shown are counted. Where selection is withheld, candidates form one group."""
    whole = masking["balance"]
    rows = balance(whole, whole.copy(), masking)
    primary = rows[rows["analysis"] == PRIMARY]
    selected = look_up(rows, primary, [*SAMPLE, "covariate"])["in_model"].astype("boolean")
    group = np.select(
        [rows["kind"] != "empirical", selected.fillna(False)], ["predefined", "selected"], "other"
    )
    above = rows["smd"].abs() > masking.study.diagnostics.max_smd
    rows = rows.assign(covariates=group, above_limit=above, without_smd=rows["smd"].isna())
    key, counted = [*ANALYSIS, "covariates"], ["above_limit", "without_smd"]
    sums = rows.groupby(key, as_index=False)[counted].sum()
    shown[counted] = look_up(shown, sums, key)[counted].astype("Int64").fillna(0)
    unknown = look_up(shown, primary[primary["in_model"].isna()], SAMPLE)["covariate"].notna()
    if not (apart := unknown & (shown["covariates"] != "predefined")).any():
        return shown
    together = shown[apart].groupby(ANALYSIS, sort=False, as_index=False)[["total", *counted]].sum()
    shown.loc[apart, counted] = pd.NA
    return pd.concat([shown, together.assign(covariates="empirical")], ignore_index=True)


def _crude_counts(masking: Masking) -> pd.DataFrame:
    """The rounded patients of each arm with each covariate that is not a measurement."""
    rows = masking["balance"]
    rows = rows[(rows["analysis"] == CRUDE) & (rows["kind"] != "measurement")]
    named = (rows["kind"] != "empirical") & rows["level"].notna()
    counts = {side: masking.count(rows[f"patients_{side}"]) for side in SIDES}
    sizes = masking.sizes(rows)
    rests = [masking.count(masking.count(sizes[f"n_{side}"]) - counts[side]) for side in SIDES]
    return rows.assign(
        term=rows["covariate"].mask(named, rows["covariate"] + ": " + rows["level"].astype(str)),
        smallest=np.min([*counts.values(), *rests], axis=0),
        lone=np.isnan(counts["target"]) != np.isnan(counts["comparator"]),
        arm=rows["target"].mask(np.isnan(counts["target"]), rows["comparator"]),
        patients=np.fmax(*counts.values()),
    )


def coefficients(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """The coefficients of the predefined and primary models.

    That of a binary covariate is close to a log ratio of its counts, so it is rounded in step with them.
    """
    found = look_up(exact, _crude_counts(masking), [*SAMPLE, "term"])
    in_step = to_step(exact["coefficient"], np.maximum(masking.step(1 / found["smallest"]), 0.01))
    values = np.where(found["term"].isna(), as_in_a_paper(exact["coefficient"]), in_step)
    shown["coefficient"] = np.where(masking.has_tiny_model(exact), np.nan, values)
    kept = exact["analysis"].isin([PREDEFINED, PRIMARY]) & ~_withheld(exact, masking, "term")
    return _out_of_rank_order(shown[kept], ["term"])


def positivity(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """The covariates of the main models whose count is masked in one arm, since 0 is not told from a few."""
    rows = masking["balance"]
    rows = rows[rows["in_model"].astype(bool) & rows["analysis"].isin([PREDEFINED, PRIMARY])]
    found = look_up(rows, _crude_counts(masking), [*SAMPLE, "kind", "covariate", "level"])
    rows = rows[[*ANALYSIS, "kind", "covariate", "level", *CODE]].join(found[["arm", "patients"]])
    return _out_of_rank_order(rows[found["lone"].eq(True) & ~_withheld(rows, masking)], ["covariate"])


def strengths(exact: pd.DataFrame, shown: pd.DataFrame, masking: Masking) -> pd.DataFrame:
    """Crude ratios, whose logs are rounded in step with their smallest cell. Too rough a row is left out."""
    step = masking.step(1 / masking.count(exact["smallest_cell"]))
    smaller_arm = masking.count(masking.sizes(exact)[["n_target", "n_comparator"]].min(axis=1))
    for column, each in {"rr_ce": step, "rr_cd": step, "bias": masking.step(1 / smaller_arm)}.items():
        shown[column] = significant(np.exp(to_step(np.log(floats(exact[column])), each)), 3)
    return shown[step <= ROUGHEST]
