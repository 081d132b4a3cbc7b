"""Which fields each part of the app has: the questions about the data, the design, and the side panel."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from textwrap import shorten
from typing import Any

from hdps_duck.app import words
from hdps_duck.app.entries import LABELS_OF, candidate_names, record_names
from hdps_duck.app.fields import Field, anchor, field_at
from hdps_duck.app.places import block_at
from hdps_duck.drafting.guesses import Guess
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.design import with_ready_parts
from hdps_duck.study.settings import Location

_MAIN = ("k", "top_codes", "ranking", "drop_instruments", "propensity", "adjustment", "estimand")
_MAIN_OF_ANALYSIS = (*_MAIN, "truncate_percentile", "horizons")
_COHORT = ("comparator", "targets", "covariates", "categorical", "subgroups")
_SUPPLIED_COHORT = ("from", "id", "index_date", "treatment")
_BUILT_COHORT = ("washout_days", "first_use", "min_age", "max_age", "age_groups", "data_start")
_DATES = ("first_index_date", "last_index_date", "study_end")
_FOLLOW_UP = ("design", "days", "start_day", "grace_days", "default_supply_days")
_DIMENSION = ("lookback_days", "coding", "truncate", "exclude", "exclude_groups")
_TABLE_OF_RECORDS = ("from", "id", "code", "date", "days_supply")
_CODE_LIST = ("in", "codes", "except")
_OUTCOME_COLUMNS = ("event", "time", "event_date", "value")
_SECTIONS = {
    ("cohort", "arms"): ("Arms", "The new users of each drug. Every arm is compared with the comparator."),
    ("outcomes",): ("Outcomes", ""),
    ("cohort", "include"): ("Inclusion criteria", "A patient must have one of these codes before entry."),
    ("cohort", "exclude"): ("Exclusion criteria", "A patient must have none of these codes before entry."),
    ("cohort", "histories"): ("Covariates from code lists", "These are always adjusted for."),
    ("sensitivity",): ("Sensitivity analyses", "Each is the primary analysis with some settings changed."),
    ("dimensions",): (
        "Tables of records",
        "Code lists look in these, and the empirical covariates come from them.",
    ),
}


@dataclass(frozen=True)
class Group:
    """Fields under one heading. `at` is the block of the study that they belong to."""

    title: str
    at: Location
    fields: list[Field]
    is_open: bool = False

    @property
    def id(self) -> str:
        return anchor((*self.at, self.title))

    @property
    def summary(self) -> str:
        """What a folded entry says of its settings."""
        given = (f"{field.label}: {shorten(field.value, 60)}" for field in self.fields if field.value)
        return ". ".join(given)


@dataclass(frozen=True)
class Section:
    """Some groups. Where they are the entries of the block `at`, the user can add and remove them."""

    title: str
    groups: list[Group]
    about: str = ""
    at: Location = ()


@dataclass(frozen=True)
class Form:
    """The fields of a study whose file holds `settings`. The entry `unfolded` shows all that it could set."""

    settings: Mapping[str, Any]
    guesses: Sequence[Guess] = field(default_factory=list)
    unfolded: Location = ()

    def side(self) -> list[Group]:
        """The settings that stand beside the results."""
        further = [key for key in Analysis.model_fields if key not in _MAIN_OF_ANALYSIS]
        cohort = (*_COHORT, *(_BUILT_COHORT if self._is_built else _SUPPLIED_COHORT), *_DATES)
        groups = [
            Group("Analysis", ("analysis",), self._fields(("analysis",), _MAIN_OF_ANALYSIS), is_open=True),
            Group("Further analysis settings", ("analysis",), self._fields(("analysis",), further)),
            Group("Cohort", ("cohort",), self._fields(("cohort",), cohort)),
            Group("Follow-up", ("cohort", "follow_up"), self._fields(("cohort", "follow_up"), _FOLLOW_UP)),
        ]
        for name in candidate_names(self.settings):
            groups.append(Group(f"Records: {name}", at := ("dimensions", name), self._of_records(at)))
        return groups

    def design(self) -> list[Section]:
        """The title, and the entries that the user names: arms, outcomes, code lists and further analyses."""
        general = [("name",), ("cohort", "comparator"), ("negative_controls", "outcomes")]
        sections = [Section("Study", [Group("", (), list(map(self._field, general)), is_open=True)])]
        for block, (title, about) in _SECTIONS.items():
            if self._is_built or block != ("cohort", "arms"):
                entries = [self._entry(block, name) for name in block_at(self.settings, block)]
                sections.append(Section(title, entries, about, block))
        return sections

    def questions(self) -> list[Group]:
        """What the draft guessed about each part of the study that is still there."""
        by_block: dict[Location, list[Field]] = {}
        for guess in self.guesses:
            block = guess.path[:-1]
            if block[:-1] not in words.ENTRIES or block[-1] in block_at(self.settings, block[:-1]):
                asked = replace(self._field(guess.path), label=guess.question, help="")
                by_block.setdefault(block, self._label(block)).append(asked)
        return [
            Group(words.full_name(block) if block else "Study", block, fields, is_open=True)
            for block, fields in by_block.items()
        ]

    def labels(self, kind: str) -> dict[str, str]:
        return block_at(self.settings, ("labels", kind))

    @property
    def _is_built(self) -> bool:
        """Whether the cohort is built from code lists, and not read from a table."""
        return "from" not in block_at(self.settings, ("cohort",))

    def _entry(self, block: Location, name: str) -> Group:
        at = (*block, name)
        if block == ("sensitivity",):
            fields = [each for each in self._further_analysis(at) if each.value or at == self.unfolded]
        elif block == ("dimensions",):
            fields = self._of_records(at)
        elif block == ("outcomes",):
            columns = () if self._is_built else _OUTCOME_COLUMNS
            fields = self._fields(at, (*columns, *_CODE_LIST, "exclude_prior_days", "death"))
        else:
            fields = self._fields(at, _CODE_LIST if block[-1] == "arms" else (*_CODE_LIST, "lookback_days"))
        return Group(name, at, [*self._label(at), *fields], is_open=at == self.unfolded)

    def _of_records(self, at: Location) -> list[Field]:
        """A part of a CDM has no table or columns of its own."""
        ready = with_ready_parts(dict(self.settings) | {"dimensions": {at[1]: block_at(self.settings, at)}})
        return self._fields(
            at, _DIMENSION if "domain" in block_at(ready, at) else _TABLE_OF_RECORDS + _DIMENSION
        )

    def _label(self, at: Location) -> list[Field]:
        """The field for what the report calls an entry, if it can have a label."""
        kind = LABELS_OF.get(at[:-1])
        return [replace(self._field(("labels", kind, at[-1])), default=at[-1])] if kind else []

    def _further_analysis(self, at: Location) -> list[Field]:
        """What a sensitivity analysis can change. Only an unfolded one needs its empty fields."""
        places: list[Location] = [(key,) for key in _MAIN_OF_ANALYSIS]
        places += [("cohort", key) for key in ("washout_days", "min_age", "max_age") if self._is_built]
        places += [("cohort", "follow_up", key) for key in _FOLLOW_UP]
        places += [("dimensions", name, "lookback_days") for name in block_at(self.settings, ("dimensions",))]
        places += [(key,) for key in Analysis.model_fields if key not in _MAIN_OF_ANALYSIS]
        given = block_at(self.settings, at)
        return [
            replace(self._field((*at, *place)), label=words.full_name(place))
            for place in places
            if place[0] in given or at == self.unfolded
        ]

    def _fields(self, at: Location, keys: Iterable[str]) -> list[Field]:
        return [self._field((*at, key)) for key in keys]

    def _field(self, at: Location) -> Field:
        offers = tuple(self._suggestions(at))
        return replace(field_at(self.settings, at), suggestions=offers, searches=self._searches(at))

    def _searches(self, at: Location) -> dict[str, str] | None:
        """The search finds the concepts of a CDM, which a dimension of its source codes cannot exclude."""
        if at[0] == "dimensions" and at[2:] == ("exclude",):
            own = block_at(self.settings, at[:2])
            return {"dimension": at[1]} if "from" in own or "code" not in own else None
        return {"field": json.dumps((*at[:-1], "in"))} if at[-1] in ("codes", "except") else None

    def _suggestions(self, at: Location) -> Iterable[str]:
        offered = {guess.path: guess.choices for guess in self.guesses}
        if at[0] == "labels":
            return ()
        if at[-1] == "in":
            return record_names(self.settings)
        if at == ("cohort", "comparator") and self._is_built:
            return block_at(self.settings, ("cohort", "arms"))
        if at == ("negative_controls", "outcomes"):
            return block_at(self.settings, ("outcomes",))
        if at[0] == "outcomes" and at[-1] in _OUTCOME_COLUMNS:
            return offered.get(at) or offered.get(("cohort", "id")) or ()
        return offered.get(at, ())
