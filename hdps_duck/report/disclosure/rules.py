"""How a table is declared. What no rule names never leaves: neither a table nor a column."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from hdps_duck.arrays import Bools
from hdps_duck.report.disclosure.cells import CANDIDATE, assess_cells, crude_cells
from hdps_duck.report.disclosure.populations import ANALYSIS, assess_populations, flagged
from hdps_duck.report.disclosure.selection import assess_selection
from hdps_duck.study.study import Study

KEYS = ("target", "comparator", "outcome", "analysis", "arm")


@dataclass(frozen=True)
class Risks:
    """What the unmasked tables say about where small counts lie."""

    tables: Mapping[str, pd.DataFrame]
    study: Study

    @property
    def limit(self) -> int:
        return self.study.report.min_count

    @cached_property
    def populations(self) -> pd.DataFrame:
        return assess_populations(self.tables["estimates"], self.study)

    @cached_property
    def cells(self) -> pd.DataFrame:
        return assess_cells(self.tables["balance"], self.populations, self.limit)

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """For each row of `covariates`, its crude flags of `assess_cells` and those of `assess_selection`."""
        ranking = self.tables["covariates"]
        cells = crude_cells(ranking, self.tables["balance"], self.cells, CANDIDATE)
        return cells.join(assess_selection(ranking, cells, self.populations, self.study.analysis, self.limit))

    @cached_property
    def selection(self) -> pd.DataFrame:
        """For each row of `balance`, `telling` and `withheld` of its candidate."""
        flags, balance = ["telling", "withheld"], self.tables["balance"]
        if not len(self.tables.get("covariates", ())):
            return pd.DataFrame(False, balance.index, flags)
        types = dict.fromkeys(CANDIDATE, object) | {"min_count": float}
        known = self.tables["covariates"][CANDIDATE].astype(types).join(self.candidates[flags])
        found = balance[CANDIDATE].astype(types).merge(known.drop_duplicates(CANDIDATE), how="left")
        return found[flags].eq(True)

    @cached_property
    def bare_models(self) -> pd.MultiIndex:
        """The analyses with at most three covariates, one of which has a masked count."""
        balance = self.tables["balance"].assign(few=self.cells["few_target"] | self.cells["few_comparator"])
        used = balance[balance["in_model"].astype(bool)].groupby(ANALYSIS)
        models = used.agg(size=("covariate", "nunique"), few=("few", "any"))
        return models.index[(models["size"] <= 3) & models["few"]]

    def flagged(self, table: pd.DataFrame, flag: str) -> Bools:
        """Which rows of a table belong to an analysis with a flag of `assess_populations`."""
        return flagged(table, self.populations, flag)


@dataclass(frozen=True)
class Rule:
    """The columns of one table that may leave, beside `KEYS`."""

    plain: tuple[str, ...] = ()  # labels, settings, and figures that give no count of patients back
    counts: tuple[str, ...] = ()  # of patients; if one is small, the row loses these and the next two
    derived: tuple[str, ...] = ()  # figures that would give a count back
    effects: tuple[str, ...] = ()  # outcomes by arm; also masked where the analysis has few events
    wholes: Mapping[str, str] = field(default_factory=dict)  # count: the count that it is a part of
    split_by: tuple[str, ...] = ()  # rows that agree in these and in `KEYS` add up to a count that is shown
    first: Callable[[pd.DataFrame, Risks], pd.DataFrame] | None = None  # a step of the table's own

    @property
    def columns(self) -> tuple[str, ...]:
        return (*KEYS, *self.plain, *self.counts, *self.derived, *self.effects, "masked")
