"""People as they are before treatment: what a study measures of them, and what it does not."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from scipy.special import expit, logit

from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.simulation.scenario import Scenario

# Prevalences are close to those of the Hong Kong cohort; the rarest are raised to suit small samples.
CONDITIONS = {
    "diabetes": 0.16, "hypertension": 0.56, "dyslipidaemia": 0.15, "stroke": 0.055, "heart_disease": 0.04,
    "arrhythmia": 0.03, "thyroid_disorder": 0.03, "liver_disease": 0.025, "smoking": 0.025, "copd": 0.02,
    "depression": 0.02, "renal_disease": 0.02, "psychosis": 0.015, "anxiety": 0.012, "heart_failure": 0.01,
    "alcohol_abuse": 0.01, "vascular_disease": 0.01, "bipolar_disorder": 0.01,
}  # fmt: skip
MEDICINES = {
    "anticholinergics": 0.165, "antidiabetics": 0.15, "lipid_drugs": 0.125, "antiplatelets": 0.11,
    "antidepressants": 0.035, "thyroid_drugs": 0.03, "antipsychotics": 0.025, "insulins": 0.017,
    "anticoagulants": 0.01,
}  # fmt: skip
COVARIATES = ("age", "female", "year", *CONDITIONS, *MEDICINES, "systolic_bp", "diastolic_bp")
AGE, FEMALE, YEAR = range(3)

INSTRUMENT_PREVALENCE = 0.025
# Daily hazards. Both are the same for everyone, so censoring says nothing about an outcome.
DEATH_RATE, LEAVING_RATE = 0.015 / 365, 0.02 / 365


@dataclass(frozen=True)
class People:
    """The traits of n people. Arrays have shape (n,) unless stated, and days count from 1970-01-01."""

    covariates: dict[str, Ints]  # the predefined covariates, as a study sees them
    scaled: Floats  # (n, p): those covariates centred, with measurements in standard deviations
    frailty: Floats  # unmeasured, and affects treatment, outcomes and codes
    susceptibility: Floats  # unmeasured, and affects outcomes and codes
    utilisation: Floats  # unmeasured, and affects only codes
    instruments: Bools  # (n, q): each affects treatment, and leaves one code
    index_day: Ints
    days_enrolled: Ints  # before the index date
    days_to_end: Ints  # from the index date to the end of the data
    days_observed: Ints  # from the index date to death, leaving or the end of the data
    died: Bools

    def __len__(self) -> int:
        return len(self.frailty)


def day_number(day: date) -> int:
    return (day - date(1970, 1, 1)).days


def draw_people(scenario: Scenario, n: int, rng: np.random.Generator) -> People:
    """An independent sample of the scenario's population."""
    first, last = day_number(scenario.first_entry), day_number(scenario.last_entry)
    index_day = rng.integers(first, last + 1, n)
    age = np.clip(40 + rng.gamma(3.5, 6.3, n), 40, 100).astype(np.int32)
    older = (age - 61.5) / 11.7
    frailty = 0.3 * older + np.sqrt(1 - 0.3**2) * rng.standard_normal(n)
    year = (index_day.astype("datetime64[D]").astype("datetime64[Y]").astype(np.int32)) + 1970
    middle_year = (scenario.first_entry.year + scenario.last_entry.year) / 2
    # Each covariate is a pair: its values as a study sees them, and as the models use them.
    columns = [(age, older), _flag(0.51, np.zeros(n), rng), (year, (year - middle_year) / 4)]
    columns += [_flag(share, 0.3 * frailty + 0.2 * older, rng) for share in (CONDITIONS | MEDICINES).values()]
    columns += _blood_pressures(n, rng)
    columns = columns[: scenario.covariates]
    days_to_end = day_number(scenario.last_day) - index_day
    death, leaving = (np.ceil(rng.exponential(1 / rate, n)) for rate in (DEATH_RATE, LEAVING_RATE))
    days_observed = np.minimum(days_to_end, np.minimum(death, leaving)).astype(np.int64)
    return People(
        covariates={name: values for name, (values, _) in zip(COVARIATES, columns, strict=False)},
        scaled=np.array([scaled for _, scaled in columns]).T,
        frailty=frailty,
        susceptibility=rng.standard_normal(n),
        utilisation=rng.standard_normal(n),
        index_day=index_day,
        days_enrolled=rng.integers(2 * 365, 8 * 365, n),
        days_to_end=days_to_end,
        days_observed=days_observed,
        died=death == days_observed,
        instruments=rng.random((n, scenario.instruments)) < INSTRUMENT_PREVALENCE,
    )


def _flag(prevalence: float, shift: Floats, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """A yes-or-no covariate, whose log odds `shift` moves for each person."""
    values = (rng.random(len(shift)) < expit(logit(prevalence) + shift)).astype(np.int32)
    return values, values - prevalence


def _blood_pressures(n: int, rng: np.random.Generator) -> list[tuple[Ints, Floats]]:
    systolic = rng.standard_normal(n)
    diastolic = 0.6 * systolic + 0.8 * rng.standard_normal(n)
    return [
        (np.rint(mean + spread * scaled).astype(np.int32), np.rint(spread * scaled) / spread)
        for mean, spread, scaled in ((151, 17.0, systolic), (85, 10.5, diastolic))
    ]
