"""The section Disease risk score: its cohorts, its models, and how they carry over between periods."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from hdps_duck import formats
from hdps_duck.report import wording
from hdps_duck.report.blocks import Block, Columns, Figure, Table, Text, cell, label_of, tabulate
from hdps_duck.report.charts import calibration_chart, legend_text
from hdps_duck.report.estimates import forest
from hdps_duck.report.section import Section, part
from hdps_duck.report.view import View
from hdps_duck.report.wording import NOTHING


@part("sample", "risk_cohorts")
def cohorts(view: View) -> Iterator[Block]:
    settings = view.study.risk_score
    for row in view["risk_periods"].itertuples():
        size, events, shared = (view.count(n) for n in (row.patients, row.events, row.in_both))
        yield Text(f"Historical patients: {size}. Events: {events}. Also in the concurrent cohort: {shared}.")
        # A masked count can be above 0 only if the study allows the periods to overlap.
        allowed = bool(settings and settings.historical and settings.historical.allow_overlap)
        overlaps = allowed if pd.isna(row.reaching_concurrent) else row.reaching_concurrent > 0
        if overlaps:
            yield Text("Historical follow-up may reach into the concurrent period.", warning=True)
    yield _characteristics(view)


def _characteristics(view: View) -> Table:
    rows = view["risk_cohorts"]
    names = {
        "historical": f"Historical {view.comparator}",
        "comparator": view.comparator,
        "target": view.target,
    }
    rows = rows.assign(
        cell=[cell(row, _summary(row)) for row in rows.itertuples()],
        Characteristic=(rows["covariate"] + ": " + rows["level"]).str.removesuffix(": "),
    )
    wide = rows.pivot(index="Characteristic", columns="cohort", values="cell").loc[
        rows["Characteristic"].unique()
    ]
    wide = wide[rows["cohort"].unique()].rename(columns=names).fillna(NOTHING).reset_index()
    return Table("risk cohorts", "The historical and concurrent cohorts", wide, "Mean (SD), or patients (%).")


def _summary(row: Any) -> str | None:
    if pd.notna(row.sd):
        return wording.mean_and_sd(row.mean, row.sd)
    return wording.pair(formats.count(row.count), formats.percent(row.mean))


@part("sample", "risk_models")
def models(view: View) -> Iterator[Block]:
    rows = view["risk_models"]
    if "c_apparent" in rows:
        yield _historical(view, rows)
    if "c_comparator" in rows and not view.blind:
        yield _concurrent(view, rows)
        yield from _effects(view, rows)


def _historical(view: View, rows: pd.DataFrame) -> Table:
    columns: Columns = {
        "Model": _model_name,
        "Events per variable": lambda row: formats.number(row.events_per_variable, 1),
        "Apparent C (95% CI)": _interval("c_apparent"),
        "Cross-validated C": lambda row: formats.number(row.c_cross_validated),
        "Converged": lambda row: "yes" if row.status == "ok" else "no",
    }
    notes = [f"Model {row.model}: {row.status}." for row in rows.itertuples() if row.status != "ok"]
    for row in view["risk_optimism"].dropna().itertuples():
        notes.append(
            f"Over the {row.models} models without a penalty, Spearman's correlation of events per "
            f"variable with optimism is {formats.number(row.spearman)}."
        )
    return Table(
        "risk models", "Risk models in the historical cohort", tabulate(rows, columns), " ".join(notes)
    )


def _concurrent(view: View, rows: pd.DataFrame) -> Table:
    columns: Columns = {"Model": _model_name}
    for role, arm in (("comparator", view.comparator), ("target", view.target)):
        columns |= {f"{arm}: C (95% CI)": _interval(f"c_{role}"), f"{arm}: HL (p)": _hosmer_lemeshow(role)}
    note = (
        "HL is the Hosmer-Lemeshow statistic, with a degree of freedom for each decile. A drug that changes "
        "the risk makes its own arm look miscalibrated."
    )
    return Table("risk transfer", "Risk models in the concurrent cohort", tabulate(rows, columns), note)


def _effects(view: View, rows: pd.DataFrame) -> Iterator[Block]:
    crude = rows[:1].filter(like="crude_").rename(columns=lambda name: name.removeprefix("crude_"))
    labelled = rows.assign(label=[_model_name(row) for row in rows.itertuples()])
    rows = pd.concat([crude.assign(label="Crude", chosen=False, masked=rows["masked"].iloc[0]), labelled])
    measures = [name for name in ("odds_ratio", "hazard_ratio") if name in rows]
    columns: Columns = {"Model": lambda row: row.label}
    columns |= {f"{wording.measure_name(name)} (95% CI)": _interval(name) for name in measures}
    note = (
        "The dry run gives the comparator's patients a sham treatment that follows the propensity score. "
        "Its odds ratio, with the range of 95% of the draws, is 1 where a model removes that confounding."
    )
    note += " The crude odds ratio is that of the rounded counts." * view.rounded
    cells = tabulate(rows, columns | {"Dry run": _interval("dry_run")})
    yield Table("risk strata", f"Estimates stratified by decile of each score, {view.versus}", cells, note)
    measure = measures[-1]
    names = {measure: "estimate", f"{measure}_lower": "ci_lower", f"{measure}_upper": "ci_upper"}
    drawn = rows.rename(columns=names | {"chosen": "primary"}).reset_index(drop=True)
    drawn = drawn.assign(measure=measure, status="ok", label=("Model " + drawn["model"]).fillna("Crude"))
    yield from forest(
        "risk forest", f"The estimate by risk model, {view.versus}", wording.measure_name(measure), drawn
    )


def _model_name(row: Any) -> str:
    return f"Model {row.model}{' (used)' * (row.chosen and row.model != '(chosen)')}: {row.description}"


def _interval(name: str) -> Callable[[Any], str | None]:
    """A column that shows the figure `name` with its limits, `name_lower` and `name_upper`."""

    def show(row: Any) -> str | None:
        value, lower, upper = (getattr(row, name + end, None) for end in ("", "_lower", "_upper"))
        return wording.interval(value, lower, upper, null=0.5 if name.startswith("c_") else 1)

    return show


def _hosmer_lemeshow(role: str) -> Callable[[Any], str | None]:
    def show(row: Any) -> str | None:
        statistic, p = (getattr(row, f"hl_{role}{end}", math.nan) for end in ("", "_p"))
        if pd.isna(statistic):
            return None
        return wording.pair(
            "999+" if statistic > 999 else f"{statistic:.1f}", "<0.01" if p < 0.01 else f"{p:.2f}"
        )

    return show


@part("sample", "risk_calibration")
def calibration_plots(view: View) -> Iterator[Block]:
    """Of the model that was used, and of models 1 and 4 for comparison."""
    models, rows = view["risk_models"], view["risk_calibration"]
    notable = models[models["chosen"] | models["model"].isin(["1", "4"])]["model"]
    rows = rows[rows["model"].isin(notable)]
    drawn = pd.DataFrame(
        {
            "analysis": legend_text("Model " + rows["model"] + ", " + rows["arm"]),
            "predicted": rows["predicted"],
            "observed": rows["events"].astype(float) / rows["patients"].astype(float),
        }
    ).dropna()
    if len(drawn):
        chart = calibration_chart("Predicted risk", "Observed risk")
        note = "Deciles with a small count are left out."
        yield Figure(
            "risk calibration", "Calibration in the concurrent cohort, by decile", chart, drawn, note
        )


@part("sample", "risk_periods")
def drift(view: View) -> Iterator[Block]:
    if (rows := view["risk_drift"]).empty:
        yield Text(f"No code's prevalence among users of {view.comparator} drifted between the periods.")
        return
    columns: Columns = {
        "Dimension": lambda row: row.dimension,
        "Code": lambda row: row.code,
        "Label": label_of,
        "Historical": lambda row: formats.percent(row.prevalence_historical),
        "Concurrent": lambda row: formats.percent(row.prevalence_concurrent),
        "SMD": lambda row: formats.number(row.smd),
    }
    note = f"Among users of {view.comparator}." + wording.first_of(min(view.room, len(rows)), len(rows))
    yield Table(
        "risk drift",
        "Codes whose prevalence drifted",
        tabulate(rows[: view.room], columns),
        note,
        10,
        elsewhere=wording.elsewhere(view.room, len(rows), "risk_drift"),
    )


SECTION = Section("Disease risk score", [cohorts, models, calibration_plots, drift])
