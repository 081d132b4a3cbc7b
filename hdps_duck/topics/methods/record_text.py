"""Which records counted and what their codes became, in the words of a methods section.

Nothing here names a file. Ids of patients and words of notes are counted, and never listed.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from hdps_duck import formats
from hdps_duck.formats import listed, several
from hdps_duck.names import normalised_name
from hdps_duck.report.labels import readable
from hdps_duck.study.code_list import MAX_CODES
from hdps_duck.study.cohort import Cohort
from hdps_duck.study.dimension import Dimension, LabResult
from hdps_duck.study.source import FileSettings, Source

CodeNames = Mapping[tuple[str, str], str]  # the name of a code, by its dimension and itself

MOST_CODES = 200
CODINGS = {
    "icd9": "ICD-9",
    "icd10": "ICD-10",
    "icd": "ICD-9 and ICD-10",
    "atc": "ATC",
    "read": "Read",
    "ndc": "NDC",
    "icd9_diagnoses": "ICD-9 diagnoses",
    "icd9_procedures": "ICD-9 procedures",
    "exact": "as written",
}
_GROUPS = {"ingredient": "ingredients"} | {f"atc{level}": f"ATC level {level}" for level in range(1, 6)}


class Days(NamedTuple):
    """A window, in days after the index date. An end that is None is open."""

    first: int | None
    last: int | None

    def __str__(self) -> str:
        first, last = (day if day is None else formats.count(day) for day in self)
        if last is None:
            return f"from day {first}"
        if first is None:
            return f"any time up to day {last}"
        return f"day {first}" if first == last else f"days {first} to {last}"


def lookback(days: Any, *, index_day: bool) -> Days:
    """The window of so many days, or of `all`, before the index date."""
    return Days(None if days == "all" else -days, 0 if index_day else -1)


def windows(dimension: Dimension, cohort: Cohort) -> dict[str, Days]:
    """A dimension's windows, by what each adds to its name. An undated dimension has none."""
    spans = dimension.windows or {"": dimension.lookback_days}
    index_day = cohort.counts_index_day(dimension.include_index_day)
    return {
        name: Days(lookback(span[1], index_day=False).first, -span[0])
        if isinstance(span, tuple)
        else lookback(span, index_day=index_day)
        for name, span in (spans | ({"ever": "all"} if dimension.ever else {})).items()
        if dimension.date
    }


def window_text(dimension: Dimension, cohort: Cohort) -> str:
    return listed(map(str, windows(dimension, cohort).values())) or "all that were supplied"


def table_rules(table: FileSettings, cohort: Cohort) -> Iterator[str]:
    """How a table was read, where that was a choice. Each is a clause that could stand as a sentence."""
    if isinstance(table, Source):
        yield from (readable(f"{name} was {column.in_words}") for name, column in table.computed.items())
        if table.filter:
            yield f"only rows with {_filter_text(table, cohort)} were used"
    if table.period_day:
        yield f"a date that gave only a week, month, quarter or year stood for its {table.period_day} day"
    if table.time_zone:
        yield f"days were those of the time zone of {readable(table.time_zone.rpartition('/')[2])}"


def _filter_text(table: Source, cohort: Cohort) -> str:
    """Such as `region north or south`."""
    own = vars(table)
    named = (cohort.id, "person_id", "subject_id", own.get("id"), own.get("text"))
    private = {normalised_name(column) for column in named if column}

    def kept(column: str, values: list[str]) -> str:
        if normalised_name(column) in private:
            return f"among {several(len(values), 'listed value')}"
        return " or ".join(values) if len(values) < 5 else f"among {listed(values, MOST_CODES)}"

    return ", and ".join(
        f"{readable(column)} {kept(column, values)}" for column, values in table.filter.items()
    )


def record_rules(name: str, dimension: Dimension, cohort: Cohort) -> list[str]:
    """Which of its table's records a dimension read, and how. Each is a clause, as in `table_rules`."""
    visits = "inpatient and outpatient records were kept apart"
    visits = visits if dimension.visit == "split" else f"only {dimension.visit} records were used"
    supplies = ["its last day"] * bool(dimension.end_date) + ["its number of days"] * bool(
        dimension.days_supply
    )
    clauses = {
        f"the records were the {dimension.domain} of the data model": dimension.domain not in (None, name),
        visits: dimension.visit,
        "a row stood for the number of records that it stated": dimension.count,
        "records without a date were left out": dimension.undated,
        "a negative quantity marked a reversed claim": dimension.quantity,
        "reversed claims were kept as records": dimension.reversals == "keep",
        "a reversal cancelled its claim, where that was found": dimension.reversals == "cancel",
        f"a supply was known by {' or else '.join(supplies)}": supplies,
    }
    mapping = table_rules(dimension.map, cohort) if dimension.map else ()
    return [
        *table_rules(dimension, cohort),
        *(clause for clause, holds in clauses.items() if holds),
        *(f"in the mapping table, {clause}" for clause in mapping),
    ]


def granularity(dimension: Dimension) -> str:
    """How a dimension's records became codes, such as `first 3 characters; ICD-9`."""
    details = {
        "codes without a group left out": dimension.map and dimension.map.unmapped == "drop",
        "with the value concept": dimension.counts_values,
        _result(dimension.result): dimension.result,
        "with service intensity": dimension.intensity,
    }
    return "; ".join(
        [_grouping(dimension), *(words for words, holds in details.items() if holds), *spelling(dimension)]
    )


def _grouping(dimension: Dimension) -> str:
    is_concept = bool(dimension.domain) and dimension.code.endswith("concept_id")
    is_drug = dimension.domain == "drugs" and dimension.code == "concept_id" and not dimension.map
    roll_up = dimension.roll_up or ("ingredient" if is_drug else "none")
    groups = (
        f"the ancestors {listed(roll_up, MOST_CODES)}" if isinstance(roll_up, list) else _GROUPS.get(roll_up)
    )
    ways = [
        ("words and word pairs" if dimension.word_pairs else "words") * bool(dimension.text),
        f"first {several(dimension.truncate or 0, 'character')}" * bool(dimension.truncate),
        f"first {several(dimension.segments or 0, 'segment')}" * bool(dimension.segments),
        "groups of a mapping table" * bool(dimension.map),
        f"rolled up to {groups}" * bool(groups),
        "concepts" if is_concept else "whole codes",
    ]
    is_of_source = bool(dimension.domain) and "source" in dimension.code
    return next(filter(None, ways)) + ", as the source recorded them" * is_of_source


def spelling(dimension: Dimension) -> list[str]:
    """How a dimension's codes were found and compared, which holds for its code lists too."""
    details = {
        CODINGS.get(dimension.coding or "", ""): dimension.coding,
        "coding systems kept apart": dimension.system,
        "letter case mattered": dimension.case_sensitive,
        "letter case ignored": dimension.case_sensitive is False,
        "read as whole numbers": dimension.code_type == "integer",
        f"from {several(len(dimension.other_codes) + 1, 'column')}": dimension.other_codes,
        f"supplied as counts of {listed(map(readable, dimension.wide), 10)}": dimension.wide,
    }
    return [words for words, holds in details.items() if holds]


def _result(result: LabResult | None) -> str:
    if not result:
        return ""
    levels = ["low"] * bool(result.low) + ["normal"] + ["high"] * bool(result.high)
    return f"results in {result.quantiles} quantiles" if result.quantiles else f"results as {listed(levels)}"


def exclusions(name: str, dimension: Dimension, names: CodeNames, *, is_secret: bool) -> str:
    """The codes that a dimension excluded. Of secret words only the number is given."""
    if is_secret:
        return several(len(dimension.exclude) + len(dimension.exclude_groups), "word")
    parts = [listed((with_name(code, [name], names) for code in dimension.exclude), MAX_CODES)]
    if dimension.exclude_groups:
        parts.append(f"once shortened or grouped, {listed(dimension.exclude_groups, MAX_CODES)}")
    return "; ".join(filter(None, parts)) or "none"


def with_name(code: object, dimensions: list[str], names: CodeNames) -> str:
    """Such as `201826 (Type 2 diabetes mellitus)`, or the code alone if none of the dimensions names it."""
    known = (names[key] for dimension in dimensions if (key := (dimension, str(code))) in names)
    return next((f"{code} ({name})" for name in known), str(code))
