"""The true models of one comparison and outcome in a plasmode, and the replicates drawn from them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from hdps_duck.covariates.in_memory import MemoryCandidates, code_counts, redraw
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
    """One simulated study."""

    sample: Sample
    rows: Ints  # each patient's row in the sample that it was drawn from


@dataclass(frozen=True)
class Generator:
    """Draws replicates: patients with replacement, each with a new treatment and a new outcome."""

    sample: Sample  # in memory, and without the hidden confounders
    score: Floats  # each patient's true propensity score
    outcome: OutcomeGenerator
    _truths: dict[tuple, Truth] = field(default_factory=dict, init=False)

    def draw(self, patients: int, rng: np.random.Generator) -> Replicate:
        rows = np.sort(rng.integers(0, len(self.sample), patients))
        treated = rng.random(patients) < self.score[rows]
        outcome = self.outcome.draw(rows, treated, rng)
        return Replicate(redraw(self.sample, rows, treated, outcome), rows)

    def judge(self, replicate: Replicate, fits: Sequence[Fit]) -> Iterator[dict[str, Any]]:
        """A row for each estimate, with the truth of its own estimand."""
        for fit in fits:
            truth = self.truth(replicate, fit)
            for effect in fit.effects:
                known = float(truth.get((effect.measure, effect.horizon_days), np.nan))
                row = {"analysis": fit.name, "estimand": fit.settings.estimand, "truth": known}
                yield row | asdict(effect)

    def truth(self, replicate: Replicate, fit: Fit) -> Truth:
        """The true effects in the estimand's population, or in those whom trimming or matching kept."""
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
        # Stabilised ATE weights keep each arm's share of the patients. Other weights make the arms equal.
        keeps_shares = settings.estimand == "ate" and settings.stabilize
        share = float(np.average(self.score, weights=population)) if keeps_shares else 0.5
        return self.outcome.effects(population, share, settings.horizons)


def fit_generator(sample: Sample, study: Study, settings: PlasmodeSettings) -> Generator:
    """Model treatment and outcome on the predefined, the top empirical and the hidden covariates."""
    analysis = study.analysis
    by_bross_bias = SelectionSettings(
        top_codes="all", min_patients=analysis.min_patients, cutoffs=analysis.cutoffs
    )
    ranking = sample.candidates.ranking(by_bross_bias)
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


def _scaled_columns(design: Design) -> sparse.csr_array:
    """The design as one matrix, with measurements in standard deviations and flags left as they are."""
    columns = design.predefined[:, np.ptp(design.predefined, axis=0) > 0]
    measured = ~np.isin(columns, (0, 1)).all(axis=0)
    columns[:, measured] -= columns[:, measured].mean(axis=0)
    columns[:, measured] /= columns[:, measured].std(axis=0)
    return sparse.hstack([sparse.csr_array(columns), design.flags], format="csr", dtype=float)


class Hidden:
    """The confounders that `hide` names: they drive the simulation, and no analysis may see them.

    `ranking` holds every empirical covariate of the sample, and a name that matches nothing is an error.
    """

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
        codes, counts = code_counts(sample)
        shown = ~(self.named(codes) | codes["dimension"].isin(self.dimensions).to_numpy())
        return replace(
            sample,
            patients=sample.patients.filter([RISK_SCORE]),
            predefined=sample.predefined.drop(columns=self.columns),
            candidates=MemoryCandidates.of_counts(
                codes[shown], counts[:, shown], sample.treated, sample.outcome
            ),
        )


def _matches(name: str, ranking: pd.DataFrame) -> Bools:
    """The rows that a name such as `dx:250` or `dx:25*` means."""
    keys = [
        f"{dimension}:{code}" for dimension, code in zip(ranking["dimension"], ranking["code"], strict=True)
    ]
    return np.array([key.startswith(name[:-1]) if name.endswith("*") else key == name for key in keys], bool)
