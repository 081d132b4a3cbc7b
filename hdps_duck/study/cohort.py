"""The `cohort` and `outcomes` blocks: who is studied, in which arm, for how long, and for what."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hdps_duck.study.code_list import (
    Category,
    CodeList,
    Days,
    History,
    Lookback,
    Measurement,
    ReadyScore,
    ScoreItem,
    Utilisation,
)
from hdps_duck.study.settings import AlsoWritten, OneOrMore, OrNone, Settings, as_choice, none_if_spelt
from hdps_duck.study.source import FileSettings, Source, columns_of_kind

# The settings of follow-up that one design alone reads.
_ONLY_FOR = {
    "early_leavers": "fixed",
    "grace_days": "as_treated",
    "default_supply_days": "as_treated",
    "stockpile": "as_treated",
    "switching": "as_treated",
}

# The settings that only a cohort from a table reads, and those that only a cohort from `arms` reads.
_ONLY_SUPPLIED = (
    "index_date",
    "treatment",
    "end_date",
    "death_date",
    "filter",
    "computed",
    *FileSettings.model_fields,
)
_ONLY_BUILT = ("first_use", "combination_arm")

# The settings of a cohort that hold code lists by name.
NAMED_LISTS = ("arms", "include", "exclude", "histories", "utilisation", "measurements")


class OutcomeFollowUp(Settings):
    """One outcome's own follow-up. What it leaves out is as in `cohort.follow_up`."""

    design: Literal["intention_to_treat", "fixed", "as_treated"] = Field(
        "intention_to_treat", description="Follow for as long as possible, for `days`, or while on treatment."
    )
    days: OrNone[Days] = Field(None, description="The last day that counts, the index date being day 0.")
    start_day: OrNone[Days] = Field(
        None,
        description="The first day on which an outcome counts: 1 with `arms`, and 0 with `from`. "
        "An earlier outcome is a prior one.",
    )
    early_leavers: Literal["censor", "exclude", "no_event"] = Field(
        "censor",
        description="Those who leave alive before a fixed window ends: censored, which gives hazard ratios; "
        "or, for risks, excluded whatever their outcome, or kept as free of events after they left.",
    )
    grace_days: Days = Field(30, description="Days without supply that bridge a gap, and follow the last.")
    default_supply_days: OrNone[Days] = Field(None, description="The supply of a record that states none.")
    stockpile: bool = Field(False, description="Start an early refill's supply when the last one runs out.")
    switching: Literal["censor", "ignore"] = Field(
        "censor", description="Whether a record of another arm's drug ends follow-up, on its day."
    )
    death: Literal["competing", "censor"] = Field(
        "competing", description="Whether risks treat death as a competing event. Hazard ratios are the same."
    )

    @model_validator(mode="before")
    @classmethod
    def _design_alone(cls, given: Any) -> Any:
        return {"design": given} if isinstance(given, str) else given

    def with_changes(self, changes: Mapping[str, Any] | str) -> dict[str, Any]:
        """The settings that were given, with some changes. Another design drops those that it cannot read."""
        changes = {"design": changes} if isinstance(changes, str) else changes
        given = self.as_given()
        design = as_choice(str(changes.get("design", self.design)))
        unread = [name for name, reader in _ONLY_FOR.items() if "design" in changes and reader != design]
        if self.design == "fixed" and design == "intention_to_treat":
            unread.append("days")  # with it, the two designs would be the same
        unread += [key for key, value in changes.items() if none_if_spelt(value) is None]
        return {key: value for key, value in given.items() if key not in unread} | {
            key: value for key, value in changes.items() if none_if_spelt(value) is not None
        }


class FollowUp(OutcomeFollowUp):
    """When outcomes count. Death, the end of enrolment and the end of the study stop every design."""

    death_after_cover_days: Days = Field(
        30,
        description="A death up to this many days after enrolment ends is why it ended, "
        "so the patient is followed until that death.",
    )

    @model_validator(mode="after")
    def _refuse_settings_without_effect(self) -> Self:
        for name, design in _ONLY_FOR.items():
            if self.design != design and self.is_changed(name):
                raise ValueError(f"`{name}` needs `design: {design}`.")
        if self.design == "fixed" and self.days is None:
            raise ValueError("`design: fixed` needs `days`, the length of the window.")
        if self.default_supply_days == 0:
            raise ValueError("`default_supply_days` must be 1 or more.")
        return self


def _year_first(given: Any) -> Any:
    """A date written with its year first. Left to itself, pydantic would read a number as seconds."""
    try:
        return given if isinstance(given, date) else date.fromisoformat(str(given).replace("/", "-"))
    except ValueError:
        raise ValueError(f"{given!r:.40} is not a date in the form YYYY-MM-DD.") from None


Day = Annotated[date, BeforeValidator(_year_first)]


class Cohort(Source):
    """The patients of the study: a table in `from`, or the new users of `arms`."""

    from_: Any = Field(
        None, alias="from", description="The table of patients, as any source names it. Not with `arms`."
    )
    id: str = Field("patient_id", description="The column of patient ids.")
    id_zeros: OrNone[Literal["ignore", "keep"]] = Field(
        None,
        description="Where some ids are text: whether `007` in one table is 7 in another (`ignore`), or "
        "another patient (`keep`). By default, tables that differ in this way stop the run.",
    )
    index_date: OrNone[str] = Field(
        "index_date", description="The column with the day of entry. Not needed when nothing else has dates."
    )
    treatment: str = Field("treatment", description="The column that names each patient's arm.")
    end_date: OrNone[str] = Field(None, description="The column with the last day of follow-up.")
    death_date: OrNone[str] = Field(None, description="The column with the day of death, if any.")
    comparator: str = Field(description="The arm that every other is compared with.")
    targets: OneOrMore[str] = Field([], description="The arms to compare. By default, every other arm.")
    comparator_only: bool = Field(False, description="Build the comparator arm alone, as for a risk score.")

    arms: dict[str, CodeList] = Field(
        {}, description="In place of `from`, the code list of each arm's drug, by name."
    )
    first_use: Literal["ever", "after_washout"] = Field(
        "ever",
        description="Enter at the first record of any arm or not at all; or at the first record that follows "
        "`washout_days` without any arm's drug and meets every rule.",
    )
    washout_days: OrNone[Days] = Field(
        None, description="Days of enrolment, free of study drugs, before entry: 365, or 0 with `from`."
    )
    combination_arm: OrNone[str] = Field(
        None, description="The name of an arm for those who start several drugs on one day, else excluded."
    )
    study_drugs: OrNone[CodeList] = Field(
        None, description="Codes that leave the candidates, as those of `arms` always do."
    )
    include_index_day: OrNone[bool] = Field(
        None,
        description="Whether dimensions and code lists count the index day, unless they say otherwise. "
        "By default they do with `arms`, and not with `from`.",
    )
    allowed_gap_days: Days = Field(0, description="Enrolment is continuous across gaps of this many days.")
    data_start: OrNone[Day] = Field(None, description="The first day on which anyone is observed.")
    first_index_date: OrNone[Day] = Field(None, description="The earliest day of entry.")
    last_index_date: OrNone[Day] = Field(None, description="The latest day of entry.")
    study_end: OrNone[Day] = Field(None, description="The last day of follow-up.")
    shared_period: bool = Field(
        True,
        description="Restrict each comparison to the index dates between which both of its arms were in use, "
        "where chance cannot explain the absence of one.",
    )
    min_age: OrNone[Days] = Field(None, description="The lowest age at entry, in completed years.")
    max_age: OrNone[Days] = Field(None, description="The highest age at entry, in completed years.")
    include: dict[str, History] = Field({}, description="Histories that a patient must have, by name.")
    exclude: dict[str, History] = Field({}, description="Histories that a patient must not have, by name.")
    follow_up: FollowUp = Field(default_factory=FollowUp)

    covariates: OneOrMore[str] = Field(
        [],
        description="Predefined covariates, always in the model. Text columns are categories. `patients` or "
        "`omop` supply `age`, `sex` and `year`, which are then the default.",
    )
    categorical: OneOrMore[str] = Field([], description="Predefined covariates whose numbers are categories.")
    histories: dict[str, History] = Field({}, description="Predefined covariates of 0 or 1, by name.")
    scores: dict[str, Annotated[dict[str, ScoreItem], AlsoWritten(ReadyScore)]] = Field(
        {}, description="Predefined covariates that sum the weights of their items, each by name."
    )
    utilisation: dict[str, Utilisation] = Field({}, description="Predefined counts of care, by name.")
    measurements: dict[str, Measurement] = Field(
        {}, description="Predefined covariates from measured values, such as a mean blood pressure, by name."
    )
    categories: dict[str, Category] = Field(
        {}, description="Predefined covariates from the latest record, such as smoking, by name."
    )
    age_groups: OneOrMore[Days] = Field(
        [], description="The ages at which a new level of `age_group`, a covariate or subgroup, begins."
    )
    subgroups: OneOrMore[str] = Field([], description="Columns whose levels each get their own estimate.")
    groups: OneOrMore[str] = Field(
        [],
        description="Columns that are no covariates, but that `exact` and `stratify_by` may name. "
        "Those that the study's analyses name are added unasked.",
    )
    cluster: OrNone[str] = Field(
        None, description="The column, such as the practice, by which every variance is clustered."
    )

    @model_validator(mode="after")
    def _refuse_two_designs_or_none(self) -> Self:
        if (self.from_ is None) != bool(self.arms):
            raise ValueError("give `from`, a table of patients, or `arms`, their code lists, but not both.")
        for name in _ONLY_SUPPLIED if self.arms else _ONLY_BUILT:
            if self.is_changed(name):
                raise ValueError(f"`{name}` goes with {'`from`, not `arms`' if self.arms else '`arms`'}.")
        if self.combination_arm in self.arms:
            raise ValueError(f"`combination_arm`: {self.combination_arm!r} is in `arms`. Give a new name.")
        for arm in (self.comparator, *self.targets) if self.arms else ():
            if arm not in (*self.arms, self.combination_arm):
                raise ValueError(f"{arm!r} is not one of the `arms`, which are {', '.join(self.arms)}.")
        if len(self.arms) == 1 and not self.comparator_only:
            raise ValueError("`arms` needs a target beside the comparator.")
        return self

    @model_validator(mode="after")
    def _refuse_an_impossible_follow_up(self) -> Self:
        if problem := self.problem_with(self.follow_up):
            raise ValueError(problem)
        return self

    @model_validator(mode="after")
    def _refuse_limits_out_of_order(self) -> Self:
        for names in (
            ("min_age", "max_age"),
            ("data_start", "last_index_date"),
            ("data_start", "study_end"),
            ("first_index_date", "last_index_date", "study_end"),
        ):
            for low, high in pairwise(name for name in names if getattr(self, name) is not None):
                if getattr(self, low) > getattr(self, high):
                    raise ValueError(
                        f"`{low}` ({getattr(self, low)}) is past `{high}` ({getattr(self, high)})."
                    )
        if self.age_groups != sorted(set(self.age_groups) - {0}):
            raise ValueError(
                f"`age_groups` must rise from above 0, as in [65, 75], but is {self.age_groups}."
            )
        return self

    @model_validator(mode="after")
    def _refuse_repeated_names(self) -> Self:
        if self.comparator in self.targets:
            raise ValueError(f"{self.comparator!r} is the comparator. Remove it from `targets`.")
        names = [*self.coded, *(name for name in self.named if name not in self.coded)]
        for name, copies in Counter(map(str.lower, names)).items():
            if copies > 1 or not name.strip():
                raise ValueError(f"each covariate needs a name of its own, whatever the case: {name!r}.")
        return self

    @model_validator(mode="after")
    def _refuse_unknown_items(self) -> Self:
        for score, items in self.scores.items():
            if not items:
                raise ValueError(f"scores.{score} has no items. Give each a code list and a `weight`.")
            for name, item in items.items():
                for other in set(item.unless) - (items.keys() - {name}):
                    raise ValueError(f"scores.{score}.{name}: `unless` names {other!r}, not another item.")
        return self

    @property
    def washout(self) -> int:
        """`washout_days`, or its default for this kind of cohort."""
        return (365 if self.arms else 0) if self.washout_days is None else self.washout_days

    @property
    def start_day(self) -> int:
        """`follow_up.start_day`, or its default for this kind of cohort."""
        return self.start_day_of(self.follow_up)

    def start_day_of(self, follow_up: FollowUp) -> int:
        return (1 if self.arms else 0) if follow_up.start_day is None else follow_up.start_day

    def problem_with(self, follow_up: FollowUp) -> str | None:
        """Why this cohort cannot be followed in some way, if it cannot."""
        if follow_up.design == "as_treated" and not self.arms:
            return "`as_treated` needs `arms`. With `from`, give the last day in `end_date`."
        if follow_up.days is not None and (start := self.start_day_of(follow_up)) > follow_up.days:
            return f"`start_day` ({start}) is after `days` ({follow_up.days}). Lower it."
        return None

    def counts_index_day(self, own: bool | None = None) -> bool:
        """Whether the index day counts for a dimension or code list whose `include_index_day` is `own`."""
        return next(said for said in (own, self.include_index_day, bool(self.arms)) if said is not None)

    @property
    def named(self) -> list[str]:
        """The covariates and the grouping columns that are listed by name."""
        return list(dict.fromkeys((*self.covariates, *self.categorical, *self.grouping_columns)))

    @property
    def grouping_columns(self) -> list[str]:
        """The columns that put patients into subgroups, strata or clusters."""
        return list(dict.fromkeys((*self.subgroups, *self.groups, *filter(None, [self.cluster]))))

    @property
    def coded(self) -> list[str]:
        """The predefined covariates that code lists define."""
        return [*self.histories, *self.scores, *self.utilisation, *self.measurements, *self.categories]

    def code_lists(self) -> Iterator[tuple[tuple[str, ...], CodeList]]:
        """Each code list of the block, with the keys that lead to it."""
        for block in NAMED_LISTS:
            yield from (((block, name), codes) for name, codes in getattr(self, block).items())
        for score, items in self.scores.items():
            yield from ((("scores", score, name), item) for name, item in items.items())
        for name, category in self.categories.items():
            yield from (
                (("categories", name, "levels", level), own) for level, own in category.lookups().items()
            )
        if self.study_drugs:
            yield ("study_drugs",), self.study_drugs


class OutcomeDefinition(CodeList):
    """The first record of a code list, or columns of a supplied cohort: an event, or a measured value."""

    event: OrNone[str] = Field(None, description="The cohort column that is 1 for an event and 0 for none.")
    time: OrNone[str] = Field(None, description="The cohort column of days to the event or to censoring.")
    end_date: OrNone[str] = Field(
        None, description="In place of `time`, the cohort column with the date of the event or of censoring."
    )
    competing: OrNone[str] = Field(
        None, description="The cohort column that is 1 where a competing event, such as death, came first."
    )
    event_date: OrNone[str] = Field(
        None, description="The cohort column with the date of the first event, blank where there was none."
    )
    value: OrNone[str] = Field(None, description="The cohort column of a continuous outcome.")
    death: bool = Field(False, description="Count death as the event: alone, or beside the codes or date.")
    exclude_prior_days: Lookback = Field(
        "all",
        description="Leave out of this outcome those with a record of it between so many days before the "
        "index date and the start of follow-up. 0 keeps everyone.",
    )
    dated_at: Literal["second", "first"] = Field(
        "second", description="Which of two records is the day of an event that needs confirming."
    )
    follow_up: OrNone[OutcomeFollowUp] = Field(
        None, description="Changes to `cohort.follow_up` for this outcome."
    )

    def _stands_without_codes(self) -> bool:
        return True

    @model_validator(mode="after")
    def _refuse_mixed_kinds(self) -> Self:
        forms = sum(map(bool, (self.event, self.value, self.event_date, self.in_)))
        if forms > 1 or not (forms or self.death):
            raise ValueError(
                "give one of `event` or `event_date`, for an event in the cohort's table; `value`, for a "
                "measurement; `in` with `codes`, for an event in the records; or `death: true`."
            )
        if self.time and self.end_date:
            raise ValueError("give `time`, in days, or `end_date`, not both.")
        if self.is_timed and not self.event:
            raise ValueError(f"`{'time' if self.time else 'end_date'}` goes with `event`.")
        if self.competing and not self.is_timed:
            raise ValueError("`competing` needs `event` and `time`. See also `cohort.follow_up.death`.")
        if self.death and not self.is_followed:
            raise ValueError("`death` goes alone, with a code list or with `event_date`.")
        if self.exclude_prior_days != "all" and not self.in_:
            raise ValueError("`exclude_prior_days` needs a code list.")
        if self.is_changed("dated_at") and not self.is_confirmed:
            raise ValueError("`dated_at` needs `confirm_within_days`.")
        if self.follow_up and not (self.is_followed or self.is_timed):
            raise ValueError("`follow_up` needs an outcome with a time or a date.")
        return self

    @property
    def is_timed(self) -> bool:
        """Whether the cohort's table says how long each patient was followed for this outcome."""
        return bool(self.time or self.end_date)

    @property
    def is_followed(self) -> bool:
        """Whether the outcome is a date, so that the study's own follow-up decides if it counts."""
        return not (self.event or self.value)

    def columns(self) -> dict[str, str]:
        """The cohort's columns that hold the outcome, each with the kind of value in it."""
        numbers = columns_of_kind("number", self.event, self.time, self.competing, self.value)
        return numbers | columns_of_kind("date", self.end_date, self.event_date)
