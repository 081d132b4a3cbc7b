"""The order in which a study's models are built and its data are checked.

`runner.Runner` carries the steps out in an engine, and `compile` writes them as scripts.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hdps_duck import templates
from hdps_duck.errors import InputError
from hdps_duck.templates import Rendered

# What every analysis of a study reads. These come first, each after the models from which it is built.
COHORT_MODELS = ("hdps_cohort", "hdps_predefined", "hdps_outcomes", "hdps_attrition", "hdps_samples")
COUNT_MODELS = ("hdps_histogram", "hdps_case_histogram", "hdps_outside_histogram", "hdps_omop_unmapped")


@dataclass(frozen=True)
class Model:
    """The step that makes one table or view."""

    name: str
    rendered: Rendered


@dataclass(frozen=True)
class Check:
    """The step that looks for one kind of problem, once the model `after` is built. Each row is a problem."""

    name: str
    rendered: Rendered
    after: str

    @property
    def is_warning(self) -> bool:
        return self.rendered.config.get("severity") == "warn"


@dataclass(frozen=True)
class AllChecked:
    """The point at which every check of a model has run, so that their problems can be told together."""

    model: str


Step = Model | Check | AllChecked


class Plan:
    """A study's models and checks, as steps in an order in which they can run.

    `relation` gives what SQL calls a model, and `own` has the file of each model that the user replaces.

    Steps are worked out one at a time, so that they can depend on the data. Given `has_rows`, the plan leaves
    out the checks that cannot find anything, and the joins to tables that turned out empty. Scripts are
    written before there are any data, and go without it.
    """

    def __init__(
        self,
        variables: Mapping[str, Any],
        dialect: str,
        relation: Callable[[str], str],
        own: Mapping[str, Path],
        has_rows: Callable[[str], bool] | None = None,
    ) -> None:
        self.use(variables)
        self.own = own
        self.files = templates.files("models") | dict(own)
        self.built: set[str] = set()  # No step makes these again, or any model that only they read.
        self._dialect = dialect
        self._relation = relation
        self._has_rows = has_rows
        self._empty: set[str] = set()

    def use(self, variables: Mapping[str, Any]) -> None:
        """Render under these vars from now on. The macro `hdps_once` keeps what it works out from them."""
        self.variables = variables
        self._worked_out: dict[str, Any] = {}

    def steps(self, models: Iterable[str]) -> Iterator[Step]:
        """The steps that are still needed for those of the models that the study uses.

        Each model comes after those that it reads, and each check as early as it can. A step counts as done
        when the next is asked for.
        """
        for model in models:
            if model not in self.built:
                rendered = self.render(self.files[model])
                if rendered.is_enabled or model in self.own:
                    yield from self._model_steps(model, rendered)

    def all_steps(self) -> Iterator[Step]:
        """The steps that are still needed for every model that the study uses."""
        return self.steps((*COHORT_MODELS, *COUNT_MODELS, *self.files))

    def uses(self, model: str) -> bool:
        """Whether the study uses a model, which says so by `enabled` in its config."""
        return model in self.own or self.render(self.files[model]).is_enabled

    def render(self, path: Path, inline: Iterable[str] = (), /, **variables: Any) -> Rendered:
        """Render a file under the study's vars and these. It computes the `inline` models itself."""
        state = {"empty_models": self._empty, "replaced_models": list(self.own)}
        files = {model: self.files[model] for model in inline}
        given = {**self.variables, **state, "worked_out_settings": self._worked_out, **variables}
        return templates.render_query(path, files, given, self._dialect, self._relation)

    def _steps_to_read(self, models: Iterable[str]) -> Iterator[Step]:
        for model in models:
            if model not in self.built:
                yield from self._model_steps(model, self.render(self.files[model]))

    def _model_steps(self, model: str, rendered: Rendered) -> Iterator[Step]:
        if model in self.own:
            self._refuse_circle(model)
        yield from self._steps_to_read(rendered.refs)
        if model in self.built:  # A check of one of the models that it reads has needed it.
            return
        if self._empty.intersection(rendered.refs):
            rendered = self.render(self.files[model])
        yield Model(model, rendered)
        self.built.add(model)
        if self._has_rows and rendered.meta.get("is_often_empty") and not self._has_rows(model):
            self._empty.add(model)
        for name, path in templates.files("tests").items():
            # Searching the text spares rendering every check after every model.
            if f"'after': '{model}'" in templates.text_of(path):
                yield from self._check_steps(Check(name, self.render(path), model))
        yield AllChecked(model)

    def _check_steps(self, check: Check) -> Iterator[Step]:
        """A costly check may name a small model as `only_if`. If that has no rows, it has nothing to find."""
        if not check.rendered.is_enabled:
            return
        if self._has_rows and (suspects := check.rendered.meta.get("only_if")):
            yield from self._steps_to_read([suspects])
            if not self._has_rows(suspects):
                return
        yield from self._steps_to_read(check.rendered.refs)
        yield check

    def _refuse_circle(self, model: str) -> None:
        """A user's replacement may read only the models that come before it."""
        waiting, seen = [model], {model}
        while waiting:
            reader = waiting.pop()
            if model in (read := self.render(self.files[reader]).refs):
                route = "itself" if reader == model else f"{reader}, which is built from it"
                raise InputError(f"models.{model}: it reads {route}. Read only models that come before it.")
            waiting += set(read) - seen
            seen.update(read)
