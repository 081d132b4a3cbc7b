"""What the study's page shows: its settings, and the estimates and covariates of the last run."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from hdps_duck import formats
from hdps_duck.app.editor import StudyEditor
from hdps_duck.app.fields import groups_of, owner_of
from hdps_duck.app.state import AppState
from hdps_duck.errors import InputError
from hdps_duck.numerics.intervals import is_ratio
from hdps_duck.report import wording
from hdps_duck.results.result import Result
from hdps_duck.study.design import candidate_dimensions
from hdps_duck.study.study import Study

MOST_COVARIATES = 100
_SAMPLE = ["target", "comparator", "outcome"]

_MEASURE = ["measure", "horizon_days"]
_POINTS = ["ci_lower", "estimate", "ci_upper"]


def page_values(state: AppState, editor: StudyEditor, view: Mapping[str, str]) -> dict[str, Any]:
    """The values of study.html. A study that does not load is shown as its text, with its problems."""
    values: dict[str, Any] = {
        "state": state,
        "editor": editor,
        "typed": {},
        "tab": view.get("tab", "estimates"),
    }
    values |= {"run": state.runs[-1] if state.runs else None, "running": state.is_running, "shown": None}
    try:
        study = editor.study()
    except InputError as error:
        return values | {"tab": "file", "problem": str(error), "title": editor.path.name}
    values |= {"title": study.name, "groups": groups_of(study, editor.settings())}
    values["excluded"] = [
        (name, code) for name, own in candidate_dimensions(study).items() for code in own.exclude_groups
    ]
    if results := [run.result for run in state.runs if run.result]:
        values |= {"shown": state.finished[-1]} | _results(results, study, view)
    return values


def _results(results: list[Result], study: Study, view: Mapping[str, str]) -> dict[str, Any]:
    """The last run's estimates and covariates, for the comparison and outcome that the user chose."""
    *earlier, result = results
    samples = {
        f"{target} against {comparator}: {outcome}": (target, comparator, outcome)
        for target, comparator, outcome in result.estimates[_SAMPLE].drop_duplicates().to_numpy()
    }
    chosen = view["sample"] if view.get("sample") in samples else next(iter(samples))

    def of_sample(table: pd.DataFrame) -> pd.DataFrame:
        return table[(table[_SAMPLE] == samples[chosen]).all(axis=1)]

    before = of_sample(earlier[-1].estimates) if earlier else None
    return {
        "samples": list(samples),
        "sample": chosen,
        "search": view.get("search", ""),
        "estimates": estimate_tables(of_sample(result.estimates), before),
        "covariates": _covariates(of_sample(result.covariates), study, view.get("search", "")),
    }


def _covariates(ranking: pd.DataFrame, study: Study, search: str) -> dict[str, Any]:
    """The best-ranked covariates that match the search, each marked if the edited study excludes it."""
    ranking = ranking.assign(label=ranking.reindex(columns=["label"])["label"].astype("string").fillna(""))
    names = ranking["dimension"].astype(str) + " " + ranking["code"].astype(str) + " " + ranking["label"]
    found = ranking[names.str.contains(search.strip(), case=False, regex=False).to_numpy(bool)]
    dimensions = candidate_dimensions(study)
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


def estimate_tables(estimates: pd.DataFrame, before: pd.DataFrame | None) -> list[dict[str, Any]]:
    """Each measure's name, rows, and the place of no effect in its plot. `before` is the previous run."""
    previous = {} if before is None else {_key(row): wording.effect(row) for row in before.itertuples()}
    tables = []
    for (measure, horizon), rows in estimates.groupby(_MEASURE, sort=False, dropna=False):
        places, no_effect = _places(rows[_POINTS].to_numpy(float), is_ratio(measure))
        shown = [
            _row(row) | {"places": own if np.isfinite(own).all() else None, "before": previous.get(_key(row))}
            for row, own in zip(rows.itertuples(), places.tolist(), strict=True)
        ]
        tables.append({"name": wording.measure_name(measure, horizon), "rows": shown, "no_effect": no_effect})
    return tables


def _key(row: Any) -> tuple[str, str]:
    return row.analysis, wording.measure_name(row.measure, row.horizon_days)


def _row(row: Any) -> dict[str, Any]:
    checks = {
        name.removeprefix("check_"): own for name, own in row._asdict().items() if name.startswith("check_")
    }
    return {
        "analysis": row.analysis,
        "name": wording.analysis_name(row.analysis),
        "effect": wording.effect(row),
        "status": row.status,
        "patients": [formats.count(row.n_target), formats.count(row.n_comparator)],
        "events": [formats.count(row.events_target), formats.count(row.events_comparator)],
        "failed": [name.replace("_", " ") for name, verdict in checks.items() if verdict == "fail"],
        "passed": sum(verdict == "pass" for verdict in checks.values()),
    }


def _places(points: np.ndarray, as_ratios: bool) -> tuple[np.ndarray, float]:
    """The places of the points, and of no effect, in the forest plot: from 4 to 96% of its width."""
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled = np.log(points) if as_ratios else points
    finite = np.append(scaled[np.isfinite(scaled)], 0.0)
    low, width = finite.min(), np.ptp(finite) or 1.0
    return (4 + 92 * (scaled - low) / width).round(1), round(4 - 92 * low / width, 1)
