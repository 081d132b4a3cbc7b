"""A study's risk scores: applied to each sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from hdps_duck.fit import Fit
from hdps_duck.pipeline.risk.fitting import OutcomeScores
from hdps_duck.pipeline.risk.periods import cohort_table
from hdps_duck.pipeline.risk.transfer import transfer_tables
from hdps_duck.progress import log
from hdps_duck.sample import RISK_SCORE, Sample
from hdps_duck.scores.risk.score import RiskScore, SavedScores
from hdps_duck.study.historical import code_rules
from hdps_duck.study.study import Study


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
