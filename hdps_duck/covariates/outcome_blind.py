"""Which analyses read no outcome before their score is fitted, and so share it among a comparison's outcomes.

As in OHDSI's CohortMethod, such a score is fitted to the whole comparison. The patients who are not at risk
of an outcome leave afterwards, before the score is turned into weights, matched sets or strata.
"""

from typing import Any

from hdps_duck.registry import LEARNERS, METHODS
from hdps_duck.study.analysis import LOGISTIC, Analysis

# A replacement for one of these may read the outcome, whatever the settings say.
RANKING_MODELS = {
    *("hdps_samples", "hdps_sample_histogram", "hdps_candidates", "hdps_recurrence", "hdps_cells"),
    *("hdps_scores", "hdps_ranks", "hdps_ranking"),
}


def shares_model(settings: Analysis) -> bool:
    """Whether the score is shared, provided that its covariates were chosen without the outcome."""
    return (
        settings.shared_score
        and settings.variance == "robust"  # the other needs the score and the effect from the same patients
        and METHODS[settings.adjustment].estimates_from_adjustment
        and not is_outcome_aware(settings.propensity)
    )


def shares_selection(settings: Analysis) -> bool:
    """Whether the empirical covariates are chosen without the outcome, and so once for the comparison."""
    is_blind = settings.ranking == "exposure" or takes_all_in_any_order(settings)
    return is_blind and not settings.drop_instruments and shares_model(settings)


def takes_all_in_any_order(settings: Analysis) -> bool:
    """Whether the ranking decides nothing: every candidate has a score, and enters a lasso or the like."""
    is_whole = settings.k == "all" and settings.zero_cell > 0 and settings.ranking in ("bross", "outcome")
    return is_whole and _learner_has(settings.propensity, "ignores_order")


def is_outcome_aware(choice: Any) -> bool:
    """Whether a value of `propensity` reads the outcome."""
    return _learner_has(choice, "is_outcome_aware")


def _learner_has(choice: Any, trait: str) -> bool:
    is_named = isinstance(choice, str) and choice != LOGISTIC and choice in LEARNERS
    return is_named and bool(getattr(LEARNERS[choice], trait))
