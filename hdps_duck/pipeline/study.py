"""The loop over a study's comparisons and outcomes, which fits the analyses and fills the declared tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hdps_duck.disclosure.blinding import blinded
from hdps_duck.methods.sharing import shared_scores
from hdps_duck.pipeline.analysis import analyse, fit_analyses, with_bootstrap
from hdps_duck.progress import stage
from hdps_duck.registry import TOPICS, Topic, fit_risk_scores
from hdps_duck.remembering import remembering
from hdps_duck.results.result import PatientKey
from hdps_duck.sample import Sample
from hdps_duck.study.study import Study, check_targets
from hdps_duck.tables import SAMPLE, FittedSample, PatientTable, Table, declared_tables, tables_of
from hdps_duck.warehouse.samples import Warehouse, about_design


@dataclass
class Run:
    """One command's work on a study whose models are built, and the tables that it has made so far."""

    warehouse: Warehouse
    command: str = "run"
    report: bool = True
    blind: bool = False
    work: Path | None = None  # the output folder's private folder, if there is an output folder
    save_patients: Callable[[PatientKey, pa.Table], None] = lambda key, table: None
    _rows: dict[str, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list), init=False)
    _finished: dict[str, pd.DataFrame | None] = field(default_factory=dict, init=False)

    @property
    def study(self) -> Study:
        return self.warehouse.study

    @cached_property
    def topics(self) -> list[Topic]:
        """The topics that this run needs. The modules of the others are never imported."""
        return [topic for topic in TOPICS.values() if topic.wanted(self)]

    @cached_property
    def declared(self) -> dict[str, Table]:
        """The tables that this run makes, by name."""
        return {
            name: table
            for name, table in declared_tables(self.topics).items()
            if (table.in_selection if self.command == "select" else self.report or not table.report_only)
        }

    @cached_property
    def risk_scores(self) -> Any:
        """The study's disease risk scores, which are fitted or read on first use, or None."""
        if self.study.risk_score is None or self.command == "select":
            return None
        return fit_risk_scores(self.warehouse, self.work)

    @cached_property
    def designs(self) -> dict[str, "Run"]:
        """A run that gives the samples of each sensitivity analysis that changes the design."""
        return {
            name: Run(
                warehouse, self.command, work=self.work and self.work / "historical" / f"design_{number}"
            )
            for number, (name, warehouse) in enumerate(self.warehouse.designs.items(), 2)
        }

    def fitted_design(self, name: str, target: str, outcome: str) -> FittedSample | None:
        """One of those analyses, without its bootstrap, unless its design lacks the arm or the outcome."""
        design = self.designs[name]
        if target not in design.warehouse.targets or outcome not in design.study.outcomes:
            return None
        with about_design(name), stage("Fitting", f"{target}, {outcome}, {name}"):
            sample = design.sample(target, outcome)
            fit = analyse(sample, name, design.study.analysis)
        return FittedSample(sample, [fit], design.study, self.blind)

    def sample(self, target: str, outcome: str) -> Sample:
        """A sample of the warehouse, with each patient's disease risk score if the study has one."""
        scores, sample = self.risk_scores, self.warehouse.sample(target, outcome)
        return scores.added_to(sample) if scores else sample

    def add(self, sample: Sample | None, tables: Mapping[str, pd.DataFrame]) -> None:
        """Add rows to declared tables. Those of a sample gain its target, comparator and outcome."""
        for name, rows in tables.items():
            if name not in self.declared:
                raise KeyError(f"No topic of this run declares a table named {name!r}.")
            if sample is not None:
                rows = rows.copy(deep=False)  # the outcomes that share a table then share its memory
                for place, key in enumerate((sample.target, sample.comparator, sample.outcome.name)):
                    rows.insert(place, SAMPLE[place], key)
            self._rows[name].append(rows)

    def makes(self, name: str) -> bool:
        """Whether the result will have a table. Like `table`, it is for use once every sample is done."""
        if name not in self._finished:
            rows = stacked(self._rows.pop(name)) if name in self._rows else None
            if rows is not None and self.warehouse.designs and self.declared[name].per_design:
                rows = _in_the_studys_order(rows, self.study)
            per_study = self.declared[name].per_study if name in self.declared else None
            self._finished[name] = per_study(self, rows) if per_study else rows
        return self._finished[name] is not None

    def table(self, name: str) -> pd.DataFrame:
        """A whole table, which is finished when it is first asked for."""
        if not self.makes(name):
            raise KeyError(f"This run makes no table named {name!r}.")
        return self._finished[name]

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables of the result. A blind run loses here all that it may not show."""
        tables = {name: self.table(name) for name in self.declared if self.makes(name)}
        return blinded(tables, self.declared) if self.blind else tables

    def documents(self) -> dict[str, str]:
        """The result's other files, by name."""
        return self.risk_scores.documents() if self.risk_scores else {}


def stacked(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One table of several. Those without rows are left out, since they would change the columns' types."""
    return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)


def _in_the_studys_order(rows: pd.DataFrame, study: Study) -> pd.DataFrame:
    """The changed designs were fitted last. This puts their rows among those of the same sample."""
    places = {name: place for place, name in enumerate(study.sensitivity)}
    samples = rows.groupby(["target", "outcome"], sort=False).ngroup()
    order = np.lexsort((rows["analysis"].map(places).fillna(-1), samples))
    return rows.take(order).reset_index(drop=True)


def select_covariates(run: Run) -> None:
    """Steps 1 to 5."""
    for target in run.warehouse.targets:
        for sample in _samples(run, target):
            _tabulate(run, FittedSample(sample, (), run.study))


def analyse_study(run: Run) -> None:
    """Steps 1 to 7, with the diagnostics."""
    check_targets(run.study, run.warehouse.targets)
    risk_scores = run.risk_scores
    for target in run.warehouse.targets:
        # The outcomes and controls of a comparison may need the same score, and what follows from it.
        with shared_scores(), remembering():
            for sample in _samples(run, target):
                fits = fit_analyses(sample, run.study)
                _tabulate(run, FittedSample(sample, fits, run.study, run.blind, risk_scores))
            for name in run.designs:
                _analyse_design(run, name, target)
            for name, table in run.declared.items():
                if table.per_comparison:
                    run.add(None, {name: table.per_comparison(run, target)})


def _analyse_design(run: Run, name: str, target: str) -> None:
    """A sensitivity analysis that changes the design, for each outcome of one comparison."""
    for outcome in run.study.outcomes_of_interest:
        if not (fitted := run.fitted_design(name, target, outcome)):
            continue
        fitted = replace(fitted, fits=[with_bootstrap(fitted.sample, fit) for fit in fitted.fits])
        with stage("Diagnostics", f"{target}, {outcome}, {name}"):
            for table in _patient_tables(run):
                if table.for_designs and (patients := table.per_sample(fitted)) is not None:
                    run.save_patients((f"{table.name} {name}", target, outcome), patients)
            for declared in run.declared.values():
                if declared.per_design and (rows := fitted.once(declared.per_design)) is not None:
                    run.add(fitted.sample, {declared.name: rows})
    run.designs[name].warehouse.release()


def _samples(run: Run, target: str) -> Iterator[Sample]:
    for outcome in run.study.outcomes_of_interest:
        with stage("Reading the sample", f"{target}, {outcome}"):
            sample = run.sample(target, outcome)
        yield sample


def _tabulate(run: Run, fitted: FittedSample) -> None:
    """The patient tables come first, so that they are written while the other tables are computed."""
    sample, is_selection = fitted.sample, run.command == "select"
    detail = f"{sample.target}, {sample.outcome.name}"
    with stage("Selecting covariates", detail):
        for table in _patient_tables(run):
            if (patients := table.per_sample(fitted)) is not None:
                run.save_patients((table.name, sample.target, sample.outcome.name), patients)
    with stage("Selecting covariates" if is_selection else "Diagnostics", detail):
        for name, declared in run.declared.items():
            if declared.per_sample and (rows := fitted.once(declared.per_sample)) is not None:
                run.add(sample, {name: rows})


def _patient_tables(run: Run) -> list[PatientTable]:
    return [
        table
        for table in tables_of(run.topics)
        if isinstance(table, PatientTable)
        and (table.in_selection if run.command == "select" else table.blind or not run.blind)
    ]
