"""Risk scores that an earlier run saved, held against the study that applies them."""

from pathlib import Path

from hdps_duck.errors import InputError
from hdps_duck.pipeline.risk.fitting import FittedModel, OutcomeScores
from hdps_duck.scores.risk.score import read_scores
from hdps_duck.study.historical import code_rules, scored_outcomes
from hdps_duck.study.risk_score import RiskScoreSettings
from hdps_duck.study.study import Study


def saved_scores(study: Study, settings: RiskScoreSettings, path: Path) -> dict[str, OutcomeScores]:
    """By outcome. Only a negative control may go without a score."""
    saved, rules, key = read_scores(path), code_rules(study), f"risk_score.saved ({path})"
    if saved.comparator != study.cohort.comparator:
        raise InputError(f"{key} was fitted in {saved.comparator!r}. Make that the study's comparator.")
    for name in scored_outcomes(study):
        if name not in saved.outcomes and name in study.outcomes_of_interest:
            raise InputError(f"{key} has no outcome {name!r}. Use its names: {', '.join(saved.outcomes)}.")
    scores = {name: saved.outcomes[name] for name in scored_outcomes(study) if name in saved.outcomes}
    for dimension in (dimension for score in scores.values() for dimension in score.codes):
        if rules.get(dimension) != saved.dimensions.get(dimension):
            raise InputError(
                f"{key} needs the dimension {dimension!r} with {saved.dimensions.get(dimension)}, "
                f"and the study has {rules.get(dimension, 'none')}. Give it the same settings."
            )
    return {
        name: OutcomeScores({settings.chosen: FittedModel(score.model, score, {}, "ok")})
        for name, score in scores.items()
    }
