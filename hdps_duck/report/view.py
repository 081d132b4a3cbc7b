"""What a section may read: the masked tables of the whole study, of one outcome, or of one sample.

The view also says which analysis plays which role, so that no section has to know their names.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from hdps_duck import formats
from hdps_duck.fit import Role, role_of
from hdps_duck.report.labels import labelled_study, labelled_tables
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.study import Study

Value = TypeVar("Value")

MAIN_ROLES: tuple[Role, ...] = ("crude", "predefined", "primary")  # from the least adjusted to the most
# The samples share ROWS_IN_ALL among them, which bounds the size of the page.
ROWS_IN_ALL, MOST_ROWS, LEAST_ROWS = 8000, 2000, 20


@dataclass(frozen=True)
class View:
    study: Study
    run: dict[str, Any]  # the contents of run.json
    tables: dict[str, pd.DataFrame]
    room: int  # the most covariates that one table or figure may embed
    outcome: str = ""  # empty in a view of the whole study
    target: str = ""  # empty in a view of every comparison
    designs: dict[str, Study] = field(default_factory=dict)  # of the analyses that have their own
    _narrower: dict[tuple[str, str], "View"] = field(default_factory=dict, init=False)
    _computed: dict[Callable, Any] = field(default_factory=dict, init=False)
    _codes: dict[tuple[str, str], tuple[np.ndarray, pd.Index]] = field(default_factory=dict, init=False)

    def __getitem__(self, name: str) -> pd.DataFrame:
        """The rows of a table that bear on this view. A table that the run did not make is empty."""
        return self.tables[name] if name in self.tables else pd.DataFrame()

    def rows(self, table: str, *analyses: str) -> pd.DataFrame:
        """Those rows of a table that belong to these analyses."""
        rows = self[table]
        return rows[rows["analysis"].isin(analyses)]

    def once(self, compute: Callable[["View"], Value]) -> Value:
        """`compute(self)`, which is worked out once however many parts read it. It must not be changed."""
        if compute not in self._computed:
            self._computed[compute] = compute(self)
        return self._computed[compute]

    def only(self, column: str, value: str) -> "View":
        """The view of one outcome, or of one target. Rows that name none are kept."""
        if (column, value) not in self._narrower:
            tables = {name: self._rows_with(name, column, value) for name in self.tables}
            keys: dict[str, Any] = {column: value}
            self._narrower[column, value] = replace(self, tables=tables, **keys)
        return self._narrower[column, value]

    def _rows_with(self, name: str, column: str, value: str) -> pd.DataFrame:
        """A column is searched once for all its values, and rows that lie together are not copied."""
        if column not in (table := self.tables[name]):
            return table
        if (name, column) not in self._codes:
            self._codes[name, column] = table[column].factorize()
        codes, values = self._codes[name, column]
        rows = np.flatnonzero((codes == values.get_indexer([value])[0]) | (codes < 0))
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
    room, labels = max(LEAST_ROWS, min(MOST_ROWS, ROWS_IN_ALL // samples)), study.labels
    designs = {
        labels.analyses.get(name, name): labelled_study(design, labels)
        for name, design in study.designs().items()
    }
    return View(labelled_study(study, labels), run, labelled_tables(tables, labels), room, designs=designs)


def changed_settings(before: Analysis, after: Analysis) -> dict[str, Any]:
    """The settings of the analysis that differ. Changes of design are not among them."""
    values = {name: getattr(after, name) for name in Analysis.model_fields}
    return {name: value for name, value in values.items() if value != getattr(before, name)}
