"""What the app shows of finished runs: their estimates, their covariates and their history."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hdps_duck import formats
from hdps_duck.app import words
from hdps_duck.app.diagnostics import diagnostics
from hdps_duck.app.entries import owner_of
from hdps_duck.app.history import PastRun
from hdps_duck.app.places import block_at
from hdps_duck.app.state import OpenStudy
from hdps_duck.errors import InputError
from hdps_duck.numerics.intervals import is_ratio
from hdps_duck.report import wording
from hdps_duck.results.storage import describe_run
from hdps_duck.sources.inputs import fingerprints
from hdps_duck.study.design import candidate_dimensions
from hdps_duck.study.dimension import Dimension
from hdps_duck.study.study import PRIMARY

MOST_COVARIATES = 100
_SAMPLE = ["target", "comparator", "outcome"]
_MEASURE = ["measure", "horizon_days"]
_POINTS = ["ci_lower", "estimate", "ci_upper"]


@dataclass(frozen=True)
class RunSample:
    """What one run found for one target, comparator and outcome. A run may have nothing for it."""

    run: PastRun
    names: tuple[str, ...]

    def rows(self, table: str, analysis: str | None = None) -> pd.DataFrame:
        rows = self.run.table(table)
        if rows.empty:
            return rows
        rows = rows[(rows[_SAMPLE] == self.names).all(axis=1)]
        return rows if analysis is None else rows[rows["analysis"] == analysis]

    def label(self, kind: str, name: str) -> str:
        """The study's label for an arm, an outcome, a covariate or an analysis."""
        return str(block_at(self.run.settings, ("labels", kind)).get(name, name))

    @property
    def title(self) -> str:
        target, comparator, outcome = map(self.label, ("arms", "arms", "outcomes"), self.names)
        return f"{target} against {comparator}: {outcome}"

    @property
    def method(self) -> str:
        """How the primary analysis adjusted, and whose effect it estimated."""
        analysis = self.run.record["settings"]["analysis"]
        return ". ".join(words.choice_name(analysis[key]) for key in ("adjustment", "estimand"))

    def checks(self, analysis: str = PRIMARY) -> dict[str, dict[str, str]]:
        return diagnostics(self.rows("diagnostics", analysis), self.rows("balance_tests", analysis))

    def answer(self) -> list[str]:
        """The primary analysis's estimate on each measure."""
        rows = self.rows("estimates", PRIMARY).itertuples()
        return [f"{_key(row)[1]}: {wording.effect(row) or row.status}" for row in rows]


def result_values(study: OpenStudy, tab: str, view: Mapping[str, str]) -> dict[str, Any]:
    """The values for a tab of results: by default, of the latest run's first comparison and outcome."""
    every, dimensions = study.history.runs(), _dimensions(study)
    runs = {str(run.number): run for run in reversed(every) if not run.is_withheld}
    values: dict[str, Any] = {"runs": list(runs.values()), "shown": None}
    values["excluded"] = [(name, code) for name, own in dimensions.items() for code in own.exclude_groups]
    if runs:
        run = runs.get(view.get("run", "")) or next(iter(runs.values()))
        found = run.table("estimates")[_SAMPLE].drop_duplicates().to_numpy().tolist()
        samples = {json.dumps(names): RunSample(run, tuple(names)) for names in found}
        shown = samples.get(view.get("sample", "")) or next(iter(samples.values()))
        values |= {"shown": shown, "samples": samples, "since": _changes_since(run, study)}
        if tab == "estimates":
            other = runs.get(view.get("beside", "")) or _last_that_differs(run, list(runs.values()))
            values |= _estimates(shown, RunSample(other, shown.names) if other and other is not run else None)
        elif tab == "covariates":
            values["covariates"] = _covariates(shown.rows("covariates"), dimensions, view.get("search", ""))
    if tab == "history":
        values["history"] = _history(every, values["shown"])
    return values


def _dimensions(study: OpenStudy) -> dict[str, Dimension]:
    try:
        return candidate_dimensions(study.editor.study())
    except InputError:
        return {}


def _changes_since(run: PastRun, study: OpenStudy) -> list[str]:
    """How a run of the study as it is now would differ."""
    try:
        edited = study.editor.study()
        now = describe_run(edited, fingerprints(edited), {}, blind=study.blind)
    except InputError:
        now = run.record
    return run.changes_to(study.editor.settings(), now)


def _last_that_differs(run: PastRun, runs: list[PastRun]) -> PastRun | None:
    """A mere repeat is passed over, so that running again keeps the comparison."""
    earlier = (other for other in runs if other.number < run.number)
    return next((other for other in earlier if other.changes_to(run.settings, run.record)), None)


def _history(runs: list[PastRun], shown: RunSample | None) -> list[dict[str, Any]]:
    """Each run with what changed since the one before it, the latest first."""
    rows = []
    for before, run in zip([None, *runs], runs, strict=False):
        changes = before.changes_to(run.settings, run.record) or ["No change"] if before else ["First run"]
        sample = RunSample(run, shown.names) if shown and not run.is_withheld else None
        try:
            found = {"answer": sample.answer(), "checks": sample.checks()} if sample else {}
        except InputError as error:
            found = {"answer": [str(error)], "checks": {}}
        rows.append({"run": run, "changes": changes} | found)
    return rows[::-1]


def _estimates(shown: RunSample, other: RunSample | None) -> dict[str, Any]:
    estimates = shown.rows("estimates")
    names = {name: wording.analysis_name(shown.label("analyses", name)) for name in estimates["analysis"]}
    beside = {_key(row): wording.effect(row) for row in other.rows("estimates").itertuples()} if other else {}
    checks = {title: shown.checks(name) for name, title in names.items()}
    if other:
        checks[f"{names[PRIMARY]} in run {other.run.number}"] = other.checks()
    return {
        "other": other,
        "differences": other.run.changes_to(shown.run.settings, shown.run.record) if other else [],
        "estimates": _by_measure(
            estimates, lambda row: {"name": names[row.analysis], "beside": beside.get(_key(row))}
        ),
        "subgroups": _by_measure(shown.rows("subgroups"), lambda row: _subgroup(shown, row)),
        "checks": checks,
    }


def _subgroup(shown: RunSample, row: Any) -> dict[str, Any]:
    name = f"{shown.label('covariates', row.subgroup)}: {row.level}"
    interaction = None if pd.isna(row.p_interaction) else wording.p_value(row.p_interaction)
    return {"name": name, "interaction": interaction, "is_primary": False}


def _by_measure(estimates: pd.DataFrame, further: Callable[[Any], dict[str, Any]]) -> list[dict[str, Any]]:
    """Each measure's name, its rows with what `further` adds, and the place of no effect in its plot."""
    tables = []
    for (measure, horizon), rows in (
        estimates.groupby(_MEASURE, sort=False, dropna=False) if len(estimates) else ()
    ):
        places, no_effect = _places(rows[_POINTS].to_numpy(float), is_ratio(measure))
        shown = [
            _row(row) | {"places": own if np.isfinite(own).all() else None} | further(row)
            for row, own in zip(rows.itertuples(), places.tolist(), strict=True)
        ]
        tables.append({"name": wording.measure_name(measure, horizon), "rows": shown, "no_effect": no_effect})
    return tables


def _key(row: Any) -> tuple[str, str]:
    return row.analysis, wording.measure_name(row.measure, row.horizon_days)


def _row(row: Any) -> dict[str, Any]:
    verdicts = [own for name, own in row._asdict().items() if name.startswith("check_")]
    return {
        "is_primary": row.analysis == PRIMARY,
        "effect": wording.effect(row),
        "status": row.status,
        "patients": [formats.count(row.n_target), formats.count(row.n_comparator)],
        "events": [formats.count(row.events_target), formats.count(row.events_comparator)],
        "failed": verdicts.count("fail"),
        "passed": verdicts.count("pass"),
    }


def _places(points: np.ndarray, as_ratios: bool) -> tuple[np.ndarray, float]:
    """The places of the points, and of no effect, in the forest plot: from 4 to 96% of its width."""
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled = np.log(points) if as_ratios else points
    finite = np.append(scaled[np.isfinite(scaled)], 0.0)
    low, width = finite.min(), np.ptp(finite) or 1.0
    return (4 + 92 * (scaled - low) / width).round(1), round(4 - 92 * low / width, 1)


def _covariates(ranking: pd.DataFrame, dimensions: Mapping[str, Dimension], search: str) -> dict[str, Any]:
    """The best-ranked covariates that match the search, each marked if the edited study excludes it."""
    if ranking.empty:
        return {"rows": [], "found": 0, "total": 0, "selected": 0}
    ranking = ranking.assign(label=ranking.reindex(columns=["label"])["label"].astype("string").fillna(""))
    names = ranking["dimension"].astype(str) + " " + ranking["code"].astype(str) + " " + ranking["label"]
    found = ranking[names.str.contains(search.strip(), case=False, regex=False).to_numpy(bool)]
    rows = []
    for row in found.head(MOST_COVARIATES).to_dict("records"):
        owner = owner_of(row["dimension"], dimensions)
        numbers = [formats.percent(row.get(key)) for key in ("pc1", "pc0")]
        numbers += [formats.number(row.get(key)) for key in ("rr_ce", "rr_cd")]
        is_excluded = owner is not None and row["code"] in dimensions[owner].exclude_groups
        rows.append(
            row | {"numbers": [*numbers, formats.number(row.get("bias"), 3)], "excluded": is_excluded}
        )
    return {
        "rows": rows,
        "found": len(found),
        "total": len(ranking),
        "selected": int(ranking["selected"].sum()),
    }
