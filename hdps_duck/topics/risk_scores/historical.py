"""Building the historical cohort, and fitting each outcome's risk models in it.

The concurrent cohort gives the date at which the historical one ends, and nothing else to the fit.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from hdps_duck.errors import InputError, NotEstimable
from hdps_duck.numerics.arrays import Bools
from hdps_duck.numerics.balance import binary_moments, standardized_difference, varying
from hdps_duck.progress import log, notes
from hdps_duck.sample import Sample
from hdps_duck.study.design import follow_up_of
from hdps_duck.study.historical import historical_study
from hdps_duck.study.risk_score import Historical, RiskScoreSettings
from hdps_duck.study.study import Study
from hdps_duck.topics.risk_scores.score import FittedModel, OutcomeScores, RiskScore
from hdps_duck.topics.risk_scores.training import fit_models
from hdps_duck.warehouse.build import build
from hdps_duck.warehouse.samples import Warehouse

BEYOND_CHANCE = 3.29  # standard errors, which one code in a thousand exceeds without any drift


def fitted_scores(
    warehouse: Warehouse,
    settings: RiskScoreSettings,
    historical: Historical,
    work: Path | None,
) -> dict[str, OutcomeScores]:
    """The scores of each outcome. The concurrent `warehouse` gains the historical inputs' fingerprints."""
    study, now, outcomes = warehouse.study, _entries(warehouse), {}
    start = pd.to_datetime(now["index_date"]).min()
    earlier = historical_study(study, None if pd.isna(start) else start.date())
    with _open(earlier, work) as history:
        warehouse.fingerprints |= {f"historical.{key}": value for key, value in history.fingerprints.items()}
        then = _entries(history)
        codes = [comparator_codes(each) for each in (history, warehouse)]
        sizes = len(then), int((now["arm_key"] == 0).sum())
        for name in earlier.outcomes:
            past = history.comparator_sample(name)
            periods = period_table(earlier, historical, past, then, now)
            models, tables = _models(history, past, study, settings)
            scored = _coefficients(models[settings.chosen].score)
            drift = drift_table(codes, sizes, scored, study.diagnostics.max_smd)
            outcomes[name] = OutcomeScores(
                models, past, {"risk_periods": periods} | tables | {"risk_drift": drift}
            )
    return outcomes


def _models(
    history: Warehouse, past: Sample, study: Study, settings: RiskScoreSettings
) -> tuple[dict[str, FittedModel], dict[str, pd.DataFrame]]:
    for name in set(settings.named()) - set(past.predefined):
        raise InputError(f"risk_score: {name!r} is not a predefined covariate. Add it to cohort.covariates.")
    if past.outcome.name not in study.outcomes_of_interest:  # a control needs the chosen model alone
        settings = settings.model_copy(update={"compare": {settings.chosen: settings.model}})
    try:
        models, ranking = fit_models(history, past, settings, study.analysis.seed)
        tables = {"risk_codes": ranking, "risk_optimism": _optimism(models)}
    except NotEstimable as reason:
        models = {name: FittedModel(m, None, {}, str(reason)) for name, m in settings.models().items()}
        tables = {}
    if (status := models[settings.chosen].status) != "ok":
        log.warning("The risk score of %s: %s.", past.outcome.name, status)
    return models, tables


def _coefficients(score: RiskScore | None) -> dict[tuple[str, str], float]:
    by_dimension = score.codes if score else {}
    return {(name, code): value for name, codes in by_dimension.items() for code, value in codes.items()}


@contextmanager
def _open(earlier: Study, work: Path | None) -> Iterator[Warehouse]:
    """The historical cohort's models, in a folder of their own."""
    with ExitStack() as stack:
        try:
            with notes("In the historical cohort: "):
                history = stack.enter_context(build(earlier, work and work / "historical"))
        except InputError as error:
            raise InputError(f"In the historical cohort: {error}") from None
        yield history


def _optimism(models: dict[str, FittedModel]) -> pd.DataFrame:
    """Spearman's correlation of events per variable with optimism, over the models without a penalty."""
    columns = ["events_per_variable", "optimism"]
    plain = pd.DataFrame(
        [m.figures for m in models.values() if m.model.penalty == "none"], columns=columns
    ).dropna()
    enough = len(plain) > 2 and plain.nunique().min() > 1
    return pd.DataFrame(
        [{"models": len(plain), "spearman": spearmanr(plain).statistic if enough else float("nan")}]
    )


def period_table(
    earlier: Study, settings: Historical, past: Sample, then: pd.DataFrame, now: pd.DataFrame
) -> pd.DataFrame:
    """The row of `risk_periods`. Follow-up into the concurrent period stops the run, unless allowed."""
    entry = pd.to_datetime(then.loc[past.entries, "index_date"])
    ends, start = _ends(earlier, settings, past, entry), pd.to_datetime(now["index_date"]).min()
    reaching = None if pd.isna(start) or ends.isna().any() else int((ends >= start).sum())
    if reaching != 0:
        _stop_or_warn(past.outcome.name, ends.max(), start, allowed=settings.allow_overlap)
    in_both = int(past.patients["patient_id"].astype(str).isin(now["patient_id"].astype(str)).sum())
    for name, dimension in earlier.dimensions.items():
        if in_both and not dimension.date and name not in settings.dimensions:
            raise InputError(
                f"dimensions.{name} has no dates, so it cannot give patients in both cohorts a window for "
                "each entry. Give its `date`, or the earlier records in `risk_score.historical.dimensions`."
            )
    days = entry.min(), entry.max(), ends.max(), start
    names = ("first_entry", "last_entry", "last_follow_up", "concurrent_from")
    row = {name: None if pd.isna(day) else f"{day:%Y-%m-%d}" for name, day in zip(names, days, strict=True)}
    counts = {"patients": len(past), "events": past.outcome.values.sum(), "in_both": in_both}
    return pd.DataFrame([counts | {"reaching_concurrent": reaching}], dtype="Int64").assign(**row)


def _ends(earlier: Study, settings: Historical, past: Sample, entry: pd.Series) -> pd.Series:
    """Each patient's last day of follow-up, or NaT where nothing says."""
    cohort, is_followed = earlier.cohort, earlier.outcomes[past.outcome.name].is_followed
    if past.outcome.time is not None:
        return entry + pd.to_timedelta(past.outcome.time, unit="D")
    days = follow_up_of(earlier, past.outcome.name).days if is_followed else settings.follow_up_days
    ends = entry + pd.to_timedelta(np.full(len(entry), days, float), unit="D")
    return ends.clip(upper=pd.Timestamp(cohort.study_end)) if is_followed and cohort.study_end else ends


def _stop_or_warn(outcome: str, end: pd.Timestamp, start: pd.Timestamp, *, allowed: bool) -> None:
    if pd.isna(start) or pd.isna(end):
        problem = "nothing shows that it ends before the concurrent period"
        remedy = "Give index dates and, for an outcome without a time, `follow_up_days`"
    else:
        problem = f"it runs to {end:%Y-%m-%d}, and the concurrent cohort enters from {start:%Y-%m-%d}"
        remedy = "Give an earlier `study_end` or `last_index_date`"
    if not allowed:
        raise InputError(
            f"risk_score.historical: follow-up for {outcome}: {problem}. {remedy}, "
            "or set `allow_overlap: true`."
        )
    log.warning("Historical follow-up for %s: %s.", outcome, problem)


def cohort_table(past: Sample | None, sample: Sample) -> pd.DataFrame:
    """Each predefined covariate, and the outcome, in the historical cohort and in both concurrent arms."""
    groups = [("historical", past, ~past.treated)] if past else []
    groups += [("comparator", sample, ~sample.treated), ("target", sample, sample.treated)]
    rows = [(cohort, *row) for cohort, source, members in groups for row in _characteristics(source, members)]
    table = pd.DataFrame(
        rows, columns=["cohort", "covariate", "level", "patients", "count", "mean", "sd", "varying"]
    )
    return table.astype({"count": "Int64", "varying": "Int64"})


def _characteristics(sample: Sample, members: Bools) -> Iterator[tuple]:
    size = int(members.sum())
    for name, values in sample.predefined.assign(**{"(outcome)": sample.outcome.values})[members].items():
        if values.dtype == "category":
            for level, count in values.value_counts(sort=False).items():
                yield name, level, size, count, count / size, np.nan, None
        elif values.dropna().isin((0, 1)).all():
            yield name, "", size, int(values.sum()), values.mean(), np.nan, None
        else:
            yield name, "", size, None, values.mean(), values.std(), varying(values.to_numpy(float))


def drift_table(
    codes: Sequence[pd.DataFrame], sizes: Sequence[int], scored: Mapping[tuple[str, str], float], limit: float
) -> pd.DataFrame:
    """The codes of the score, and any other that drifted, among the comparator's patients of each period."""
    then, now = codes
    counts = pd.concat({"historical": then["patients"], "concurrent": now["patients"]}, axis=1).fillna(0)
    before, after = (
        binary_moments(counts[name].to_numpy(), np.array(size))
        for name, size in zip(counts, sizes, strict=True)
    )
    table = counts.astype(int).add_prefix("patients_")
    table.insert(0, "label", then["label"].combine_first(now["label"]))
    table = table.assign(
        prevalence_historical=before.mean,
        prevalence_concurrent=after.mean,
        smd=standardized_difference(after, before),
        coefficient=[scored.get(key, np.nan) for key in table.index],
    )
    table["drifted"] = table["smd"].abs() > max(limit, BEYOND_CHANCE * np.sqrt(1 / sizes[0] + 1 / sizes[1]))
    table = table[table["drifted"] | table["coefficient"].notna()].sort_index().reset_index()
    return table.sort_values("smd", key=lambda smd: -smd.abs(), kind="stable")


def comparator_codes(warehouse: Warehouse) -> pd.DataFrame:
    """The label and the comparator's patients, by dimension and code."""
    return warehouse.runner.query("comparator_codes").to_pandas().set_index(["dimension", "code"])


def _entries(warehouse: Warehouse) -> pd.DataFrame:
    """The patient, index date and arm of each entry of a cohort, by its key."""
    return warehouse.table("hdps_cohort").set_index("entry_key")
