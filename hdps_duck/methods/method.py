"""Turn a score into the adjustment that the settings ask for."""

from collections.abc import Callable

from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Adjustment
from hdps_duck.methods.matching import match
from hdps_duck.methods.regression import regress
from hdps_duck.methods.strata import stratify_score
from hdps_duck.methods.trimming import survives_trimming
from hdps_duck.methods.weighting import implied_weights, weight
from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.study.analysis import DOUBLY_ROBUST, Analysis

ADJUSTERS: dict[str, Callable[[Floats, Bools, Analysis], Adjustment]] = {
    "weighting": weight,
    "matching": match,
    "strata": stratify_score,
    "fine_strata": stratify_score,
    "regression": regress,
    **dict.fromkeys(DOUBLY_ROBUST, implied_weights),
}


def adjust(score: Floats, treated: Bools, settings: Analysis) -> Adjustment:
    """Trim and adjust by a propensity score. Both arms keep patients, or it raises NotEstimable."""
    _require_both_arms(treated, "an arm has no patients")
    method = ADJUSTERS[settings.adjustment]
    if settings.trim is None:
        adjustment = method(score, treated, settings)
    else:
        kept = survives_trimming(score, treated, settings.trim, settings.trim_at)
        _require_both_arms(treated[kept], "trimming leaves an arm empty. Lower `trim_at`")
        adjustment = method(score[kept], treated[kept], settings).among(kept, f"Trimmed ({settings.trim})")
    _require_both_arms(treated[adjustment.weights > 0], "no patient has a counterpart in the other arm")
    return adjustment


def _require_both_arms(treated: Bools, otherwise: str) -> None:
    if treated.all() or not treated.any():
        raise NotEstimable(otherwise)
