"""Everything that plugs into the core, by name.

An entry names the module that declares it, and that module is imported when the entry is first used. So a run
loads only what its study asks for, and the core imports none of it. docs/architecture.md has examples.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, TypeVar

Item = TypeVar("Item")


class Registry(Mapping[str, Item]):
    """The plug-ins of one kind. Each is given as itself, or as the text `package.module:attribute`."""

    def __init__(self, kind: str, entries: Mapping[str, Item | str]) -> None:
        self.kind = kind
        self._entries = dict(entries)

    def register(self, name: str, item: Item | str) -> None:
        if name in self._entries:
            raise ValueError(f"There is a {self.kind} named {name!r} already. Choose another name.")
        self._entries[name] = item

    def unregister(self, name: str) -> None:
        del self._entries[name]

    def __getitem__(self, name: str) -> Item:
        entry = self._entries[name]
        return resolve_name(entry) if isinstance(entry, str) else entry

    def __contains__(self, name: object) -> bool:
        """Unlike that of `Mapping`, this imports nothing."""
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


def on_first_use(path: str) -> Callable[..., Any]:
    """The function `package.module:function`, whose module is imported when it is first called."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        return resolve_name(path)(*arguments, **keywords)

    return call


@dataclass(frozen=True)
class Topic:
    """One subject of a result, such as balance or subgroups. Its two modules may be the same one."""

    tables: str | None = None  # the module whose `TABLES` declares its result tables
    section: str | None = None  # the module whose `SECTION` shows them in the report
    wanted: Callable[[Any], object] = lambda run: True  # whether a `Run` makes its tables


def _topic(folder: str, wanted: Callable[[Any], object] = lambda run: True) -> Topic:
    return Topic(f"hdps_duck.topics.{folder}.tables", f"hdps_duck.topics.{folder}.section", wanted)


# The values of `adjustment`.
METHODS: Registry[Any] = Registry(
    "method",
    {
        "weighting": "hdps_duck.methods.weighting:WEIGHTING",
        "matching": "hdps_duck.methods.matching:MATCHING",
        "strata": "hdps_duck.methods.strata:STRATA",
        "fine_strata": "hdps_duck.methods.strata:FINE_STRATA",
        "regression": "hdps_duck.methods.regression:REGRESSION",
        "multivariable": "hdps_duck.methods.multivariable:MULTIVARIABLE",
        "aipw": "hdps_duck.methods.doubly_robust.estimators:AIPW",
        "tmle": "hdps_duck.methods.doubly_robust.estimators:TMLE",
        "dml": "hdps_duck.methods.doubly_robust.estimators:DML",
        "ctmle": "hdps_duck.methods.doubly_robust.ctmle:CTMLE",
        "causal_forest": "hdps_duck.methods.doubly_robust.heterogeneity:CAUSAL_FOREST",
        "x_learner": "hdps_duck.methods.doubly_robust.heterogeneity:X_LEARNER",
    },
)

# The values of `propensity`, `outcome_model` and `learners`.
LEARNERS: Registry[Any] = Registry(
    "learner",
    {
        "logistic": "hdps_duck.methods.learners.regression:Regression",
        "lasso": "hdps_duck.methods.learners.elastic_net:Lasso",
        "post_lasso": "hdps_duck.methods.learners.elastic_net:PostLasso",
        "ridge": "hdps_duck.methods.learners.elastic_net:Ridge",
        "elastic_net": "hdps_duck.methods.learners.elastic_net:ElasticNet",
        "principal_components": "hdps_duck.methods.learners.regression:PrincipalComponents",
        "highly_adaptive_lasso": "hdps_duck.methods.learners.highly_adaptive:HighlyAdaptiveLasso",
        "gradient_boosting": "hdps_duck.methods.learners.trees:GradientBoosting",
        "random_forest": "hdps_duck.methods.learners.trees:RandomForest",
        "outcome_adaptive_lasso": "hdps_duck.methods.learners.outcome_aware:OutcomeAdaptiveLasso",
        "outcome_highly_adaptive_lasso": "hdps_duck.methods.learners.highly_adaptive:OutcomeHighlyAdaptive",
        "group_lasso": "hdps_duck.methods.learners.outcome_aware:GroupLasso",
        "collaborative_lasso": "hdps_duck.methods.learners.outcome_aware:CollaborativeLasso",
        "linear": "hdps_duck.methods.learners.regression:Linear",
        "super_learner": "hdps_duck.methods.learners.super_learner:SuperLearner",
    },
)

# The values of `ranking`.
RANKINGS: Registry[Any] = Registry(
    "ranking",
    {
        "bross": "hdps_duck.covariates.selection:BROSS",
        "exposure": "hdps_duck.covariates.selection:EXPOSURE",
        "outcome": "hdps_duck.covariates.selection:OUTCOME",
        "outcome_lasso": "hdps_duck.methods.learners.outcome_lasso:OUTCOME_LASSO",
        "bross_lasso": "hdps_duck.methods.learners.outcome_lasso:BROSS_LASSO",
        "random_forest": "hdps_duck.methods.learners.trees:FOREST_RANKING",
    },
)

# The databases in which the models run, by how a study's `database` begins. A path means DuckDB.
ENGINES: Registry[Any] = Registry(
    "engine",
    {
        "duckdb": "hdps_duck.warehouse.engines.duckdb:DuckDB",
        "postgresql://": "hdps_duck.warehouse.engines.postgres:Postgres",
        "postgres://": "hdps_duck.warehouse.engines.postgres:Postgres",
        "spark": "hdps_duck.warehouse.engines.spark:Spark",
        "spark://": "hdps_duck.warehouse.engines.spark:Spark",
        "sc://": "hdps_duck.warehouse.engines.spark:Spark",
    },
)

# The kinds of file that `from` may name.
FORMATS: Registry[Any] = Registry(
    "format",
    {
        "csv": "hdps_duck.sources.formats.delimited:read_delimited",
        "parquet": "hdps_duck.sources.formats.parquet:read_parquet",
        "xlsx": "hdps_duck.sources.formats.excel:read_workbooks",
        "sas7bdat": "hdps_duck.sources.formats.sas_stata_spss:read_sas",
        "xpt": "hdps_duck.sources.formats.sas_stata_spss:read_sas_transport",
        "dta": "hdps_duck.sources.formats.sas_stata_spss:read_stata",
        "sav": "hdps_duck.sources.formats.sas_stata_spss:read_spss",
    },
)

# In the order of the report's sections.
TOPICS: Registry[Topic] = Registry(
    "topic",
    {
        "estimates": _topic("estimates"),
        "profiles": Topic("hdps_duck.topics.profiles.tables"),
        "checks": _topic("checks"),
        "patients": _topic("patients"),
        "definitions": _topic("definitions", lambda run: run.study.omop and run.study.omop.cohorts),
        "rates": _topic("rates"),
        "censoring": _topic("censoring"),
        "curves": _topic("curves", lambda run: run.report),
        "overlap": _topic("overlap", lambda run: run.report),
        "balance": _topic("balance"),
        "overall_balance": Topic("hdps_duck.topics.balance.overall", wanted=lambda run: run.report),
        "weights": _topic("weights", lambda run: run.report),
        "covariates": _topic("covariates"),
        "tuning": _topic("tuning"),
        "risk_scores": _topic("risk_scores", lambda run: run.study.risk_score),
        "heterogeneity": _topic("heterogeneity"),
        "sensitivity": Topic(section="hdps_duck.topics.sensitivity.section"),
        "subgroups": _topic("subgroups", lambda run: run.study.cohort.subgroups),
        "controls": _topic("controls", lambda run: run.study.negative_controls),
        "hidden_bias": _topic("hidden_bias"),
        "bias_scenarios": Topic(
            "hdps_duck.topics.hidden_bias.scenarios", wanted=lambda run: run.study.bias_analysis
        ),
        "imputation": _topic("imputation", lambda run: run.study.imputation),
        "plasmode": _topic("plasmode", lambda run: run.command == "plasmode"),
        "methods": Topic(section="hdps_duck.topics.methods.section"),
        "supplement": _topic("supplement", lambda run: run.report),
    },
)


# The step that fits a disease risk score before the analyses, for a study that has one.
fit_risk_scores = on_first_use("hdps_duck.topics.risk_scores.tables:fit_risk_scores")
