"""Disease risk scores: fitted in the historical cohort, and applied to the concurrent one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from hdps_duck.fit import Fit
from hdps_duck.folders import file_digest
from hdps_duck.progress import log
from hdps_duck.sample import RISK_SCORE, Sample
from hdps_duck.study.historical import code_rules
from hdps_duck.study.study import Study
from hdps_duck.topics.risk_scores.historical import cohort_table
from hdps_duck.topics.risk_scores.performance import transfer_tables
from hdps_duck.topics.risk_scores.score import OutcomeScores, RiskScore, SavedScores

if TYPE_CHECKING:
    from hdps_duck.warehouse.samples import Warehouse


@dataclass(frozen=True)
class Scorer:
    study: Study
    chosen: str  # the name of the model that analyses use
    outcomes: dict[str, OutcomeScores]

    def score(self, outcome: str) -> RiskScore | None:
        return self.outcomes[outcome].models[self.chosen].score if outcome in self.outcomes else None

    def with_score(self, sample: Sample) -> Sample:
        """The sample with each patient's risk, which then follows them into subgroups and resamples."""
        if not (score := self.score(sample.outcome.name)):
            return sample
        for name, levels in score.levels.items():
            seen = sample.predefined[name].dropna().unique() if name in sample.predefined else ()
            if new := set(seen) - set(levels):
                log.warning(
                    "The risk score has not seen %d levels of %s, and treats them as its first.",
                    len(new),
                    name,
                )
        return replace(sample, patients=sample.patients.assign(**{RISK_SCORE: score.predict(sample)}))

    def describe(self, sample: Sample, fits: Sequence[Fit]) -> dict[str, pd.DataFrame]:
        if not (scores := self.outcomes.get(sample.outcome.name)):
            return {}
        tables = transfer_tables(sample, fits, scores.models, self.chosen)
        return tables | scores.tables | {"risk_cohorts": cohort_table(scores.past, sample)}

    def saved(self) -> SavedScores:
        scores = {name: score for name in self.outcomes if (score := self.score(name))}
        return SavedScores(
            comparator=self.study.cohort.comparator, dimensions=code_rules(self.study), outcomes=scores
        )


def add_risk_scores(warehouse: Warehouse, work: Path | None, *, keep: bool = False) -> Scorer | None:
    """If the study has a risk score, fit or read it, and give it to every sample of the warehouse.

    With `keep`, the historical cohort's models stay in `work` for reruns.
    """
    study = warehouse.study
    if not (settings := study.risk_score):
        return None
    from hdps_duck.topics.risk_scores.historical import fitted_scores
    from hdps_duck.topics.risk_scores.score import saved_scores

    if settings.historical:
        outcomes = fitted_scores(warehouse, settings, settings.historical, work, keep=keep)
    else:
        path = study.folder / str(settings.saved)
        outcomes = saved_scores(warehouse, settings, path)
        warehouse.fingerprints["risk_score.saved"] = file_digest(path)
    scorer = Scorer(study, settings.chosen, outcomes)
    warehouse.extend = scorer.with_score
    return scorer
