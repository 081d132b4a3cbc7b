"""Who stays once extreme scores are trimmed. A score on a bound stays, and the score is not fitted again."""

import numpy as np

from hdps_duck.numerics.arrays import Bools, Floats

# The rules of Crump (2009), Sturmer (2010) and Walker (2013), with the limits that they proposed.
DEFAULT_LIMITS = {"symmetric": 0.1, "asymmetric": 0.05, "equipoise": 0.3}


def preference_score(score: Floats, treated: Bools) -> Floats:
    """The score as it would be if the arms were of equal size."""
    share = treated.mean()
    return score * (1 - share) / (score * (1 - share) + (1 - score) * share)


def survives_trimming(score: Floats, treated: Bools, rule: str, limit: float | None = None) -> Bools:
    limit = DEFAULT_LIMITS[rule] if limit is None else limit
    score = score.round(12)  # so that rounding noise splits no tie on a bound
    if rule == "asymmetric":
        target, comparator = score[treated], score[~treated]
        lowest = max(np.quantile(target, limit), comparator.min())
        highest = min(np.quantile(comparator, 1 - limit), target.max())
        return (lowest <= score) & (score <= highest)
    if rule == "equipoise":
        score = preference_score(score, treated)
    return (limit <= score) & (score <= 1 - limit)


def trimming_sentence(rule: str, limit: float | None) -> str:
    """The rule, in the words of a methods section."""
    limit = DEFAULT_LIMITS[rule] if limit is None else limit
    if rule == "asymmetric":
        return (
            "Patients were removed if their score lay outside the common range, below percentile"
            f" {100 * limit:g} of the target arm, or above percentile {100 - 100 * limit:g} of the"
            " comparator."
        )
    scale = "preference" if rule == "equipoise" else "propensity"
    return f"Patients with a {scale} score below {limit:g} or above {1 - limit:g} were removed."
