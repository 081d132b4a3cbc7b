"""The tables with a row for each covariate, as the rounded counts give them."""

import numpy as np
import pandas as pd

from hdps_duck.covariates.selection import covariate_names
from hdps_duck.disclosure.dropped_patients import CODE
from hdps_duck.disclosure.rounding import (
    SIDES,
    Source,
    coarse,
    floats,
    matching,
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


def ranking(exact: pd.DataFrame, shown: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Scores and their order come from the rounded counts, since true ranks would narrow those down."""
    settings, sizes = source.study.analysis, source.sizes(exact)
    telling, withheld = _selection(exact, source)
    arms = [source.count(sizes[f"n_{side}"]) for side in SIDES]
    counts = [shown[f"patients_{side}"].fillna(source.base).to_numpy() for side in SIDES]
    patients, everyone = sum(counts), sum(arms)
    events, all_events = source.count(exact["events"]), _all_events(exact, sizes, source)
    pc1, pc0 = counts[0] / arms[0], counts[1] / arms[1]
    rr_cd = events / patients / ((all_events - events) / (everyone - patients))
    rr_cd = np.where(telling | _few_events(exact, source), np.nan, rr_cd)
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
        score=score.mask(telling),
    ).sort_values(["sample", "score", *CODE])
    return shown.assign(order=shown.groupby("sample")["score"].rank(method="first"))


def _all_events(ranking: pd.DataFrame, sizes: pd.DataFrame, source: Source) -> Floats:
    """A blind run and a continuous outcome state no total of events, but an uncorrected rr_cd implies it."""
    events, patients = (pd.Series(floats(ranking[name])) for name in ("events", "patients"))
    others = sizes["n_target"] + sizes["n_comparator"] - patients
    implied = events + events / patients * others / floats(ranking["rr_cd"])
    implied = implied.where((events > 0) & (events < patients)).groupby([ranking[key] for key in SAMPLE])
    return source.all_events(sizes, implied.transform("median").round())


def _few_events(ranking: pd.DataFrame, source: Source) -> Bools:
    """Whether the rounded table of a candidate and the outcome has a masked cell."""
    sizes = source.sizes(ranking)
    events, all_events = source.nearest(ranking["events"]), _all_events(ranking, sizes, source)
    patients = sum(np.maximum(source.nearest(ranking[f"patients_{side}"]), source.base) for side in SIDES)
    others = sum(source.nearest(sizes[f"n_{side}"]) for side in SIDES) - patients
    cells = [events, patients - events, all_events - events, others - all_events + events]
    return ~(np.min(cells, axis=0) > source.base)


def _selection(ranking: pd.DataFrame, source: Source) -> tuple[Bools, Bools]:
    """Which candidates' scores turn on a masked count, and whose selection is withheld because of that.

    Being selected bounds a score, and so could single out one value of such a count. The number selected is
    known, so some candidates next to the cut-off are withheld too.
    """
    settings, sizes = source.study.analysis, source.sizes(ranking)
    counts = np.array([source.count(ranking[f"patients_{side}"]) for side in SIDES])
    arms = np.array([source.count(sizes[f"n_{side}"]) for side in SIDES])
    lopsided = counts[::-1] / arms[::-1] > LOPSIDED * source.least_shown / arms
    telling = (np.isnan(counts) & ~lopsided | (arms - counts <= source.base)).any(axis=0)
    if settings.ranking != "exposure" or settings.drop_instruments:
        telling |= _few_events(ranking, source)
    selected = ranking["selected"].to_numpy(bool)
    kept = ranking["in_model"].to_numpy(bool) if "in_model" in ranking else selected
    dropped = ranking["instrument_like"].eq(True).to_numpy(bool) & settings.drop_instruments
    withheld = np.zeros(len(ranking), bool)
    for rows in ranking.groupby(SAMPLE, sort=False).indices.values():
        if not selected[rows].all() or 0 < kept[rows].sum() < len(rows):
            rivals = rows[telling[rows] | ~dropped[rows]]
            withheld[rivals] = _with_cover(selected[rivals], telling[rivals], source.base)
    return telling, withheld


def _with_cover(selected: Bools, telling: Bools, base: int) -> Bools:
    """Withhold enough places to leave the number of telling ones selected in a range of `base` or more."""
    count = telling.sum()
    last = max((count + 1) // base - 1, 0) * base
    fewest = min(selected[telling].sum() // base * base, last)
    most = count if fewest == last else fewest + base - 1
    place, places = np.cumsum(~telling), selected.sum()
    return telling | ((place > places - most) & (place <= places - fewest))


def _withheld(table: pd.DataFrame, source: Source, name: str = "covariate") -> Bools:
    """Which rows name a candidate whose selection is withheld."""
    if (candidates := source["covariates"]).empty:
        return np.zeros(len(table), bool)
    flags = candidates[SAMPLE].assign(
        **{name: covariate_names(candidates), "withheld": _selection(candidates, source)[1]}
    )
    return matching(table, flags, [*SAMPLE, name])["withheld"].eq(True).to_numpy()


def balance(exact: pd.DataFrame, shown: pd.DataFrame, source: Source) -> pd.DataFrame:
    """A share is a count of patients, weighted or not. After adjustment a candidate shows its SMD alone."""
    sizes, measured = source.sizes(exact), (exact["kind"] == "measurement").to_numpy()
    adjusted = (exact["kind"] == "empirical") & (exact["analysis"] != CRUDE)
    stored = matching(exact, source["covariate_variation"], [*SAMPLE, "covariate"]).reindex(columns=VARYING)
    for side, column in zip(SIDES, VARYING, strict=True):
        figures = [f"{name}_{side}" for name in ("patients", "mean", "sd")]
        (count, mean, sd), size = exact[figures].astype(float).T.to_numpy(), floats(sizes[f"n_{side}"])
        shown[column] = np.fmin(varying_in(stored[column], mean, sd, size), np.where(count > 0, size, 0))
        share = np.where(source.few(count), np.nan, source.nearest(mean * size) / source.count(size))
        centre, spread = moments(mean, sd, size, shown[column], source)
        shown[figures[0]] = shown[figures[0]].mask(measured)
        shown[figures[1]], shown[figures[2]] = np.where(measured, centre, share), spread
        shown.loc[adjusted, figures] = np.nan
    step = np.maximum(source.step(1 / source.count(shown[VARYING].min(axis=1))), 0.001)
    of_flags, few = _smd_of_flags(exact, sizes, source)
    withheld = _withheld(exact, source) & adjusted
    shown["smd"] = np.where(measured, to_step(exact["smd"], step), of_flags)
    shown["smd"] = shown["smd"].mask(withheld & _balances_exactly(exact))
    in_model = exact["in_model"].astype("boolean")
    shown["in_model"] = in_model.mask(adjusted & (exact["analysis"] != PRIMARY) | withheld)
    # A candidate of a sensitivity analysis alone has a row only if that selected it.
    shared = (~adjusted).groupby([exact[key] for key in SAMPLE + CODE], dropna=False).transform("any")
    return _out_of_rank_order(shown[shared | ~few], CODE)


def _smd_of_flags(balance: pd.DataFrame, sizes: pd.DataFrame, source: Source) -> tuple[Floats, Bools]:
    """The standardised differences of the rounded shares, and which covariates have a masked count.

    True weighted ones would not do: under two outcomes they would differ by the traits of a dropped patient.
    Where one arm's count is masked, the difference is only as fine as that count's range.
    """
    arms, few = [], []
    for side in SIDES:
        size, weighted = sizes[f"n_{side}"], balance[f"mean_{side}"] * sizes[f"n_{side}"]
        arms.append(binary_moments(np.maximum(source.nearest(weighted), source.base), source.count(size)))
        few.append(source.few(balance[f"patients_{side}"], size))
    smaller_arm = source.count(sizes[["n_target", "n_comparator"]].min(axis=1))
    step = source.step(1 / (smaller_arm * np.sqrt((arms[0].variance + arms[1].variance) / 2)))
    step = np.select([~(few[0] | few[1]), (few[0] != few[1]) & (step <= ROUGHEST)], [0.001, step], np.nan)
    return to_step(standardized_difference(*arms), step), few[0] | few[1]


def _balances_exactly(balance: pd.DataFrame) -> pd.Series:
    """Overlap weights balance exactly what is in the model, so an SMD of 0 would say that it was selected."""
    in_model = (balance["kind"] == "empirical") & balance["in_model"].astype(bool)
    sizes = balance["smd"].abs().where(in_model)
    return sizes.groupby([balance[key] for key in ANALYSIS]).transform("median") < 0.0005


def _out_of_rank_order(table: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """The order of rows would give the true ranks back, as would the selections of smaller models."""
    analysis = table.groupby(ANALYSIS, sort=False).ngroup()
    return table.assign(position=analysis).sort_values(["position", *key], na_position="first", kind="stable")


def balance_summary(exact: pd.DataFrame, shown: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Only differences that are shown are counted. Where selection is withheld, candidates form one group."""
    whole = source["balance"]
    rows = balance(whole, whole.copy(), source)
    primary = rows[rows["analysis"] == PRIMARY]
    selected = matching(rows, primary, [*SAMPLE, "covariate"])["in_model"].astype("boolean")
    group = np.select(
        [rows["kind"] != "empirical", selected.fillna(False)], ["predefined", "selected"], "other"
    )
    above = rows["smd"].abs() > source.study.diagnostics.max_smd
    rows = rows.assign(covariates=group, above_limit=above, without_smd=rows["smd"].isna())
    key, counted = [*ANALYSIS, "covariates"], ["above_limit", "without_smd"]
    sums = rows.groupby(key, as_index=False)[counted].sum()
    shown[counted] = matching(shown, sums, key)[counted].astype("Int64").fillna(0)
    unknown = matching(shown, primary[primary["in_model"].isna()], SAMPLE)["covariate"].notna()
    if not (apart := unknown & (shown["covariates"] != "predefined")).any():
        return shown
    together = shown[apart].groupby(ANALYSIS, sort=False, as_index=False)[["total", *counted]].sum()
    shown.loc[apart, counted] = pd.NA
    return pd.concat([shown, together.assign(covariates="empirical")], ignore_index=True)


def _crude_counts(source: Source) -> pd.DataFrame:
    """The rounded patients of each arm with each covariate that is not a measurement."""
    rows = source["balance"]
    rows = rows[(rows["analysis"] == CRUDE) & (rows["kind"] != "measurement")]
    named = (rows["kind"] != "empirical") & rows["level"].notna()
    counts = {side: source.count(rows[f"patients_{side}"]) for side in SIDES}
    sizes = source.sizes(rows)
    rests = [source.count(source.count(sizes[f"n_{side}"]) - counts[side]) for side in SIDES]
    return rows.assign(
        term=rows["covariate"].mask(named, rows["covariate"] + ": " + rows["level"].astype(str)),
        smallest=np.min([*counts.values(), *rests], axis=0),
        lone=np.isnan(counts["target"]) != np.isnan(counts["comparator"]),
        arm=rows["target"].mask(np.isnan(counts["target"]), rows["comparator"]),
        patients=np.fmax(*counts.values()),
    )


def coefficients(exact: pd.DataFrame, shown: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Those of the two main models. That of a binary covariate is close to a log ratio of its counts."""
    found = matching(exact, _crude_counts(source), [*SAMPLE, "term"])
    in_step = to_step(exact["coefficient"], np.maximum(source.step(1 / found["smallest"]), 0.01))
    values = np.where(found["term"].isna(), coarse(exact["coefficient"]), in_step)
    shown["coefficient"] = np.where(source.bare(exact), np.nan, values)
    kept = exact["analysis"].isin([PREDEFINED, PRIMARY]) & ~_withheld(exact, source, "term")
    return _out_of_rank_order(shown[kept], ["term"])


def positivity(exact: pd.DataFrame, shown: pd.DataFrame, source: Source) -> pd.DataFrame:
    """The covariates of the main models whose count is masked in one arm, since 0 is not told from a few."""
    rows = source["balance"]
    rows = rows[rows["in_model"].astype(bool) & rows["analysis"].isin([PREDEFINED, PRIMARY])]
    found = matching(rows, _crude_counts(source), [*SAMPLE, "kind", "covariate", "level"])
    rows = rows[[*ANALYSIS, "kind", "covariate", "level", *CODE]].join(found[["arm", "patients"]])
    return _out_of_rank_order(rows[found["lone"].eq(True) & ~_withheld(rows, source)], ["covariate"])


def strengths(exact: pd.DataFrame, shown: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Crude ratios, whose logs are rounded in step with their smallest cell. Too rough a row is left out."""
    step = source.step(1 / source.count(exact["smallest_cell"]))
    smaller_arm = source.count(source.sizes(exact)[["n_target", "n_comparator"]].min(axis=1))
    for column, each in {"rr_ce": step, "rr_cd": step, "bias": source.step(1 / smaller_arm)}.items():
        shown[column] = significant(np.exp(to_step(np.log(floats(exact[column])), each)), 3)
    return shown[step <= ROUGHEST]
