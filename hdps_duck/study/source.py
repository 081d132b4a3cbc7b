"""Where a study's data come from: files and tables, the patients of plain claims, and an OMOP CDM."""

import os
from datetime import date
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, PositiveInt, field_validator, model_validator

from hdps_duck.formats import listed
from hdps_duck.names import normalised_name
from hdps_duck.registry import FORMATS
from hdps_duck.study.settings import NameIn, OneOrMore, OrNone, Settings

# The names that `date_format` takes. These give the order of the parts of a written date.
ORDERS = ("day_first", "month_first", "year_first")
# These are programs' ways of counting time: the day that is 0, and how many units make a day.
DAY_COUNTS = {
    "sas": ("1960-01-01", 1),
    "stata": ("1960-01-01", 1),
    "excel": ("1899-12-30", 1),
    "days": ("1970-01-01", 1),
    "sas_datetime": ("1960-01-01", 86_400),
    "stata_datetime": ("1960-01-01", 86_400_000),
    "spss": ("1582-10-14", 86_400),
    "epoch_seconds": ("1970-01-01", 86_400),
    "epoch_milliseconds": ("1970-01-01", 86_400_000),
}
# Stata also counts these periods from 1960.
PERIOD_COUNTS = {f"stata_{period}": period for period in ("week", "month", "quarter", "half_year")}
NAMED_DATE_FORMATS = (*ORDERS, *DAY_COUNTS, *PERIOD_COUNTS)
# The settings by which a user vouches for values that look wrong. They apply to a database's tables as well
# as to files, so the SQL models read them too.
VOUCHING = ("real_dates", "exact_numbers")
_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}

DateRole = Literal["birth", "cover"]

# The parts of an OMOP CDM that a study can read, and the tables that hold them.
ReadyDimension = Literal["conditions", "drugs", "procedures", "measurements", "observations", "devices"]
Domain = Literal[ReadyDimension, "visits", "cohort"]
DOMAINS: tuple[str, ...] = get_args(Domain)
VALUED_DOMAINS = ("measurements", "observations")  # their records may have a value and a unit
TABLES = (
    *("person", "observation_period", "death", "visit_occurrence", "cohort"),
    *("condition_occurrence", "drug_exposure", "procedure_occurrence", "measurement", "observation"),
    *("device_exposure", "concept", "concept_ancestor", "concept_relationship"),
    # Only ATLAS's definitions read these.
    *("drug_era", "condition_era", "dose_era", "specimen", "visit_detail", "payer_plan_period", "episode"),
    *("provider", "care_site"),
)


def columns_of_kind(kind: str, *columns: str | None) -> dict[str, str]:
    """Those of the columns that the study names, each with the kind of value that it is read as."""
    return {column: kind for column in columns if column}


class FileSettings(Settings):
    """How a file is written. Ordinary files need none of these, and a message names any that is needed."""

    format: OrNone[Annotated[str, NameIn(FORMATS)]] = Field(
        None, description="The kind of file. By default, from its extension."
    )
    encoding: OrNone[str] = Field(
        None,
        description="The character encoding, such as `cp1252` or `utf-16`. By default UTF-8, "
        "or what a SAS, Stata or SPSS file declares.",
    )
    separator: OrNone[str] = Field(
        None,
        description="What separates the cells of a text file: one character, or `tab`. "
        "By default, the comma, tab, semicolon, bar or space of the header.",
    )
    quoted: OrNone[bool] = Field(
        None,
        description="Whether double quotes protect separators and line breaks. By default they do, "
        "unless the file is tab-separated and its lines split evenly without them.",
    )
    header_row: OrNone[PositiveInt] = Field(
        None,
        description="The row with the column names. By default, the first that holds those of the study.",
    )
    row_names: OrNone[bool] = Field(
        None,
        description="Whether each row begins with a name that the header lacks, as from R's `write.table`. "
        "By default, where the rows have the look of that.",
    )
    sheet: OrNone[str] = Field(
        None, description="The sheet of a workbook. By default, the only one with the study's columns."
    )
    decimal: OrNone[Literal[".", ","]] = Field(
        None, description="The decimal mark. Needed only where every value, like `1,234`, fits both."
    )
    date_format: OrNone[str] = Field(
        None,
        description="`day_first`, `month_first` or `year_first`; a pattern such as `%d%m%Y`; or, for bare "
        "numbers, what they count: `sas`, `sas_datetime`, `stata`, `stata_datetime`, `stata_week`, "
        "`stata_month`, `stata_quarter`, `stata_half_year`, `spss`, `excel`, or from 1970 `days`, "
        "`epoch_seconds` or `epoch_milliseconds`.",
    )
    first_year: OrNone[Annotated[int, Field(ge=1800, le=2100)]] = Field(
        None,
        description="The first of the hundred years in which years of two digits lie. By default 1969, "
        "and a birth that could be of either century stops the run.",
    )
    period_day: OrNone[Literal["first", "middle", "last"]] = Field(
        None,
        description="The day that stands for a week, month, quarter or year in a column of dates. "
        "Without it, these stop the run, except in `enrolment`.",
    )
    time_zone: OrNone[str] = Field(
        None,
        description="The zone, such as `Asia/Hong_Kong`, in which timestamps with a zone and epoch times "
        "become days. By default the one that the data declare, or UTC.",
    )
    missing: list[str] | None = Field(
        None,
        description="The spellings of a missing value, besides an empty cell. "
        "By default `NA`, `N/A`, `#N/A`, `NaN`, `NULL`, `\\N` and `.`. A date such as `9999-12-31` matches "
        "however it is stored, and `placeholders` matches every impossible date. These two add to the "
        "default spellings, which any other item replaces.",
    )
    real_dates: OneOrMore[date | Literal["all"]] = Field(
        [],
        description="Dates such as `1900-01-01` that count as they stand and are no placeholders, or `all`.",
    )
    exact_numbers: bool = Field(
        False,
        description="Take ids and codes as they stand, though they look rounded or are stored as decimals.",
    )
    value_labels: bool = Field(
        True, description="Read arms, codes and categories of Stata and SPSS files by their value labels."
    )

    @property
    def missing_dates(self) -> list[str]:
        """The items of `missing` that name dates, in whatever way a column spells them."""
        return [item for item in self.missing or () if item == "placeholders" or _is_iso_date(item)]

    @property
    def missing_spellings(self) -> list[str] | None:
        """The spellings that replace the default ones, if the study gives any."""
        return None if self.missing and self.missing == self.missing_dates else self.missing

    @field_validator("missing", mode="before")
    @classmethod
    def _one_spelling(cls, given: Any) -> Any:
        items = [given] if isinstance(given, str | int | float | date) else given
        if not isinstance(items, list):
            return items
        return [str(item) if isinstance(item, date) else item for item in items]

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        separator = given and _SEPARATORS.get(given.lower(), given)
        if separator and (len(separator) > 1 or separator in '"\r\n\0'):
            raise ValueError(f"{given!r} cannot part cells. Give one character, such as ';', or tab.")
        return separator

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: str | None) -> str | None:
        try:
            "".encode(given or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f"{given!r} is not an encoding. Give one such as cp1252 or utf-16.") from None
        return given

    @field_validator("date_format")
    @classmethod
    def _name_or_pattern(cls, given: str | None) -> str | None:
        if given and given not in NAMED_DATE_FORMATS and "%y" not in given.lower():
            raise ValueError(
                f"{given!r} is not a date format. Give a pattern with a year, such as '%d/%m/%Y', "
                f"or one of {', '.join(NAMED_DATE_FORMATS)}."
            )
        return given


def _is_iso_date(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


class Computed(Settings):
    """A column that a table lacks, worked out as it is read. Give one of the first four keys."""

    look_up: OrNone[str] = Field(None, description="A column of the table `in`, from the row with this `by`.")
    earliest: OneOrMore[str] = Field([], description="The earliest of these dates. Blanks are passed over.")
    latest: OneOrMore[str] = Field([], description="The latest of these dates. Blanks are passed over.")
    difference: OneOrMore[str] = Field([], description="The first of two whole numbers less the second.")
    in_: OrNone[str] = Field(
        None, alias="in", description="The table of `look_up`. It is read with this table's file settings."
    )
    by: OrNone[str] = Field(
        None,
        description="With `look_up`, the column that both tables have. With `earliest` or `latest`, take the "
        "date among all rows that agree in this column, before any `filter`.",
    )
    plus_days: int = Field(0, ge=-36_500, le=36_500, description="Days to add to `earliest` or `latest`.")

    @model_validator(mode="after")
    def _need_one_whole_rule(self) -> Self:
        if sum(map(bool, (self.look_up, self.earliest, self.latest, self.difference))) != 1:
            raise ValueError("give one of `look_up`, `earliest`, `latest` and `difference`.")
        if bool(self.look_up) != bool(self.in_) or (self.look_up and not self.by):
            raise ValueError(
                "`look_up` goes with `in`, the other table, and `by`, the column that both have."
            )
        if self.difference and (len(self.difference) != 2 or self.by):
            raise ValueError("`difference` takes two columns, and no `by`.")
        if self.plus_days and not (self.earliest or self.latest):
            raise ValueError("`plus_days` goes with `earliest` or `latest`.")
        return self

    @property
    def operands(self) -> list[str]:
        """The columns of its own table from which it is worked out."""
        return self.earliest or self.latest or self.difference

    @property
    def in_words(self) -> str:
        if self.look_up:
            return f"the {self.look_up} of the row with the same {self.by} in another table"
        if self.difference:
            return " less ".join(self.difference)
        among = f" among the rows with the same {self.by}" if self.by else ""
        moved = f", {'plus' if self.plus_days > 0 else 'less'} {abs(self.plus_days)} days"
        extreme = "earliest" if self.earliest else "latest"
        return f"the {extreme} of {listed(self.operands)}{among}{moved if self.plus_days else ''}"


class Source(FileSettings):
    """Where one of the study's tables is, and which of its rows are read."""

    from_: Any = Field(
        alias="from",
        description="A file, glob or folder, relative to the study file; a table of `database`; "
        "or, from Python, a DataFrame or an Arrow table.",
    )
    filter: dict[str, OneOrMore[str]] = Field(
        {}, description="Keep the rows in which each named column holds one of the given values."
    )
    computed: dict[str, Computed] = Field(
        {}, max_length=20, description="Further columns by name. Each may use those above it."
    )

    @property
    def places(self) -> list[Any]:
        """Every table that is read: its own, and those in which a column is looked up."""
        return [self.from_, *(rule.in_ for rule in self.computed.values() if rule.in_)]

    @field_validator("computed")
    @classmethod
    def _only_earlier_columns(cls, given: dict[str, Computed]) -> dict[str, Computed]:
        names = [normalised_name(name) for name in given]
        for at, (name, rule) in enumerate(given.items()):
            for column in filter(None, (*rule.operands, rule.by)):
                if normalised_name(column) in names[at:]:
                    raise ValueError(f"{name!r} uses {column!r}, which is not above it. Move or rename it.")
        return given

    @field_validator("from_")
    @classmethod
    def _path_or_frame(cls, given: Any) -> Any:
        if isinstance(given, str | os.PathLike) and os.fspath(given).strip():
            return os.fspath(given)
        if given is None or hasattr(given, "columns"):
            return given
        raise ValueError(
            f"{given!r:.60} is not a source. Give one file, a pattern such as 'dx_*.csv', a folder, "
            "a table's name, a DataFrame or an Arrow table."
        )


class PatientTable(Source):
    """A table with a column of patient ids."""

    id: OrNone[str] = Field(None, description="The column of patient ids. By default, as in the cohort.")
    min_matched: float = Field(
        0.8,
        ge=0,
        le=1,
        description="Stop if `patients` or `enrolment` has a smaller share than this of an arm's patients. "
        "0 turns off every check of how the table joins, also for `deaths`.",
    )

    def date_roles(self) -> dict[str, DateRole]:
        """The columns of births and of cover, whose dates have their own rules, such as for short years."""
        return {}


class Patients(PatientTable):
    """A table that supplies `age`, `sex` and any other column as a covariate. Repeated rows count once."""

    birth_date: OrNone[str] = Field(None, description="The column of birth dates.")
    birth_year: OrNone[str] = Field(None, description="The column of birth years, where dates are withheld.")
    sex: OrNone[str] = Field(None, description="The column of sexes.")

    @model_validator(mode="after")
    def _refuse_two_births(self) -> Self:
        if self.birth_date and self.birth_year:
            raise ValueError("give `birth_date` or `birth_year`, not both.")
        return self

    def columns(self) -> dict[str, str]:
        born = columns_of_kind("date", self.birth_date) | columns_of_kind("integer", self.birth_year)
        return born | columns_of_kind("arm", self.sex)

    def date_roles(self) -> dict[str, DateRole]:
        return {column: "birth" for column in (self.birth_date, self.birth_year) if column}


class Enrolment(PatientTable):
    """The periods in which a patient's care is recorded. They may overlap."""

    start: str = Field("start_date", description="The column of first days.")
    end: str = Field("end_date", description="The column of last days. Blank means until `cohort.study_end`.")
    by: OrNone[Literal["day", "month", "quarter", "half_year", "year"]] = Field(
        None,
        description="What the dates stand for. With `month`, cover runs from the first day of the month of "
        "`start` to the last of the month of `end`. Not needed where they are written like `2015-01`.",
    )

    def columns(self) -> dict[str, str]:
        return {self.start: "date", self.end: "date"}

    def date_roles(self) -> dict[str, DateRole]:
        return {self.start: "cover", self.end: "cover"}


class Deaths(PatientTable):
    """Dates of death. A patient's earliest date counts, and a blank means alive."""

    date: str = Field("death_date", description="The column of dates.")

    def columns(self) -> dict[str, str]:
        return {self.date: "date"}


class Omop(FileSettings):
    """An OMOP CDM 5.3 or 5.4. `omop: cdm/` is short for `omop: {from: cdm/}`."""

    from_: OrNone[str] = Field(
        None,
        alias="from",
        description="A folder of CSV or Parquet, a DuckDB file, or a schema of `database`.",
    )
    vocabulary: OrNone[str] = Field(
        None, description="The folder or schema of the vocabulary tables, if they are kept apart."
    )
    tables: dict[str, Any] = Field(
        {},
        description="Single tables that are kept elsewhere, such as `{cohort: results.cohort}`: each as a "
        "`from`, or `none` for a table that is absent.",
    )
    cohorts: OneOrMore[str] = Field(
        [],
        description="Cohort definitions from ATLAS, as JSON files or a folder of them. They fill `in: "
        "cohort`, "
        "with each file's stem as its code.",
    )
    dimensions: OneOrMore[ReadyDimension] = Field(
        list(get_args(ReadyDimension)), description="The ready dimensions that yield candidates."
    )
    min_matched: float = Field(
        0.8,
        ge=0,
        le=1,
        description="Stop if `person` or `observation_period` has a smaller share than this of an arm's "
        "patients, or if `death` lacks one arm. 0 allows both.",
    )

    @model_validator(mode="before")
    @classmethod
    def _place_alone(cls, given: Any) -> Any:
        given = {"from": given} if isinstance(given, str | os.PathLike) else given
        if not isinstance(given, dict):
            return given
        if isinstance(files := given.get("cohorts"), list | tuple):
            given = given | {"cohorts": [_as_text(file) for file in files]}
        return {key: _as_text(item) for key, item in given.items()}

    @field_validator("tables")
    @classmethod
    def _sources_or_none(cls, given: dict[str, Any]) -> dict[str, Any]:
        places = {name.lower(): Source.model_validate({"from": place}).from_ for name, place in given.items()}
        for name in places.keys() - set(TABLES):
            nearest = get_close_matches(name, TABLES, n=1, cutoff=0)[0]
            raise ValueError(f"{name!r} is not a table that a study reads. Did you mean {nearest!r}?")
        return {name: None if isinstance(at, str) and at == "none" else at for name, at in places.items()}

    @model_validator(mode="after")
    def _refuse_no_place(self) -> Self:
        if not (self.from_ or self.tables):
            raise ValueError("give the CDM's folder, DuckDB file or schema, as in `omop: cdm/`.")
        if self.cohorts and self.tables.get("cohort") is not None:
            raise ValueError("`cohorts` and `tables.cohort` both fill `in: cohort`. Keep one.")
        return self


def _as_text(place: Any) -> Any:
    return os.fspath(place) if isinstance(place, os.PathLike) else place
