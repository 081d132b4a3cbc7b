"""A study's built models, and the samples that the statistics take from them."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from hdps_duck.covariates.in_warehouse import WarehouseCandidates
from hdps_duck.errors import InputError
from hdps_duck.numerics.arrays import tied_times
from hdps_duck.sample import Outcome, Sample
from hdps_duck.study.design import has_competing_event, outcome_kind
from hdps_duck.study.study import Study
from hdps_duck.warehouse.comparison import Comparison
from hdps_duck.warehouse.runner import Runner


class Warehouse:
    """Open inside `build`'s block only, and so are the `candidates` of its samples."""

    def __init__(self, study: Study, runner: Runner, fingerprints: Mapping[str, str]) -> None:
        self.study = study
        self.runner = runner
        self.fingerprints = dict(fingerprints)
        self._samples = {(row["target"], row["outcome"]): row for row in runner.query("samples").to_pylist()}
        self._latest: dict[int, Comparison] = {}
        self.extend: Callable[[Sample], Sample] = lambda sample: sample  # adds a disease risk score

    @property
    def targets(self) -> list[str]:
        """The arms that are compared with the comparator, in the study's order or else by name."""
        return list(dict.fromkeys(target for target, _ in self._samples))

    def sample(self, target: str, outcome: str) -> Sample:
        """Those of `target` and the comparator who are at risk. Ask for a target's outcomes together."""
        if (target, outcome) not in self._samples:
            known = f"Targets: {', '.join(self.targets)}. Outcomes: {', '.join(self.study.outcomes)}."
            raise InputError(f"There is no target {target!r} with an outcome {outcome!r}. {known}")
        return self.extend(self._sample(self._samples[target, outcome]))

    def comparator_sample(self, outcome: str) -> Sample:
        """The comparator's patients alone. Their candidates have flags, but no ranking by treatment."""
        arms = dict.fromkeys(("target", "comparator"), self.study.cohort.comparator)
        return self._sample(arms | {"outcome": outcome, "target_key": 0, "sample_key": -1})

    def _sample(self, facts: Mapping[str, Any]) -> Sample:
        target, outcome = facts["target"], facts["outcome"]
        comparison = self._comparison(facts["target_key"])
        given = comparison.in_order("outcome", outcome=outcome)
        rows = np.flatnonzero(given["is_at_risk"].to_numpy())
        kind = outcome_kind(self.study, outcome)
        whole = Outcome(
            outcome,
            kind,
            given["outcome_value"].to_numpy(),
            tied_times(given["follow_up_days"].to_numpy()) if kind == "survival" else None,
            given["is_competing"].to_numpy() if has_competing_event(self.study, outcome) else None,
            lag=max(self.study.cohort.start_day - 1, 0),
        )
        return Sample(
            target,
            facts["comparator"],
            _take(comparison.patients, rows),
            _take(comparison.predefined, rows),
            comparison.treated[rows],
            whole.take(rows),
            WarehouseCandidates(self.runner, comparison, facts["sample_key"], rows),
            self.study.has_candidates,
            comparison.entry_keys[rows],
        )

    def attrition(self) -> pd.DataFrame:
        """Who remains after each step: outcome (blank for all), step, arm, patients and removed.

        Where some step is of one comparison alone, target and comparator name it.
        """
        steps = self.runner.query("attrition").to_pandas()
        if steps["target"].isna().all():
            return steps.drop(columns="target")
        comparators = {target: row["comparator"] for (target, _), row in self._samples.items()}
        return steps.assign(comparator=steps["target"].map(comparators))

    def record_counts(self) -> pd.DataFrame:
        """For each dimension and arm, records matched, undated, in_window, excluded and unmapped.

        `read` is of the whole dimension. Excluded and unmapped records are among those in the window.
        """
        return self.runner.query("record_counts").to_pandas()

    def unmapped(self) -> pd.DataFrame:
        """For a study on OMOP, the records of each dimension and arm and the share that has concept 0."""
        return self.runner.query("unmapped").to_pandas()

    def study_tables(self) -> dict[str, pd.DataFrame]:
        """The result tables that are of the whole study: attrition, and on OMOP the share of concept 0."""
        unmapped = {"unmapped": self.runner.query("unmapped").to_pandas()} if self.study.omop else {}
        return {"attrition": self.attrition()} | unmapped

    def table(self, model: str) -> pd.DataFrame:
        """Any model, in no order, under the primary analysis's settings."""
        return self.runner.query("table", model=model).to_pandas()

    def _comparison(self, target_key: int) -> Comparison:
        if target_key not in self._latest:
            self._latest = {target_key: Comparison(self.runner, target_key, self.study.cohort)}
        return self._latest[target_key]


def _take(frame: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    return frame.copy(deep=False) if len(rows) == len(frame) else frame.iloc[rows].reset_index(drop=True)
