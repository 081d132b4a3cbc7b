"""The settings of one analysis.

The values of `ranking`, `propensity` and `adjustment` are the names in the registries, and each method or
learner declares which of these settings it reads. Only the chosen ones are looked up, unless a message has to
list the others, so a study loads no code that it will not run.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PlainSerializer,
    PositiveFloat,
    PositiveInt,
    WrapValidator,
    field_validator,
    model_validator,
)

from hdps_duck.registry import LEARNERS, METHODS, RANKINGS, Registry
from hdps_duck.study.settings import NameIn, OneOrMore, OrNone, Settings, as_choice, as_list, none_if_spelt

# The default propensity model. The core fits it without loading any learner, and it reads no setting below.
LOGISTIC = "logistic"
MATCHED_SET = "matched_set"  # under `stratify_by`, this stands for the sets that matching made

# Each of these settings is refused unless the chosen method, or a chosen learner, has it among its `reads`.
METHOD_SETTINGS = (
    *("bootstrap", "caliper", "match_order", "match_ratio", "score_terms"),
    *("stabilize", "strata", "truncate_percentile", "variance"),
    *("exact", "stratify_by", "censoring_weights"),
)
MODEL_SETTINGS = (
    *("l1_ratio", "components", "max_basis", "learners", "learner_k"),
    *("outcome_screen", "outcome_model", "cross_fit", "score_bound"),
)
PENALTY_SETTINGS = ("penalty", "recalibrate")  # only the propensity model follows these


def learner_name(learner: Any) -> str:
    """A learner's name. An estimator that was passed from Python is named by its type, and never stored."""
    return learner if isinstance(learner, str) else f"<{type(learner).__name__}>"


class _LearnersFor(Collection[str]):
    """The names of the learners that may be the value of one setting."""

    def __init__(self, setting: str) -> None:
        self.setting = setting

    def __contains__(self, name: object) -> bool:
        if not isinstance(name, str) or name not in LEARNERS:
            return False
        return name == LOGISTIC or self.setting in LEARNERS[name].serves_as

    def __iter__(self) -> Iterator[str]:
        return (name for name in LEARNERS if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def validate(self, value: Any, _: Callable[[Any], Any]) -> Any:
        """Accept one of these names, a scikit-learn estimator, or the name under which one was stored."""
        is_estimator = hasattr(value, "fit") and hasattr(value, "get_params") and not isinstance(value, type)
        is_stored = isinstance(value, str) and value.startswith("<") and value.endswith(">")
        if is_estimator or is_stored or value in self:
            return value
        nearest = get_close_matches(str(value).lower(), list(self), n=1)
        remedy = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from {', '.join(self)}."
        raise ValueError(f"{value!r} is not a learner's name or a scikit-learn estimator. {remedy}")


_SCORES, _OUTCOMES, _MEMBERS = map(_LearnersFor, ("propensity", "outcome_model", "learners"))
_BY_NAME = PlainSerializer(learner_name)
PropensityLearner = Annotated[Any, NameIn(_SCORES), WrapValidator(_SCORES.validate), _BY_NAME]
OutcomeLearner = Annotated[Any, NameIn(_OUTCOMES), WrapValidator(_OUTCOMES.validate), _BY_NAME]
MemberLearner = Annotated[Any, NameIn(_MEMBERS), WrapValidator(_MEMBERS.validate), _BY_NAME]


class SelectionSettings(Settings):
    """The settings that pick the empirical covariates: steps 2 to 5."""

    top_codes: PositiveInt | Literal["all"] = Field(
        200, description="The prevalence filter: how many codes of each dimension become candidates."
    )
    min_patients: NonNegativeInt = Field(10, description="A code needs this many patients in the two arms.")
    cutoffs: Literal["exact", "floor", "above"] = Field(
        "exact", description="How the median and 75th percentile of a code's count become recurrence levels."
    )
    zero_cell: NonNegativeFloat = Field(
        0.1, description="Added to each cell of a 2x2 table with an empty one."
    )
    ranking: Annotated[str, NameIn(RANKINGS)] = Field(
        "bross", description="What orders the candidates. A lasso may select fewer than `k`."
    )
    invert_rr_cd: bool = Field(
        False, description="Use 1 / rr_cd in the Bross formula where rr_cd is below 1."
    )
    k: NonNegativeInt | Literal["auto", "all"] = Field(
        "auto",
        description="How many covariates are selected. `auto` is what the smaller arm can bear, up to 500.",
    )
    drop_instruments: bool = Field(
        False, description="Leave instrument-like covariates out of the selection."
    )
    instrument_exposure: NonNegativeFloat = Field(
        1.5, description="Instrument-like: |ln rr_ce| is above this."
    )
    instrument_outcome: NonNegativeFloat = Field(
        0.5, description="Instrument-like: |ln rr_cd| is below this."
    )
    max_correlation: float = Field(
        0.5, gt=0, le=1, description="A selected covariate more correlated with treatment stops the analysis."
    )


class PropensitySettings(Settings):
    """The settings that fit the propensity score, and any model of the outcome: step 6."""

    propensity: PropensityLearner = Field(
        LOGISTIC, description="The propensity model. From Python, also any scikit-learn classifier."
    )
    numeric_terms: Literal["auto", "linear", "spline"] = Field(
        "auto",
        description="How predefined numbers enter the propensity model. `auto` gives a natural cubic spline "
        "to each whose distribution a straight line leaves unbalanced, and `spline` to all of them.",
    )
    outcome_model: OutcomeLearner = Field(
        "lasso",
        description="Doubly robust estimators: the model of the outcome and of censoring. `linear` and "
        "`logistic` both mean unpenalised regression. From Python, also any scikit-learn estimator.",
    )
    penalty: Literal["deviance", "balance"] | PositiveFloat = Field(
        "deviance",
        description="The penalty of a lasso, post_lasso, ridge or elastic_net propensity model: chosen by "
        "cross-validated deviance or by covariate balance, or a number on the scale of glmnet's lambda.",
    )
    recalibrate: Literal["auto"] | bool = Field(
        "auto",
        description="Undo the shrinkage of a lasso, ridge, elastic_net or collaborative_lasso score, which "
        "leaves confounding. `auto` does so unless `penalty` is a number or `balance`.",
    )
    l1_ratio: float = Field(0.5, gt=0, lt=1, description="elastic_net: the lasso's share, glmnet's alpha.")
    components: int = Field(30, ge=1, le=500, description="principal_components: how many enter the model.")
    max_basis: int = Field(
        1000, ge=10, le=8000, description="Highly adaptive lassos: the most basis functions that are tried."
    )
    learners: OneOrMore[MemberLearner] = Field(
        ["logistic", "lasso", "gradient_boosting"],
        min_length=1,
        max_length=20,
        description="super_learner: the learners that it combines.",
    )
    learner_k: OneOrMore[NonNegativeInt] = Field(
        [25, 100], max_length=20, description="super_learner: smaller values of `k` that each learner tries."
    )
    outcome_screen: bool = Field(
        True,
        description="ctmle starts from, and collaborative_lasso keeps to, the covariates that predict the "
        "outcome. If false, ctmle starts from none and follows `ranking`, and the lasso takes them all.",
    )
    score_bound: Literal["auto"] | Annotated[float, Field(gt=0, lt=0.5)] = Field(
        "auto",
        description="Doubly robust estimators: the probability of an arm counts as at least this. "
        "`auto` is 5 / (sqrt(n) ln n), and at most 0.1.",
    )
    cross_fit: bool = Field(
        False, description="Doubly robust estimators: cross-fit even if no learner is flexible."
    )
    penalty_folds: int = Field(10, ge=3, le=50, description="The folds that choose a penalty.")
    folds: int = Field(
        5, ge=2, le=50, description="The folds of out-of-fold prediction, cross-fitting and ctmle."
    )
    seed: NonNegativeInt = Field(1, description="Seeds every random choice: folds, resamples and ties.")


class AdjustmentSettings(Settings):
    """The settings that turn the score into an estimate: step 7."""

    adjustment: Annotated[str, NameIn(METHODS)] = Field("weighting", description="How the score is used.")
    estimand: Literal["ate", "att", "overlap"] = Field(
        "ate",
        description="Whose effect: everyone's, the target arm's, or that of the overlap population. "
        "Matching always gives att, and regression overlap.",
    )
    stabilize: bool = Field(True, description="Multiply ATE weights by each arm's share of the patients.")
    truncate_percentile: OrNone[Annotated[float, Field(gt=50, le=100)]] = Field(
        None, description="Cap the weights at this percentile of both arms together, such as 99."
    )
    caliper: OrNone[PositiveFloat] = Field(
        0.2, description="Matching: the widest gap in a match, in standard deviations of the score's logit."
    )
    match_ratio: int = Field(
        1, ge=1, le=100, description="Matching: up to this many comparator patients for each target patient."
    )
    match_order: Literal["closest", "largest"] = Field(
        "closest", description="Matching: the closest pair first, or the largest score first as in MatchIt."
    )
    strata: OrNone[Annotated[int, Field(ge=2, le=10_000)]] = Field(
        None, description="How many strata of the score. By default 10, or 50 for fine_strata."
    )
    exact: OneOrMore[str] = Field(
        [],
        description="Matching and strata: columns, such as sex or site, "
        "in which compared patients must agree.",
    )
    stratify_by: OneOrMore[str] = Field(
        [],
        description="Columns, such as site, whose levels each have their own baseline hazard in the Cox "
        "model. With matching, `matched_set` stands for the sets.",
    )
    censoring_weights: Literal["auto"] | bool = Field(
        "auto",
        description="Weight by the inverse probability of not being lost to follow-up. `auto` does not, but "
        "adds the analysis `censoring_weighted`, which does, wherever follow-up is as treated.",
    )
    score_terms: Literal["spline", "linear"] = Field(
        "spline", description="Regression: how the score enters the outcome model."
    )
    trim: OrNone[Literal["symmetric", "asymmetric", "equipoise"]] = Field(
        None, description="Remove patients with extreme scores before adjusting."
    )
    trim_at: OrNone[Annotated[float, Field(ge=0, lt=0.5)]] = Field(
        None,
        description="Where to trim each tail: a score (symmetric, by default 0.1), a quantile "
        "(asymmetric, 0.05) or a preference score (equipoise, 0.3).",
    )
    horizons: OneOrMore[Annotated[float, Field(ge=0)]] = Field(
        [], max_length=50, description="Days at which time-to-event outcomes get a risk difference and ratio."
    )
    variance: Literal["robust", "estimated_score"] = Field(
        "robust",
        description="Weighting: `robust` takes the weights as known, as R's sandwich does. `estimated_score` "
        "allows for the fitting of a logistic score, which usually narrows the interval.",
    )
    bootstrap: OrNone[Annotated[int, Field(ge=100, le=100_000)]] = Field(
        None, description="Take intervals from this many bootstrap resamples, such as 500."
    )

    @field_validator("horizons")
    @classmethod
    def _in_order(cls, days: list[float]) -> list[float]:
        return sorted(set(days))

    @model_validator(mode="after")
    def _refuse_what_the_method_ignores(self) -> Self:
        for name in METHOD_SETTINGS:
            is_off = name == "censoring_weights" and self.censoring_weights is False
            if self.is_changed(name) and not is_off and name not in METHODS[self.adjustment].reads:
                raise ValueError(
                    f"`{name}: {getattr(self, name)}` has no meaning with `adjustment: {self.adjustment}`. "
                    f"Remove it, or set `adjustment` to {' or '.join(_readers(name, METHODS))}."
                )
        if MATCHED_SET in self.stratify_by and "match_ratio" not in METHODS[self.adjustment].reads:
            raise ValueError(f"`stratify_by: {MATCHED_SET}` needs `adjustment: matching`.")
        if self.trim_at is not None and self.trim is None:
            raise ValueError(f"`trim_at: {self.trim_at}` needs `trim`: symmetric, asymmetric or equipoise.")
        return self

    @property
    def grouping_columns(self) -> list[str]:
        """The columns of the cohort that `exact` and `stratify_by` name."""
        return [*self.exact, *(name for name in self.stratify_by if name != MATCHED_SET)]

    @model_validator(mode="after")
    def _settle_the_estimand(self) -> Self:
        possible = METHODS[self.adjustment].estimands
        if "estimand" not in self.model_fields_set:
            # It still counts as unset, so that no sensitivity analysis inherits it.
            self.__dict__["estimand"] = possible[0]
        elif self.estimand not in possible:
            raise ValueError(
                f"`adjustment: {self.adjustment}` estimates {' or '.join(possible)}, not "
                f"`estimand: {self.estimand}`. Remove `estimand`, or use `adjustment: weighting`."
            )
        return self


class Analysis(AdjustmentSettings, PropensitySettings, SelectionSettings):
    """The primary analysis, or a sensitivity analysis with its changes applied."""

    balance_on: Literal["propensity", "risk", "both"] = Field(
        "propensity",
        description="The score to adjust by: the propensity score, that of `risk_score`, or both.",
    )

    shared_score: bool = Field(
        True,
        description="Select and fit a score that reads no outcome once for each comparison, before patients "
        "with a prior outcome leave. If false, each outcome has its own, from the patients at risk of it.",
    )

    @model_validator(mode="after")
    def _refuse_what_a_risk_score_cannot_do(self) -> Self:
        score = self.balance_on
        if score != "propensity" and (self.trim or score not in METHODS[self.adjustment].balances_on):
            possible = (name for name, method in METHODS.items() if score in method.balances_on)
            raise ValueError(
                f"`balance_on: {score}` needs `trim: none`, and `adjustment` {' or '.join(possible)}."
            )
        return self

    @model_validator(mode="after")
    def _refuse_what_no_model_reads(self) -> Self:
        read = _settings_read(vars(self))
        for name in filter(self.is_changed, (*MODEL_SETTINGS, *PENALTY_SETTINGS)):
            if name not in read:
                readers = _readers(name, METHODS) + _readers(name, LEARNERS)
                if name in PENALTY_SETTINGS:
                    readers = [f"`propensity: {learner}`" for learner in readers]
                raise ValueError(f"`{name}` has no meaning without {' or '.join(readers)}. Remove it.")
        return self

    @model_validator(mode="after")
    def _refuse_what_the_method_cannot_do(self) -> Self:
        if problem := METHODS[self.adjustment].problem_with(self):
            raise ValueError(problem)
        return self

    @model_validator(mode="after")
    def _refuse_a_variance_that_does_not_apply(self) -> Self:
        if self.variance == "estimated_score" and (obstacle := _obstacle_to_variance(vars(self))):
            raise ValueError(f"`variance: estimated_score` {obstacle}")
        return self

    def with_changes(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The settings of a sensitivity analysis: the changes, and those of these settings that still apply.

        The changes are as the user typed them, and are validated later.
        """
        inherited = {name: getattr(self, name) for name in self.model_fields_set}
        if method := _registered(changes.get("adjustment", self.adjustment), METHODS):
            inherited |= method.requires if "adjustment" in changes else {}
            if self.estimand not in method.estimands:
                inherited.pop("estimand", None)
            if "match_ratio" not in method.reads and MATCHED_SET in self.stratify_by:
                inherited["stratify_by"] = [name for name in self.stratify_by if name != MATCHED_SET]
        if changes.get("trim", self.trim) != self.trim:
            inherited.pop("trim_at", None)
        changed = vars(self) | inherited | dict(changes)
        unread = {*METHOD_SETTINGS, *MODEL_SETTINGS, *PENALTY_SETTINGS} - _settings_read(changed)
        if _obstacle_to_variance(changed):
            unread.add("variance")
        return {name: value for name, value in inherited.items() if name not in unread} | dict(changes)


def _settings_read(settings: Mapping[str, Any]) -> set[str]:
    """The settings that the chosen method and the chosen learners read between them."""
    method = _registered(settings["adjustment"], METHODS)
    read = {*(method.reads if method else ()), *_read_by_learner(settings["propensity"])}
    if "outcome_model" in read:
        read |= _read_by_learner(settings["outcome_model"]).difference(PENALTY_SETTINGS)
    if "learners" in read:
        members = as_list(settings["learners"])
        for member in members if isinstance(members, list) else [members]:
            read |= _read_by_learner(member).difference(PENALTY_SETTINGS)
    return read


def _read_by_learner(choice: Any) -> frozenset[str]:
    learner = None if as_choice(learner_name(choice)) == LOGISTIC else _registered(choice, LEARNERS)
    return frozenset(learner.reads if learner else ())


def _registered(choice: Any, registry: Registry[Any]) -> Any:
    """The method or learner that a value names, however it is spelt, or None if it names none."""
    return registry.get(as_choice(choice)) if isinstance(choice, str) else None


def _readers(setting: str, registry: Registry[Any]) -> list[str]:
    return [name for name, entry in registry.items() if setting in entry.reads]


def _obstacle_to_variance(settings: Mapping[str, Any]) -> str | None:
    """Why the variance cannot allow for the estimation of the score, and what to do about it."""
    instead = "Remove `variance`, and set `bootstrap` for an interval that allows for the score."
    if as_choice(learner := learner_name(settings["propensity"])) != LOGISTIC:
        return f"needs `propensity: logistic`, not {learner}. {instead}"
    if none_if_spelt(settings["trim"]) is not None:
        return f"cannot allow for `trim: {settings['trim']}`, where the score picks patients. {instead}"
    if none_if_spelt(settings["bootstrap"]) is not None:
        return "and `bootstrap` each replace the intervals. Remove one of them."
    return None
