"""Catching a forgotten `date`, which would let records from after the index date into the covariates."""

import re
from collections.abc import Callable

from hdps_duck.errors import InputError
from hdps_duck.study import design
from hdps_duck.study.source import Source
from hdps_duck.study.study import Study
from hdps_duck.warehouse.files.columns import plain

# The names of a record's date, the likeliest first, as `plain` spells them.
RECORD_DATE = (
    "(event|service|svc|claim|fill|dispens.*|issue|start)?(date|dt)|day",
    "(?!.*(index|birth|death|outcome|update|candidate)).*(date|dt)",
    "dateof(?!birth|death).*",
)


def forgotten_dates(study: Study, column_names: Callable[[Source, str], list[str]]) -> list[str]:
    """A problem for each dimension that is silent about `date`, though it and the cohort both have dates."""

    def columns(source: Source, key: str) -> list[str]:
        try:
            return column_names(source, key)
        except InputError:  # staging reports it
            return []

    def has_index_date() -> bool:
        index_date = plain(study.cohort.index_date or "")
        return design.is_dated(study) or index_date in map(plain, columns(study.cohort, "cohort"))

    problems = []
    for name, dimension in study.dimensions.items():
        if "date" in dimension.model_fields_set or dimension.domain or dimension.wide:
            continue
        found = columns(dimension, f"dimensions.{name}")
        dates = [own for pattern in RECORD_DATE for own in found if re.fullmatch(pattern, plain(own))]
        if dates and has_index_date():
            problems.append(
                f"dimensions.{name}: without `date`, records from after the index date would count. Write "
                f"`date: {dates[0]}`, or `date: none` if the table holds only the records that should count."
            )
    return problems
