"""The settings that change no estimate: where a study runs, and how its results are judged and shown."""

import math
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import ByteSize, Field, PositiveFloat, PositiveInt, ValidationInfo, field_validator
from pydantic_core import PydanticKnownError

from hdps_duck.passwords import NOT_IN_A_STUDY, SECRET_NAME, holds_password
from hdps_duck.registry import ENGINES
from hdps_duck.study.settings import OrNone, Settings, flag_as_text, is_new

# How messages show the addresses of an engine. An engine that is not here is shown by its key.
_EXAMPLES: dict[str, list[str]] = {
    "duckdb": [],
    "postgresql://": ["postgresql://user@host/name"],
    "postgres://": [],
    "spark://": ["spark://local", "spark://host:port"],
    "sc://": ["sc://host:port"],
}
MAX_THREADS = 1024
# Counts are never rounded more finely than this. Otherwise the rounded counts of two levels and of their
# total would often reveal the exact ones.
_LEAST_BASE = 5


def engine_of(database: str | None) -> str:
    """The key in `ENGINES` for a study's `database`: its URL's scheme, its one word, or else `duckdb`."""
    start, separator, _ = (database or "").lower().partition("://")
    return start + separator if separator or start in ENGINES else "duckdb"


def server_addresses() -> str:
    """In words, what `database` may give besides a DuckDB file."""
    addresses = [f"`{address}`" for key in ENGINES for address in _EXAMPLES.get(key, [key])]
    return f"{', '.join(addresses[:-1])} or {addresses[-1]}"


def checked_database(database: str | None) -> str | None:
    """Refuse a secret or an unknown kind of URL. No message repeats the value."""
    if holds_password(database or ""):
        raise ValueError(NOT_IN_A_STUDY)
    if engine_of(database) not in ENGINES:
        raise ValueError(
            f"give a DuckDB file, {server_addresses()}. Other warehouses run the dbt package, or the scripts "
            "of `hdps-duck compile`, and `finish` then takes --connection or --tables."
        )
    return database


class WarehouseSettings(Settings):
    """How the models run in PostgreSQL or Spark, under dbt, or as compiled scripts."""

    work_schema: OrNone[str] = Field(
        None,
        pattern=r"^[^\x00]{1,200}$",
        description="Where a run makes its tables. By default `hdps_work`, and for compiled scripts the "
        "schema that the session is in.",
    )
    settings: dict[str, str] = Field(
        {}, description="Settings of the session, such as `work_mem` or `spark.executor.memory`."
    )
    built_in: OrNone[str] = Field(
        None,
        description="The schema of `database` or `connection` in which dbt or the compiled scripts built the "
        "models. A run then reads those tables, and scans no events.",
    )
    connection: OrNone[str] = Field(
        None,
        description="A SQLAlchemy URL of any warehouse. The tables of `built_in` are copied from there, and "
        "nothing is written to it. A password goes in the environment variable `HDPS_DUCK_PASSWORD`.",
    )
    exported_to: OrNone[str] = Field(
        None,
        description="A folder of Parquet or CSV files to which the built tables were exported. A run then "
        "reads those, and connects to nothing.",
    )
    id_type: OrNone[Literal["text", "integer"]] = Field(
        None,
        description="For dbt and compiled scripts, which cannot look: `integer` if every id column holds "
        "whole numbers, which joins faster. By default `text`, and `integer` for OMOP.",
    )
    wide_columns: OrNone[PositiveInt] = Field(
        None, le=1000, description="The covariates in the model `hdps_wide`. By default `k`, up to 500."
    )

    @property
    def is_copied(self) -> bool:
        """Whether the built tables are copied to this machine, so that the study's `database` is not used."""
        return bool(self.connection or self.exported_to)

    @field_validator("connection")
    @classmethod
    def _no_secret(cls, given: str | None) -> str | None:
        if holds_password(given or ""):
            raise ValueError(NOT_IN_A_STUDY)
        return given

    @field_validator("settings", mode="before")
    @classmethod
    def _text_without_secrets(cls, given: object, info: ValidationInfo) -> object:
        if not isinstance(given, dict):
            return given
        for name, value in given.items() if is_new(info) else ():
            is_switch = name.lower().endswith(("provider", "enabled"))
            if (re.search(SECRET_NAME, name, re.IGNORECASE) and not is_switch) or holds_password(str(value)):
                raise ValueError(f"`{name}`: {NOT_IN_A_STUDY}")
        return {name: flag_as_text(value) for name, value in given.items()}


class Resources(Settings):
    """What a run may use of the machine. None of these changes a result."""

    threads: OrNone[Annotated[PositiveInt, Field(json_schema_extra={"maximum": MAX_THREADS})]] = Field(
        None, description="By default, one for each core; DuckDB takes at least three."
    )
    memory_limit: OrNone[ByteSize] = Field(
        None,
        description="What DuckDB holds before it spills, such as `2GB`. By default, half the memory.",
    )
    scratch: OrNone[Path] = Field(
        None,
        description="Where spilled data and working copies go. By default, `patients/` in the output folder. "
        "With neither, as in `check`, they stay in memory.",
    )
    keep: Literal["counts", "models", "nothing"] = Field(
        "counts",
        description="What stays in `patients/models.duckdb`: the counts, which spare a rerun the scan of the "
        "events; every model, for you to query; or nothing.",
    )

    @field_validator("threads")
    @classmethod
    def _refuse_too_many_threads(cls, given: int | None, info: ValidationInfo) -> int | None:
        if is_new(info) and (given or 0) > MAX_THREADS:
            raise PydanticKnownError("less_than_equal", {"le": MAX_THREADS})
        return given

    def scratch_from(self, folder: Path) -> Path | None:
        """The scratch folder of a study whose paths are relative to `folder`."""
        return self.scratch and folder / self.scratch.expanduser()


class Limits(Settings):
    """What each check asks of an analysis. No limit changes an estimate."""

    balance_rule: Literal["bias", "chance", "largest"] = Field(
        "bias",
        description="`bias` tests the model's covariates against `max_smd`, allowing for chance, and all "
        "covariates together against `max_bias`. `chance` tests every candidate against `max_smd`, and reads "
        "no outcome. `largest` is CohortMethod's default: no difference may exceed `max_smd`.",
    )
    max_smd: PositiveFloat = Field(
        0.1, description="The limit of an absolute standardised difference after adjustment."
    )
    max_bias: PositiveFloat = Field(
        0.05,
        description="The limit of the bias that the covariates still predict: in the log ratio or, for a "
        "continuous outcome, in standard deviations.",
    )
    balance_alpha: float = Field(
        0.05, ge=1e-9, le=0.5, description="The significance level of each kind of balance test."
    )
    min_equipoise: float = Field(
        0.2, ge=0, le=1, description="The least share of patients with a preference score of 0.3 to 0.7."
    )
    max_mdrr: float = Field(10, gt=1, description="The minimum detectable relative risk must be below this.")
    max_ease: PositiveFloat = Field(
        0.25, description="The expected absolute systematic error must be below this."
    )
    max_weight_share: float = Field(
        0.05,
        gt=0,
        le=1,
        description="No single patient's weight may cause more than this share of the variance.",
    )
    max_censoring_shift: PositiveFloat = Field(
        0.05,
        description="Losses to follow-up may shift the predicted risk of those who remain, in an arm or "
        "between the arms, by at most this much beyond chance. It is on the scale of the log ratio.",
    )


class DisplayLabels(Settings):
    """What the report and its figures call things. The CSV files keep the study's own names."""

    arms: dict[str, str] = Field({}, description="The label of an arm, by its name.")
    outcomes: dict[str, str] = Field({}, description="The label of an outcome, by its name.")
    covariates: dict[str, str] = Field({}, description="The label of a predefined covariate or subgroup.")
    analyses: dict[str, str] = Field({}, description="The label of an entry of `sensitivity`.")


class ReportSettings(Settings):
    """What report.html and `export` may show. The tables of the output folder are never masked."""

    min_count: PositiveInt = Field(
        5,
        description="Every count is rounded to a multiple of this, and masked unless it rounds to at least "
        "twice this: with 5, counts of 0 to 7 are masked. Other figures follow the rounded counts. "
        "2 to 4 work as 5, and 1 gives exact figures.",
    )
    show_note_words: bool = Field(
        False, description="Show the words of free-text notes that became covariates. They may be names."
    )
    share_small_profiles: bool = Field(
        False,
        description="Let an export carry the likelihood profiles of analyses with small counts, so that they "
        "can be pooled. Such a profile gives the events of each arm away.",
    )

    @property
    def base(self) -> int:
        """The number to whose multiples counts are rounded."""
        return max(self.min_count, _LEAST_BASE) if self.min_count > 1 else 1

    @property
    def least_shown(self) -> int:
        """The smallest count that is not masked."""
        return math.ceil(1.5 * self.base) if self.base > 1 else 0
