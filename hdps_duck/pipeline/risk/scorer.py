"""A study's risk scores: fitted or read once, then applied to each sample."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path

import pandas as pd
from scipy.stats import spearmanr

from hdps_duck.errors import InputError, NotEstimable
from hdps_duck.fit import Fit
from hdps_duck.pipeline.risk.fitting import FittedModel, fit_models
from hdps_duck.pipeline.risk.periods import cohort_table, drift_table, period_table
from hdps_duck.pipeline.risk.transfer import transfer_tables
from hdps_duck.progress import log
from hdps_duck.sample import RISK_SCORE, Sample
from hdps_duck.scores.risk.score import RiskScore, SavedScores, read_scores
from hdps_duck.study.historical import code_rules, historical_study, scored_outcomes
from hdps_duck.study.risk_score import Historical, RiskScoreSettings
from hdps_duck.study.study import Study
from hdps_duck.warehouse import risk_codes
from hdps_duck.warehouse.build import Warehouse, build


@dataclass
class _OutcomeScores:
    models: dict[str, FittedModel]
    past: Sample | None = None  # only its patients and outcome: its warehouse is closed
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


class Scorer:
    """The concurrent cohort gives the date at which the historical one ends, and nothing else to the fit."""

    def __init__(self, study: Study, settings: RiskScoreSettings, warehouse: Warehouse, work: Path) -> None:
        self.study, self.settings = study, settings
        self.outcomes: dict[str, _OutcomeScores] = {}
        if settings.historical:
            self._fit(settings.historical, warehouse, work)
        elif settings.saved:
            self._read(study.folder / settings.saved)
            warehouse.fingerprints["risk_score.saved"] = sha256(
                (study.folder / settings.saved).read_bytes()
            ).hexdigest()

    def score(self, outcome: str) -> RiskScore | None:
        return self.outcomes[outcome].models[self.settings.chosen].score if outcome in self.outcomes else None

    def with_score(self, sample: Sample) -> Sample:
        """The sample with each patient's risk, which then follows them into subgroups and resamples."""
        if not (score := self.score(sample.outcome.name)):
            return sample
        for name, levels in score.levels.items():
            if name in sample.predefined and (
                new := set(sample.predefined[name].dropna().unique()) - set(levels)
            ):
                log.warning(
                    "The risk score has not seen %d levels of %s, and treats them as its first.",
                    len(new),
                    name,
                )
        return replace(sample, patients=sample.patients.assign(**{RISK_SCORE: score.predict(sample)}))

    def describe(self, sample: Sample, fits: Sequence[Fit]) -> dict[str, pd.DataFrame]:
        if not (scores := self.outcomes.get(sample.outcome.name)):
            return {}
        tables = transfer_tables(sample, fits, scores.models, self.settings.chosen)
        return tables | scores.tables | {"risk_cohorts": cohort_table(scores.past, sample)}

    def saved(self) -> SavedScores:
        scores = {name: score for name in self.outcomes if (score := self.score(name))}
        return SavedScores(
            comparator=self.study.cohort.comparator, dimensions=code_rules(self.study), outcomes=scores
        )

    def _read(self, path: Path) -> None:
        saved, rules, key = read_scores(path), code_rules(self.study), f"risk_score.saved ({path})"
        if saved.comparator != self.study.cohort.comparator:
            raise InputError(f"{key} was fitted in {saved.comparator!r}. Make that the study's comparator.")
        for name in scored_outcomes(self.study):
            if name not in saved.outcomes:
                if name not in self.study.outcomes_of_interest:
                    continue
                raise InputError(
                    f"{key} has no outcome {name!r}. Use its names: {', '.join(saved.outcomes)}."
                )
            score = saved.outcomes[name]
            for dimension in score.codes:
                if rules.get(dimension) != saved.dimensions.get(dimension):
                    raise InputError(
                        f"{key} needs the dimension {dimension!r} with {saved.dimensions.get(dimension)}, "
                        f"and the study has {rules.get(dimension, 'none')}. Give it the same settings."
                    )
            self.outcomes[name] = _OutcomeScores(
                {self.settings.chosen: FittedModel(score.model, score, {}, "ok")}
            )

    def _fit(self, historical: Historical, warehouse: Warehouse, work: Path) -> None:
        now = risk_codes.entries(warehouse)
        start = pd.to_datetime(now["index_date"]).min()
        earlier = historical_study(self.study, None if pd.isna(start) else start.date())
        with _open(earlier, work) as history:
            warehouse.fingerprints |= {
                f"historical.{key}": value for key, value in history.fingerprints.items()
            }
            then = risk_codes.entries(history)
            codes = [risk_codes.comparator_codes(each) for each in (history, warehouse)]
            sizes = len(then), int((now["arm_key"] == 0).sum())
            for name in earlier.outcomes:
                past = history.comparator_sample(name)
                tables = {"risk_periods": period_table(earlier, historical, past, then, now)}
                self.outcomes[name] = scores = self._models(history, past, tables)
                used = score.covariates() if (score := self.score(name)) else None
                scored = (
                    {} if used is None else used.set_index(["dimension", "code"])["coefficient"].to_dict()
                )
                scores.tables["risk_drift"] = drift_table(
                    codes, sizes, scored, self.study.diagnostics.max_smd
                )

    def _models(self, history: Warehouse, past: Sample, tables: dict[str, pd.DataFrame]) -> _OutcomeScores:
        for name in set(self.settings.named()) - set(past.predefined):
            raise InputError(
                f"risk_score: {name!r} is not a predefined covariate. Add it to cohort.covariates."
            )
        settings = self.settings
        if past.outcome.name not in self.study.outcomes_of_interest:  # a control needs the chosen model alone
            settings = settings.model_copy(update={"compare": {settings.chosen: settings.model}})
        try:
            models, ranking = fit_models(history, past, settings, self.study.analysis.seed)
            tables |= {"risk_codes": ranking, "risk_optimism": _optimism(models)}
        except NotEstimable as reason:
            models = {name: FittedModel(m, None, {}, str(reason)) for name, m in settings.models().items()}
        if (status := models[self.settings.chosen].status) != "ok":
            log.warning("The risk score of %s: %s.", past.outcome.name, status)
        return _OutcomeScores(models, past, tables)


@contextmanager
def _open(earlier: Study, work: Path) -> Iterator[Warehouse]:
    """The historical cohort's models, kept for reruns in a folder of their own."""
    (work / "historical").mkdir(mode=0o700, exist_ok=True)
    with ExitStack() as stack:
        try:
            history = stack.enter_context(build(earlier, work / "historical"))
        except InputError as error:
            raise InputError(f"In the historical cohort: {error}") from None
        yield history


def _optimism(models: dict[str, FittedModel]) -> pd.DataFrame:
    """Spearman's correlation of events per variable with optimism, over the models without a penalty."""
    columns = ["events_per_variable", "optimism"]
    plain = pd.DataFrame(
        [m.figures for m in models.values() if m.model.penalty == "none"], columns=columns
    ).dropna()
    enough = len(plain) > 2 and plain.nunique().min() > 1
    return pd.DataFrame(
        [{"models": len(plain), "spearman": spearmanr(plain).statistic if enough else float("nan")}]
    )
