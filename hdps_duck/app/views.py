"""What the study's page shows."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from hdps_duck.app.desk import Desk
from hdps_duck.app.draft import Draft
from hdps_duck.app.estimates import estimate_tables
from hdps_duck.app.fields import groups_of, owner_of
from hdps_duck.errors import InputError
from hdps_duck.report import formats
from hdps_duck.results.result import Result
from hdps_duck.study.design import candidate_dimensions
from hdps_duck.study.study import Study

MOST_COVARIATES = 100
_SAMPLE = ["target", "comparator", "outcome"]


def page_values(desk: Desk, draft: Draft, view: Mapping[str, str]) -> dict[str, Any]:
    """The values of study.html. A study that does not load is shown as its text, with its problems."""
    values: dict[str, Any] = {"desk": desk, "draft": draft, "typed": {}, "tab": view.get("tab", "estimates")}
    values |= {"run": desk.runs[-1] if desk.runs else None, "running": desk.is_running, "shown": None}
    try:
        study = draft.study()
    except InputError as error:
        return values | {"tab": "file", "problem": str(error), "title": draft.path.name}
    values |= {"title": study.name, "groups": groups_of(study, draft.settings())}
    values["excluded"] = [
        (name, code) for name, own in candidate_dimensions(study).items() for code in own.exclude_groups
    ]
    if results := [run.result for run in desk.runs if run.result]:
        values |= {"shown": desk.finished[-1]} | _results(results, study, view)
    return values


def _results(results: list[Result], study: Study, view: Mapping[str, str]) -> dict[str, Any]:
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
