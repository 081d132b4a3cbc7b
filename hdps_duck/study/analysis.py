"""The settings of one analysis."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PlainSerializer,
    PositiveFloat,
    PositiveInt,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

from hdps_duck.study.settings import OneOrMore, OrNone, Settings, none_if_spelt

BaseLearner = Literal[
    "logistic",
    "lasso",
    "post_lasso",
    "ridge",
    "elastic_net",
    "principal_components",
    "highly_adaptive_lasso",
    "gradient_boosting",
    "random_forest",
]
OutcomeAware = Literal[
    "outcome_adaptive_lasso", "outcome_highly_adaptive_lasso", "group_lasso", "collaborative_lasso"
]
FLEXIBLE = {"highly_adaptive_lasso", "outcome_highly_adaptive_lasso", "gradient_boosting", "random_forest"}


_Propensity = Literal[BaseLearner, OutcomeAware, "super_learner"]
_Outcome = Literal[BaseLearner, "linear", "super_learner"]


ANY_ESTIMAND = ("ate", "att", "overlap")
DoublyRobust = Literal["aipw", "tmle", "dml", "ctmle", "causal_forest", "x_learner"]
DOUBLY_ROBUST: tuple[str, ...] = get_args(DoublyRobust)

# The learners and estimators that read a setting. Without one of them, the setting is refused.
READERS = {
    "l1_ratio": ("elastic_net",),
    "components": ("principal_components",),
    "max_basis": ("highly_adaptive_lasso", "outcome_highly_adaptive_lasso"),
    "learners": ("super_learner",),
    "learner_k": ("super_learner",),
    "outcome_screen": ("ctmle", "collaborative_lasso"),
    "outcome_model": DOUBLY_ROBUST,
    "cross_fit": DOUBLY_ROBUST,
    "score_bound": (*DOUBLY_ROBUST, "collaborative_lasso"),
}
PENALISED = ("lasso", "post_lasso", "ridge", "elastic_net")
SHRUNKEN = ("lasso", "ridge", "elastic_net", "collaborative_lasso")


class SelectionSettings(Settings):
    """Steps 2 to 5."""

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
    ranking: Literal["bross", "exposure", "outcome", "outcome_lasso", "bross_lasso", "random_forest"] = Field(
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


def is_flexible(learner: Any) -> bool:
    """Whether a learner must not predict the patients it was fitted to."""
    return not isinstance(learner, str) or learner in {*FLEXIBLE, "super_learner"}


def learner_name(learner: Any) -> str:
    """An estimator passed from Python is named by its type, and never stored."""
    return learner if isinstance(learner, str) else f"<{type(learner).__name__}>"


def _or_estimator(names: Any) -> WrapValidator:
    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        is_estimator = hasattr(value, "fit") and hasattr(value, "get_params") and not isinstance(value, type)
        if is_estimator or (isinstance(value, str) and value.startswith("<") and value.endswith(">")):
            return value
        if value not in (known := get_args(names)):
            nearest = get_close_matches(str(value).lower(), known, n=1)
            remedy = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from {', '.join(known)}."
            raise ValueError(f"{value!r} is not a learner's name or a scikit-learn estimator. {remedy}")
        return handler(value)

    return WrapValidator(validate)


_NAMED = PlainSerializer(learner_name)


class PropensitySettings(Settings):
    """Step 6."""

    propensity: Annotated[_Propensity, _or_estimator(_Propensity), _NAMED] = Field(
        "logistic", description="The propensity model. From Python, also any scikit-learn classifier."
    )
    numeric_terms: Literal["auto", "linear", "spline"] = Field(
        "auto",
        description="How predefined numbers enter the propensity model. `auto` gives a natural cubic spline "
        "to each whose distribution a straight line leaves unbalanced, and `spline` to all of them.",
    )
    outcome_model: Annotated[_Outcome, _or_estimator(_Outcome), _NAMED] = Field(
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
    learners: OneOrMore[Annotated[BaseLearner, _or_estimator(BaseLearner), _NAMED]] = Field(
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


class Method(NamedTuple):
    """What one value of `adjustment` can do."""

    estimands: tuple[str, ...]  # the first is its default
    reads: set[str]  # a setting that only other methods read is refused


METHODS = {
    "weighting": Method(ANY_ESTIMAND, {"bootstrap", "stabilize", "truncate_percentile", "variance"}),
    "matching": Method(("att",), {"bootstrap", "caliper", "match_ratio", "match_order"}),
    "strata": Method(ANY_ESTIMAND, {"bootstrap", "strata"}),
    "fine_strata": Method(ANY_ESTIMAND, {"bootstrap", "strata", "stabilize", "truncate_percentile"}),
    "regression": Method(("overlap",), {"bootstrap", "score_terms"}),
    **dict.fromkeys(DOUBLY_ROBUST, Method(ANY_ESTIMAND, set())),
}


class AdjustmentSettings(Settings):
    """Step 7."""

    adjustment: Literal["weighting", "matching", "strata", "fine_strata", "regression", DoublyRobust] = Field(
        "weighting", description="How the score is used."
    )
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
        for name in sorted(_unread_by(self.adjustment)):
            if self.is_changed(name):
                readers = " or ".join(key for key, method in METHODS.items() if name in method.reads)
                raise ValueError(
                    f"`{name}: {getattr(self, name)}` has no meaning with `adjustment: {self.adjustment}`. "
                    f"Remove it, or set `adjustment` to {readers}."
                )
        if self.trim_at is not None and self.trim is None:
            raise ValueError(f"`trim_at: {self.trim_at}` needs `trim`: symmetric, asymmetric or equipoise.")
        return self

    @model_validator(mode="after")
    def _settle_the_estimand(self) -> Self:
        possible = METHODS[self.adjustment].estimands
        if "estimand" not in self.model_fields_set:
            self.__dict__["estimand"] = possible[0]  # still unset, so no sensitivity analysis inherits it
        elif self.estimand not in possible:
            raise ValueError(
                f"`adjustment: {self.adjustment}` estimates {' or '.join(possible)}, not "
                f"`estimand: {self.estimand}`. Remove `estimand`, or use `adjustment: weighting`."
            )
        return self

    def with_changes(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The settings of a sensitivity analysis: these, less what only a replaced method reads."""
        adjustment, dropped = str(changes.get("adjustment", self.adjustment)).lower(), set()
        if adjustment in METHODS:
            dropped = _unread_by(adjustment)
            if self.estimand not in METHODS[adjustment].estimands:
                dropped.add("estimand")
        if changes.get("trim", self.trim) != self.trim:
            dropped.add("trim_at")
        return {name: getattr(self, name) for name in self.model_fields_set - dropped} | dict(changes)


def _unread_by(adjustment: str) -> set[str]:
    return {name for method in METHODS.values() for name in method.reads} - METHODS[adjustment].reads


class Analysis(AdjustmentSettings, PropensitySettings, SelectionSettings):
    """The primary analysis, or a sensitivity analysis with its changes applied."""

    balance_on: Literal["propensity", "risk", "both"] = Field(
        "propensity",
        description="The score to adjust by: the propensity score, that of `risk_score`, or both.",
    )

    @model_validator(mode="after")
    def _refuse_what_a_risk_score_cannot_do(self) -> Self:
        if self.balance_on == "propensity":
            return self
        possible = ["strata", "matching"] + ["regression"] * (self.balance_on == "risk")
        if self.adjustment not in possible or self.trim:
            raise ValueError(
                f"`balance_on: {self.balance_on}` needs `trim: none`, "
                f"and `adjustment` {' or '.join(possible)}."
            )
        if self.balance_on == "both" and self.match_order != "closest":
            raise ValueError("matching on both scores takes the closest pair first. Remove `match_order`.")
        return self

    @model_validator(mode="after")
    def _refuse_what_no_learner_reads(self) -> Self:
        for name, readers in _unread(vars(self)).items():
            if self.is_changed(name):
                raise ValueError(f"`{name}` has no meaning without {' or '.join(readers)}. Remove it.")
        if self.adjustment == "ctmle" and self.propensity != "logistic":
            raise ValueError(
                "`adjustment: ctmle` builds its own logistic models. Remove `propensity`, "
                "or use `adjustment: tmle` with `propensity: collaborative_lasso`."
            )
        return self

    @model_validator(mode="after")
    def _refuse_a_variance_that_does_not_apply(self) -> Self:
        if self.variance == "estimated_score" and (obstacle := _obstacle_to_variance(vars(self))):
            raise ValueError(f"`variance: estimated_score` {obstacle}")
        return self

    @property
    def is_cross_fitted(self) -> bool:
        """Of a doubly robust estimator."""
        flexible = is_flexible(self.propensity) or is_flexible(self.outcome_model)
        return flexible or self.cross_fit or self.adjustment in ("dml", "causal_forest", "x_learner")

    @property
    def undoes_shrinkage(self) -> bool:
        """Whether a penalised score is refitted for adjustment. Cross-fitting has its own recalibration."""
        if self.propensity not in SHRUNKEN or (self.adjustment in DOUBLY_ROBUST and self.is_cross_fitted):
            return False
        return self.penalty == "deviance" if self.recalibrate == "auto" else self.recalibrate

    def with_changes(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """As for adjustments, what only a replaced learner reads is not inherited."""
        merged = super().with_changes(changes)
        if changes.get("adjustment") == "ctmle" and "propensity" not in changes:
            merged["propensity"] = "logistic"
        if "variance" not in changes and _obstacle_to_variance(vars(self) | merged):
            merged.pop("variance", None)
        unread = _unread(vars(self) | merged).keys() - changes.keys()
        return {name: value for name, value in merged.items() if name not in unread}


def _obstacle_to_variance(settings: Mapping[str, Any]) -> str | None:
    """Why the variance cannot allow for the estimation of the score, and what to do about it."""
    instead = "Remove `variance`, and set `bootstrap` for an interval that allows for the score."
    if (learner := learner_name(settings["propensity"])) != "logistic":
        return f"needs `propensity: logistic`, not {learner}. {instead}"
    if none_if_spelt(settings["trim"]) is not None:
        return f"cannot allow for `trim: {settings['trim']}`, where the score picks patients. {instead}"
    if none_if_spelt(settings["bootstrap"]) is not None:
        return "and `bootstrap` each replace the intervals. Remove one of them."
    return None


def _unread(settings: Mapping[str, Any]) -> dict[str, tuple[str, ...]]:
    """The settings that no chosen method reads, each with the methods that would."""
    adjustment, propensity = str(settings["adjustment"]), learner_name(settings["propensity"])
    chosen = {adjustment, propensity}
    if adjustment in DOUBLY_ROBUST:
        chosen.add(learner_name(settings["outcome_model"]))
    if "super_learner" in chosen:
        library = settings["learners"]
        chosen.update(map(learner_name, library if isinstance(library, list) else [library]))
    unread = {name: readers for name, readers in READERS.items() if chosen.isdisjoint(readers)}
    for setting, learners in (("penalty", PENALISED), ("recalibrate", SHRUNKEN)):
        if propensity not in learners:
            unread[setting] = tuple(f"`propensity: {name}`" for name in learners)
    return unread
