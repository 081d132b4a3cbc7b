"""What a section may read: the masked tables of the whole study, of one outcome, or of one sample.

The view also says which analysis plays which role, so that no section has to know their names.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from hdps_duck import formats
from hdps_duck.fit import Role, role_of
from hdps_duck.report.labels import display_labels, labelled_study, labelled_tables
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.study import Study

MAIN_ROLES: tuple[Role, ...] = ("crude", "predefined", "primary")  # from the least adjusted to the most
# The samples share ROWS_IN_ALL among them, which bounds the size of the page.
ROWS_IN_ALL, MOST_ROWS, LEAST_ROWS = 8000, 2000, 15


class _OnFirstUse(Mapping[str, pd.DataFrame]):
    """Tables of some names, each of which is made when it is first read."""

    def __init__(self, names: Collection[str], make: Callable[[str], pd.DataFrame]) -> None:
        self._names, self._make = names, cache(make)

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self._make(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass(frozen=True)
class View:
    study: Study
    run: dict[str, Any]  # the contents of run.json
    tables: Mapping[str, pd.DataFrame]
    room: int  # the most covariates that one table or figure may embed
    outcome: str = ""  # empty in a view of the whole study
    target: str = ""  # empty in a view of every comparison
    designs: dict[str, Study] = field(default_factory=dict)  # of the analyses that have their own
    _places: dict[tuple[str, str], dict[Any, np.ndarray]] = field(default_factory=dict, init=False)

    def __getitem__(self, name: str) -> pd.DataFrame:
        """The rows of a table that bear on this view. A table that the run did not make is empty."""
        return self.tables[name] if name in self.tables else pd.DataFrame()

    def rows(self, table: str, *analyses: str) -> pd.DataFrame:
        """Those rows of a table that belong to these analyses."""
        rows = self[table]
        return rows[rows["analysis"].isin(analyses).to_numpy()]

    def only(self, column: str, value: str) -> "View":
        """The view of one outcome, or of one target. Rows that name none are kept."""
        keys: dict[str, Any] = {column: value}
        rows = _OnFirstUse(self.tables, lambda name: self._rows_with(name, column, value))
        return replace(self, tables=rows, **keys)

    @cached_property
    def samples(self) -> list["View"]:
        """The view of each outcome and target. A target's rows lie together, so it is picked out first."""
        by_target = {target: self.only("target", target) for target in self.targets}
        found = set(zip(self["estimates"]["outcome"], self["estimates"]["target"], strict=True))
        keys = (key for key in product(self.outcomes, self.targets) if key in found)
        return [by_target[target].only("outcome", outcome) for outcome, target in keys]

    def _rows_with(self, name: str, column: str, value: str) -> pd.DataFrame:
        """A column is searched once for all its values, and rows that lie together are not copied."""
        if column not in (table := self.tables[name]):
            return table
        if (name, column) not in self._places:
            codes, names = table[column].factorize()
            by_code = np.split(np.argsort(codes, kind="stable"), np.bincount(codes + 1).cumsum()[:-1])
            self._places[name, column] = dict(zip([None, *names], by_code, strict=False))
        found = self._places[name, column]
        rows = np.sort(np.concatenate([found.get(key, np.empty(0, int)) for key in (value, None)]))
        is_together = len(rows) and rows[-1] - rows[0] == len(rows) - 1
        return table.iloc[slice(rows[0], rows[-1] + 1) if is_together else rows]

    # Arms, outcomes and covariates

    @cached_property
    def outcomes(self) -> list[str]:
        return list(self["estimates"]["outcome"].unique())

    @cached_property
    def targets(self) -> list[str]:
        return list(self["estimates"]["target"].unique())

    @cached_property
    def comparator(self) -> str:
        return self["estimates"]["comparator"].iloc[0]

    @cached_property
    def comparator_headings(self) -> dict[str, str]:
        """What to call the comparator of each target.

        If a comparison removes patients in a step of its own, its comparator is not that of the others.
        """
        steps = self["attrition"].reindex(columns=["target", "analysis"])
        apart = len(self.targets) > 1 and (steps["target"].notna() & steps["analysis"].isna()).any()
        return {target: self.comparator + f" (against {target})" * bool(apart) for target in self.targets}

    @property
    def versus(self) -> str:
        return f"{self.target} against {self.comparator}"

    @cached_property
    def predefined_covariates(self) -> list[str]:
        return list(self["balance"].loc[self["balance"]["kind"] != "empirical", "covariate"].unique())

    # The analyses

    @cached_property
    def main(self) -> dict[Role, str]:
        """The name of each main analysis that the study has, by its role and in the order of `MAIN_ROLES`."""
        names = {role_of(name): name for name in self["estimates"]["analysis"].unique()}
        return {role: names[role] for role in MAIN_ROLES if role in names}

    @property
    def main_analyses(self) -> list[str]:
        return list(self.main.values())

    @property
    def crude(self) -> str:
        """The name of the analysis that adjusts for nothing."""
        return self.main["crude"]

    @property
    def answer(self) -> str:
        """The name of the analysis that gives the answer, which is the most adjusted of the main ones."""
        return self.main_analyses[-1]

    @property
    def is_adjusted(self) -> bool:
        return self.answer != self.crude

    @property
    def has_hdps(self) -> bool:
        """Whether the answer is that of the hdPS analysis, which a study without dimensions lacks."""
        return "primary" in self.main

    @cached_property
    def settings(self) -> Analysis:
        """The settings of the analysis that gives the answer. Only the hdPS one follows `balance_on`."""
        given = self.study.analysis
        return given if self.has_hdps else given.model_copy(update={"balance_on": "propensity"})

    @property
    def by_risk_alone(self) -> bool:
        """Whether the answer is adjusted for a disease risk score, and so for no selected covariate."""
        return self.settings.balance_on == "risk"

    @property
    def sensitivity_changes(self) -> dict[str, dict[str, Any]]:
        """For each sensitivity analysis, the settings in which it differs from the primary one."""
        primary = self.study.analysis
        return {name: changed_settings(primary, each) for name, each in self.study.sensitivity.items()}

    # Masking and blinding

    @property
    def blind(self) -> bool:
        return bool(self.run["blind"])

    @property
    def rounded(self) -> bool:
        return self.study.report.min_count > 1

    @property
    def rounded_to(self) -> int:
        """The number of which every count is a multiple."""
        return self.study.report.base

    @property
    def least_shown(self) -> int:
        """The smallest count that is not masked."""
        return self.study.report.least_shown

    def count(self, value: Any) -> str | None:
        """A count that the run made, such as `1,235`, or `<8` if it is masked."""
        return formats.count(value) or (f"<{self.least_shown}" if self.rounded else None)


def whole_study(study: Study, run: dict[str, Any], tables: dict[str, pd.DataFrame]) -> View:
    """The view of every outcome and comparison, from tables that are masked already."""
    samples = len(tables["estimates"].drop_duplicates(["target", "outcome"]))
    room, labels = max(LEAST_ROWS, min(MOST_ROWS, ROWS_IN_ALL // samples)), display_labels(study, tables)
    designs = {
        labels.analyses.get(name, name): labelled_study(design, labels)
        for name, design in study.designs().items()
    }
    return View(labelled_study(study, labels), run, labelled_tables(tables, labels), room, designs=designs)


def changed_settings(before: Analysis, after: Analysis) -> dict[str, Any]:
    """The settings of the analysis that differ. Changes of design are not among them."""
    values = {name: getattr(after, name) for name in Analysis.model_fields}
    return {name: value for name, value in values.items() if value != getattr(before, name)}
