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
METHODS: Registry[Any] = Registry("method", {})

# The values of `propensity`, `outcome_model` and `learners`.
LEARNERS: Registry[Any] = Registry("learner", {})

# The values of `ranking`.
RANKINGS: Registry[Any] = Registry("ranking", {})

# The databases in which the models run.
ENGINES: Registry[Any] = Registry("engine", {})

# The kinds of file that `from` may name.
FORMATS: Registry[Any] = Registry("format", {})

# In the order of the report's sections.
TOPICS: Registry[Topic] = Registry(
    "topic",
    {
        "estimates": _topic("estimates"),
        "checks": _topic("checks"),
        "patients": _topic("patients"),
        "curves": _topic("curves", lambda run: run.report),
        "overlap": _topic("overlap", lambda run: run.report),
        "balance": _topic("balance"),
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
    },
)
