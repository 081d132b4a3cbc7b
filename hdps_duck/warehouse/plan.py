"""The order in which a study's models are built and its data are checked.

`runner.Runner` carries the steps out in an engine, and `compile` writes them as scripts.

A sensitivity analysis that changes the design has a plan of its own. Where one of its models has the same SQL
as in an earlier plan, and reads the same tables, it takes that plan's table and builds nothing.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from hdps_duck import templates
from hdps_duck.errors import InputError
from hdps_duck.templates import Rendered

# What every analysis of a study reads. These come first, each after the models from which it is built.
COHORT_MODELS = ("hdps_cohort", "hdps_outcomes", "hdps_attrition", "hdps_samples", "hdps_atlas_attrition")
COUNT_MODELS = (
    *("hdps_histogram", "hdps_case_histogram", "hdps_outside_histogram", "hdps_omop_unmapped"),
    "hdps_predefined",  # It is wide, so it waits until the counting has let go of its memory.
)
REPORT_MODELS = ("hdps_list_counts",)  # A run without a report does not build these.
MOST_COMPARED = 4  # how many earlier tables of a model are searched for the same rows


@dataclass(frozen=True)
class Model:
    """The step that makes one table or view. In the study's own design, `table` is the model's name."""

    name: str
    table: str
    rendered: Rendered


@dataclass(frozen=True)
class Check:
    """The step that looks for one kind of problem, once the model `after` is built. Each row is a problem."""

    name: str
    table: str  # where a script keeps what it found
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


class BuiltTables(Protocol):
    """What a plan may ask about the tables of the steps that are done."""

    def has_rows(self, table: str) -> bool: ...

    def have_same_rows(self, first: str, second: str) -> bool: ...


class Plan:
    """A study's models and checks, as steps in an order in which they can run.

    `relation` gives what SQL calls a table, and `own` has the file of each model that the user replaces.
    The plan of a changed design has the `earlier` ones, of which the first is that of the study's own design.

    Steps are worked out one at a time, so that they can depend on the data. Given `data`, the plan leaves
    out the checks that cannot find anything, the joins to tables that turned out empty, and all that follows
    from a table that a change left as it was. Scripts are written before there are any data, and go without.
    """

    def __init__(
        self,
        variables: Mapping[str, Any],
        dialect: str,
        relation: Callable[[str], str],
        own: Mapping[str, Path],
        data: BuiltTables | None = None,
        earlier: Sequence["Plan"] = (),
    ) -> None:
        self.use(variables)
        self.own = own
        self.files = templates.files("models") | dict(own)
        self.built: set[str] = set()  # No step makes these again, or any model that only they read.
        self.tables: dict[str, str] = {}  # the table of each model, where it has another name
        self.suffix = f"_{len(earlier) + 1}" if earlier else ""  # of the tables that this plan makes
        self._earlier = list(earlier)
        self._dialect = dialect
        self._relation = relation
        self._data = data
        self._checked: list[Rendered] = []
        self._empty: set[str] = set()

    def use(self, variables: Mapping[str, Any]) -> None:
        """Render under these vars from now on. The macro `hdps_once` keeps what it works out from them."""
        self.variables = variables
        self._worked_out: dict[str, Any] = {}
        self._in_full: dict[Path, Rendered] = {}

    def table(self, model: str) -> str:
        return self.tables.get(model, model)

    def relation(self, model: str) -> str:
        """What SQL calls a model."""
        return self._relation(self.table(model))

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
        return templates.render_query(path, files, given, self._dialect, self.relation)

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
        if self._earlier:
            yield from self._take_or_make(model)
        else:
            yield from self._make(
                model, self.render(self.files[model]) if self._empty.intersection(rendered.refs) else rendered
            )
        self.built.add(model)
        for name, path in templates.files("tests").items():
            # Searching the text spares rendering every check after every model.
            if f"'after': '{model}'" in templates.text_of(path):
                yield from self._check_steps(name, path, model)
        yield AllChecked(model)

    def _make(self, model: str, rendered: Rendered) -> Iterator[Step]:
        table = self.table(model)
        if (count := rendered.meta.get("parts", 1)) > 1:  # too large for one statement
            parts = [f"{table}_part_{number}" for number in range(1, count + 1)]
            for number, part in enumerate(parts, 1):
                yield Model(part, part, self.render(self.files[model], part=number))
            relations = list(map(self._relation, parts))
            rendered = replace(
                rendered,
                sql=templates.statement("engines/common", "union", self._dialect, relations=relations),
            )
        yield Model(model, table, rendered)
        if self._data and rendered.meta.get("is_often_empty") and not self._data.has_rows(table):
            self._empty.add(model)

    def _take_or_make(self, model: str) -> Iterator[Step]:
        """Take an earlier plan's table if the change does not reach this model, and else make a new one."""
        path, first = self.files[model], self._earlier[0]
        yield from self._steps_to_read(self.render(path, empty_models=()).refs)
        whole, having = self._rendered_in_full(path), [plan for plan in self._earlier if model in plan.built]
        same = next((plan for plan in (first, *having) if plan._rendered_in_full(path) == whole), None)
        if same:
            yield from same._steps_to_read([model])
        else:
            self.tables[model] = model + self.suffix
            yield from self._make(model, self.render(path) if self._empty.intersection(whole.refs) else whole)
            same = self._with_same_rows(model, having) if whole.meta.get("is_often_unchanged") else None
        if same:
            self.tables[model] = same.table(model)
            self._empty |= same._empty & {model}

    def _with_same_rows(self, model: str, plans: list["Plan"]) -> "Plan | None":
        """An earlier plan whose table of a model turns out to hold the same rows as ours."""
        by_table = {plan.table(model): plan for plan in plans}
        for table in list(by_table)[:MOST_COMPARED]:
            if self._data and self._data.have_same_rows(table, self.table(model)):
                return by_table[table]
        return None

    def _rendered_in_full(self, path: Path) -> Rendered:
        """A file's SQL with no join left out, by which plans are compared. All it reads has its table."""
        if path not in self._in_full:
            self._in_full[path] = self.render(path, empty_models=())
        return self._in_full[path]

    def _check_steps(self, name: str, path: Path, after: str) -> Iterator[Step]:
        """A costly check may name a small model as `only_if`. If that has no rows, it has nothing to find."""
        if not (rendered := self.render(path)).is_enabled:
            return
        if self._data and (suspects := rendered.meta.get("only_if")):
            yield from self._steps_to_read([suspects])
            if not self._data.has_rows(self.table(suspects)):
                return
        yield from self._steps_to_read(rendered.refs)
        if self._earlier:
            rendered, first = self.render(path), self._earlier[0]
            if after in first.built and first._rendered_in_full(path) == rendered:
                return
            if any(rendered in plan._checked for plan in self._earlier):
                return
            self._checked.append(rendered)
        yield Check(name, name + self.suffix, rendered, after)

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
