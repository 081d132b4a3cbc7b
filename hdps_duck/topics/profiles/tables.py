"""The likelihood profile of every hazard ratio, by which `pool` combines the sites of a network study."""

from contextlib import suppress

import numpy as np
import pandas as pd

from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Fit
from hdps_duck.methods.effects import AdjustedPatients
from hdps_duck.numerics.intervals import Effect
from hdps_duck.numerics.profiles import GRID, Profile, exact_profile, fitted_profile
from hdps_duck.registry import on_first_use
from hdps_duck.sample import Sample
from hdps_duck.tables import COUNTS, FittedSample, Table, derived, private
from hdps_duck.topics.estimates.tables import arm_counts

# With this many events in each arm, the estimate, its error and the events settle the profile's shape.
MANY_EVENTS = 20
_FACTS = ("estimate", "std_error", *COUNTS)


def profile_table(fitted: FittedSample) -> pd.DataFrame | None:
    parts = [
        rows
        for fit in fitted.fits
        for effect in fit.effects
        if effect.measure == "hazard_ratio" and not fitted.blind
        if (rows := _rows(fitted.sample, fit, effect)) is not None
    ]
    return pd.concat(parts, ignore_index=True) if parts else None


def _rows(sample: Sample, fit: Fit, effect: Effect) -> pd.DataFrame | None:
    """None for an analysis that stopped for any other reason than a lack of events."""
    if not effect.status.startswith(("ok", "no event")):
        return None
    counts = arm_counts(sample, fit.adjustment.weights > 0 if fit.adjustment else True, None)
    events = [counts[f"events_{side}"] or 0 for side in ("target", "comparator")]
    kind, profile = "exact", _exact(sample, fit) if min(events) < MANY_EVENTS else None
    if profile is None:
        if effect.status != "ok":
            return None
        kind, profile = "fitted", fitted_profile(np.log(effect.estimate), effect.std_error, *events)
    facts = dict(zip(_FACTS, [effect.estimate, effect.std_error, *counts.values()], strict=True))
    return pd.DataFrame(
        {"analysis": fit.name, "kind": kind, "log_hazard_ratio": GRID} | profile._asdict() | facts
    )


def _exact(sample: Sample, fit: Fit) -> Profile | None:
    if fit.rests_on_adjustment:
        patients = AdjustedPatients.of(sample.outcome, sample.treated, fit.adjustment, sample.cluster)
        with suppress(NotEstimable):
            variance = patients.robust_variance if patients.needs_robust_variance else None
            return exact_profile(*patients.cox_data(), variance)
    return None


TABLES = (
    Table(
        "profiles",
        "The log likelihood of each hazard ratio, and its slope, over a grid of log hazard ratios.",
        keys=("analysis", "log_hazard_ratio"),
        columns=(derived("kind", *Profile._fields), private(*_FACTS)),
        per_sample=profile_table,
        per_design=profile_table,
        derive=on_first_use("hdps_duck.disclosure.profiles:profiles"),
    ),
)
