"""The simulated world of one comparison and outcome, and the replicates drawn from it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from hdps_duck.covariates.in_memory import CountCandidates, resample
from hdps_duck.covariates.selection import build_design
from hdps_duck.errors import InputError, NotEstimable
from hdps_duck.fit import Fit
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.design import Design
from hdps_duck.sample import RISK_SCORE, Sample
from hdps_duck.simulation.plasmode.outcomes import (
    BinaryGenerator,
    ContinuousGenerator,
    OutcomeGenerator,
    SurvivalGenerator,
    Truth,
    ridge_logistic,
)
from hdps_duck.simulation.plasmode.settings import PlasmodeSettings
from hdps_duck.simulation.truth import estimand_weights
from hdps_duck.study.analysis import Analysis, SelectionSettings
from hdps_duck.study.study import Study

FITTERS: dict[str, Callable[..., OutcomeGenerator]] = {
    "survival": SurvivalGenerator.fit,
    "binary": BinaryGenerator.fit,
    "continuous": ContinuousGenerator.fit,
}


@dataclass(frozen=True)
class Replicate:
    sample: Sample
    rows: Ints  # where each of its patients came from


@dataclass(frozen=True)
class Generator:
    """Patients are drawn with replacement, and each draw gets a treatment and an outcome of its own."""

    sample: Sample  # in memory, and without the hidden confounders
    score: Floats  # each patient's true propensity score
    outcome: OutcomeGenerator
    _truths: dict[tuple, Truth] = field(default_factory=dict, init=False)

    def draw(self, patients: int, rng: np.random.Generator) -> Replicate:
        rows = np.sort(rng.integers(0, len(self.sample), patients))
        treated = rng.random(patients) < self.score[rows]
        outcome, codes = self.outcome.draw(rows, treated, rng), self.sample.candidates
        sample = resample(self.sample, rows, treated, outcome)
        if isinstance(codes, CountCandidates):  # with counts, even the prevalence filter is redone
            sample = replace(sample, candidates=codes.take(rows, treated, outcome))
        return Replicate(sample, rows)

    def judge(self, replicate: Replicate, fits: Sequence[Fit]) -> Iterator[dict[str, Any]]:
        """Each estimate beside the truth of its own estimand."""
        for fit in fits:
            truth = self.truth(replicate, fit)
            for effect in fit.effects:
                known = float(truth.get((effect.measure, effect.horizon_days), np.nan))
                yield {"analysis": fit.name, "estimand": fit.settings.estimand, "truth": known} | asdict(
                    effect
                )

    def truth(self, replicate: Replicate, fit: Fit) -> Truth:
        """In the whole population or, if an analysis trims or matches, in the patients that it kept."""
        settings = fit.settings
        population = estimand_weights(self.score, settings.estimand)
        if fit.adjustment is None or fit.adjustment.weights.all():
            key = (settings.estimand, settings.stabilize, *settings.horizons)
            if key not in self._truths:
                self._truths[key] = self._effects(population, settings)
            return self._truths[key]
        counted = replicate.sample.treated if settings.estimand == "att" else population[replicate.rows]
        kept = np.bincount(replicate.rows, counted * (fit.adjustment.weights > 0), len(population))
        return self._effects(kept.astype(float), settings)

    def _effects(self, population: Floats, settings: Analysis) -> Truth:
        keeps_shares = settings.estimand == "ate" and settings.stabilize
        share = float(np.average(self.score, weights=population)) if keeps_shares else 0.5
        return self.outcome.effects(population, share, settings.horizons)


def fit_generator(sample: Sample, study: Study, settings: PlasmodeSettings) -> Generator:
    """Model treatment and outcome on the predefined, the top empirical and the hidden covariates."""
    ranking = sample.candidates.ranking(
        SelectionSettings(top_codes="all", **_candidate_rules(study.analysis))
    )
    hidden = Hidden(settings.hide, sample, study.dimensions, ranking)
    confounders = ranking[(np.arange(len(ranking)) < settings.confounders) | hidden.named(ranking)]
    x = _scaled_columns(build_design(sample, confounders))
    if not x.shape[1]:
        raise NotEstimable("there is no covariate to simulate from")
    if sample.treated.all() or not sample.treated.any() or not np.ptp(sample.outcome.values):
        raise NotEstimable(
            "the treatment or the outcome does not vary in the study, so it cannot be modelled"
        )
    intercept, coefficients = ridge_logistic(x, sample.treated)
    return Generator(
        hidden.visible(sample),
        expit(intercept + x @ coefficients),
        FITTERS[sample.outcome.kind](x, sample.treated, sample.outcome, settings),
    )


def _candidate_rules(analysis: Analysis) -> dict[str, Any]:
    return {"min_patients": analysis.min_patients, "cutoffs": analysis.cutoffs}


def _scaled_columns(design: Design) -> sparse.csr_array:
    """The design as one matrix, with measurements in standard deviations and flags left as they are."""
    columns = design.predefined[:, np.ptp(design.predefined, axis=0) > 0]
    measured = ~np.isin(columns, (0, 1)).all(axis=0)
    columns[:, measured] -= columns[:, measured].mean(axis=0)
    columns[:, measured] /= columns[:, measured].std(axis=0)
    return sparse.hstack([sparse.csr_array(columns), design.flags], format="csr", dtype=float)


class Hidden:
    """What `hide` names in one sample. `ranking` holds every covariate that could be meant."""

    def __init__(
        self, names: list[str], sample: Sample, dimensions: Iterable[str], ranking: pd.DataFrame
    ) -> None:
        self.columns = [name for name in names if name in sample.predefined]
        self.dimensions = [name for name in names if name in dimensions]
        self.codes = [name for name in names if name not in self.columns + self.dimensions]
        for name in self.codes:
            if _matches(name, ranking).any():
                continue
            codes = (ranking["dimension"] + ":" + ranking["code"]).unique() if len(ranking) else []
            nearest = get_close_matches(name, [*sample.predefined, *dimensions, *codes], n=1)
            raise InputError(
                f"hide: {name!r} is no predefined covariate, dimension or candidate code of {sample.target} "
                f"against {sample.comparator}. "
                + (f"Did you mean {nearest[0]!r}?" if nearest else "Write a code as dx:250 or dx:25*.")
            )

    def named(self, ranking: pd.DataFrame) -> Bools:
        """The rows of a ranking whose code is named."""
        return np.any(
            [np.zeros(len(ranking), bool), *(_matches(name, ranking) for name in self.codes)], axis=0
        )

    def visible(self, sample: Sample) -> Sample:
        """The sample as the analyses get it: in memory, and without ids, subgroups or hidden confounders."""
        counts = CountCandidates.of(sample)
        hidden = self.named(counts.codes) | counts.codes["dimension"].isin(self.dimensions).to_numpy()
        return replace(
            sample,
            patients=sample.patients.filter([RISK_SCORE]),
            predefined=sample.predefined.drop(columns=self.columns),
            candidates=counts.without(hidden),
        )


def _matches(name: str, ranking: pd.DataFrame) -> Bools:
    keys = [
        f"{dimension}:{code}" for dimension, code in zip(ranking["dimension"], ranking["code"], strict=True)
    ]
    return np.array([key.startswith(name[:-1]) if name.endswith("*") else key == name for key in keys], bool)
