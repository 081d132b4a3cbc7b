"""What a section may read: the masked tables of the whole study, of one outcome, or of one sample."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel

from hdps_duck import formats
from hdps_duck.report.blocks import Block
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.study import CRUDE, PREDEFINED, PRIMARY, Study

ROWS_IN_ALL, MOST_ROWS, LEAST_ROWS = 8000, 2000, 20


@dataclass(frozen=True)
class View:
    study: Study
    run: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    room: int  # the most covariates that one table or figure may embed
    outcome: str = ""  # empty in a view of the whole study
    target: str = ""  # empty in a view of every comparison
    _parts: dict[tuple[str, str], "View"] = field(default_factory=dict, init=False)

    def __getitem__(self, name: str) -> pd.DataFrame:
        """The rows of a table that bear on this view. A table that the run did not make is empty."""
        return self.tables[name] if name in self.tables else pd.DataFrame()

    @property
    def blind(self) -> bool:
        return bool(self.run["blind"])

    @property
    def least_shown(self) -> int:
        """The smallest count that is not masked."""
        return self.study.report.least_shown

    @property
    def rounded(self) -> bool:
        return self.study.report.min_count > 1

    def count(self, value: Any) -> str | None:
        """A count that the run made, such as `1,235`, or `<8` if it is masked."""
        return formats.count(value) or (f"<{self.least_shown}" if self.rounded else None)

    @property
    def by_risk_alone(self) -> bool:
        """Whether the answer is adjusted for a disease risk score, and so for no selected covariate."""
        return self.settings.balance_on == "risk"

    @cached_property
    def comparator(self) -> str:
        return self["estimates"]["comparator"].iloc[0]

    @cached_property
    def targets(self) -> list[str]:
        return list(self["estimates"]["target"].unique())

    @cached_property
    def outcomes(self) -> list[str]:
        return list(self["estimates"]["outcome"].unique())

    @cached_property
    def main_analyses(self) -> list[str]:
        """Those of crude, predefined and hdps that the study has. The last gives the answer."""
        return [
            name for name in (CRUDE, PREDEFINED, PRIMARY) if (self["estimates"]["analysis"] == name).any()
        ]

    @property
    def settings(self) -> Analysis:
        """Those of the analysis that gives the answer. Only hdps follows `balance_on`."""
        given = self.study.analysis
        return (
            given if PRIMARY in self.main_analyses else given.model_copy(update={"balance_on": "propensity"})
        )

    @cached_property
    def comparators(self) -> dict[str, str]:
        """A heading for the comparator of each target. They differ if a comparison has a step of its own."""
        steps = self["attrition"].reindex(columns=["target", "analysis"])
        apart = len(self.targets) > 1 and (steps["target"].notna() & steps["analysis"].isna()).any()
        return {target: self.comparator + f" (against {target})" * bool(apart) for target in self.targets}

    @property
    def versus(self) -> str:
        return f"{self.target} against {self.comparator}"

    @cached_property
    def predefined(self) -> list[str]:
        """The names of the predefined covariates."""
        return list(self["balance"].loc[self["balance"]["kind"] != "empirical", "covariate"].unique())

    def only(self, column: str, value: str) -> "View":
        """The view of one outcome, or of one target."""
        if (column, value) not in self._parts:
            tables = {
                name: table[(table[column] == value) | table[column].isna()] if column in table else table
                for name, table in self.tables.items()
            }
            keys = {"outcome": self.outcome, "target": self.target} | {column: value}
            self._parts[column, value] = View(self.study, self.run, tables, self.room, **keys)
        return self._parts[column, value]


@dataclass(frozen=True)
class Part:
    """A piece of a section, built for the study, for each outcome, or for each comparison and outcome."""

    build: Callable[[View], Iterable[Block]]
    scope: Literal["study", "outcome", "sample"]
    needs: tuple[str, ...]


def part(scope: Literal["study", "outcome", "sample"], *needs: str) -> Callable[[Callable], Part]:
    """Declare a function that yields blocks. It is skipped where a table that it `needs` has no rows."""
    return lambda build: Part(build, scope, needs)


def whole_study(study: Study, run: dict[str, Any], tables: dict[str, pd.DataFrame]) -> View:
    samples = len(tables["estimates"].drop_duplicates(["target", "outcome"]))
    return View(study, run, tables, max(LEAST_ROWS, min(MOST_ROWS, ROWS_IN_ALL // samples)))


def changes(before: Analysis, after: Analysis) -> dict[str, Any]:
    return {name: value for name, value in after if value != getattr(before, name)}


def setting_text(value: Any) -> str:
    """A value as the study file would give it. An object from Python is named by its type alone."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(setting_text, value))}]"
    if isinstance(value, dict | BaseModel):
        return "{" + ", ".join(f"{key}: {setting_text(item)}" for key, item in dict(value).items()) + "}"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:g}"
    return str(value) if isinstance(value, str | int) else type(value).__name__
