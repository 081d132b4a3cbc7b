"""A study's plan as plain SQL scripts, for a warehouse in which no Python runs."""

import json
import re
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from hdps_duck import templates
from hdps_duck.folders import SharedFolder, file_digest, list_files
from hdps_duck.sources.inputs import Input
from hdps_duck.sources.notations import MISSING
from hdps_duck.sources.paths import file_format, find_files
from hdps_duck.study.run_settings import engine_of
from hdps_duck.study.source import VOUCHING, FileSettings
from hdps_duck.study.study import Study
from hdps_duck.warehouse import dialects
from hdps_duck.warehouse.copies import handed_over
from hdps_duck.warehouse.dialects import Dialect
from hdps_duck.warehouse.exported_vars import exported_variables
from hdps_duck.warehouse.own_models import (
    file_digests,
    model_keys,
    original_columns,
    own_models,
    refuse_missing_columns,
)
from hdps_duck.warehouse.plan import AllChecked, Check, Model, Plan, Step
from hdps_duck.warehouse.samples import about_design

CLEANUP, GUIDE = "cleanup/drop_tables.sql", "README.md"


def compile_study(study: Study, dialect: str, out: Path) -> list[Path]:
    """Write the numbered scripts, and return them in order. Nothing is written unless all translate."""
    scripts = _Scripts(study, dialects.dialect_named(dialect))
    numbered = scripts.numbered()
    texts = numbered | {CLEANUP: scripts.cleanup(), GUIDE: scripts.guide()}
    folder = _ScriptsFolder(out)
    with folder.replacing(folder.numbered()) as draft:
        (draft / CLEANUP).parent.mkdir()
        for name, text in texts.items():
            (draft / name).write_bytes(text.encode())
    return [out / name for name in numbered]


@dataclass(frozen=True)
class _Script:
    """The statements that make one table or view, under the comment with which its model opens."""

    heading: str
    statements: list[str]
    is_view: bool


@dataclass
class _FileView:
    """Files that a script reads where they lie. `typed` has the columns whose type the study fixes."""

    files: list[Path]
    format: str | None
    typed: list[str] = field(default_factory=list)
    has_untyped: bool = False
    missing: tuple[str, ...] = ()  # what a run reads as missing, if the files hold predefined covariates


class _Scripts:
    """The scripts of a study.

    `by_name` has them in the order in which they run, and `tables` names the source tables behind each key.
    """

    def __init__(self, study: Study, dialect: Dialect) -> None:
        self.study, self.dialect = study, dialect
        self.by_name: dict[str, _Script] = {}
        self.tables: dict[str, list[str]] = {}
        self.exported: dict[
            str, bool
        ] = {}  # the tables that `finish` reads, and whether each is patient-level
        self._file_views: dict[str, _FileView] = {}
        self._stopping_checks: list[str] = []
        self.suffixes: dict[str, str] = {}  # how the tables of each changed design end
        own, plans = own_models(study), list[Plan]()
        designs = {"": study} | study.designs()
        for name, design in designs.items():
            with about_design(name) if name else nullcontext():
                variables = exported_variables(design, self._place) | {"is_compiled": True}
            plans.append(Plan(variables, dialect.macros, self._relation, own, earlier=plans))
        self._plan = plans[0]
        for name, view in self._file_views.items():
            self._add(name, self._statement("file", **vars(view)), view=True)
        for (name, design), plan in zip(designs.items(), plans, strict=True):
            self._plan = plan
            self.suffixes |= {name: self._plan.suffix} if name else {}
            for step in self._plan.all_steps():
                self._add_step(step)
            self._add_seal(design)

    def numbered(self) -> dict[str, str]:
        """The text of each script, by the name of its file."""
        texts, digits = {}, max(3, len(str(len(self.by_name))))
        for number, (name, script) in enumerate(self.by_name.items(), 1):
            title = f"-- Step {number} of {len(self.by_name)}, for {self.dialect.title}: {name}"
            heading = f"{title}\n{script.heading}".strip()
            texts[f"{number:0{digits}}_{name}.sql"] = "\n\n".join([heading, *script.statements]) + "\n"
        return texts

    def cleanup(self) -> str:
        lines = ["-- Drop the tables and views that the numbered scripts make."]
        for name, script in reversed(self.by_name.items()):
            removal = dialects.removal(self._relation(name), self.dialect, view=script.is_view)
            lines.append(dialects.write(name, removal, self.dialect))
        return "\n".join(lines) + "\n"

    def guide(self) -> str:
        text = Path(__file__).with_name("scripts_guide.md.j2").read_text(encoding="utf-8")
        return jinja2.Template(text, trim_blocks=True).render(scripts=self, cleanup=CLEANUP)

    def _add_step(self, step: Step) -> None:
        match step:
            case Model():
                self._add(step.table, step.rendered.sql, view=step.rendered.is_view, model=step.name)
            case Check():
                self._add_check(step.table, step.rendered.sql, is_warning=step.is_warning)
            case AllChecked(model) if model in self._plan.own:
                for key in model_keys(model):
                    sql = self._statement(
                        "key_check", model=model, relation=self._plan.relation(model), columns=key
                    )
                    name = f"hdps_check_own_{model.removeprefix('hdps_')}{self._plan.suffix}"
                    self._add_check(name, sql, is_warning=False)

    def _add_check(self, name: str, sql: str, *, is_warning: bool) -> None:
        """A check's script makes a table of its findings, and then shows them."""
        self._add(name, sql)
        findings = self._statement("findings", relation=self._relation(name), is_warning=is_warning)
        query = dialects.parse(name, findings, self.dialect, is_native=True)
        self.by_name[name].statements.append(dialects.write(name, query, self.dialect))
        if not is_warning:
            self._stopping_checks.append(self._relation(name))

    def _add_seal(self, design: Study) -> None:
        """A design's last script, whose table tells `finish` that the build is whole and of this study."""
        plan, variables = self._plan, exported_variables(design) | {"is_compiled": True}
        models = handed_over(plan)
        for model, columns in models.items():
            self.exported[plan.table(model)] = "entry_key" in columns
        self.exported[f"hdps_seal{plan.suffix}"] = False
        relations = {model: plan.relation(model) for model in models}
        sealed = file_digests(plan.own), "scripts", relations, plan.tables
        rows = templates.call("hdps_seal_rows", self.dialect.macros, *sealed, **variables)
        last = plan.relation("hdps_wide")
        self._add(
            f"hdps_seal{plan.suffix}",
            self._statement("seal", rows=rows, checks=self._stopping_checks, last_model=last),
        )

    def _add(self, name: str, sql: str, *, view: bool = False, model: str = "") -> None:
        dialect, relation, body = self.dialect, self._relation(name), dialects.without_heading(sql)
        query = dialects.parse(name, body, dialect, is_native=self._is_native(model))
        if model in self._plan.own and not query.is_star:
            refuse_missing_columns(model, query.named_selects, original_columns(model, self._plan))
        before = templates.call("hdps_before_model", dialect.macros, is_compiled=True)
        after = "" if view else templates.call("hdps_after_table", dialect.macros, relation)
        creation = dialects.write(name, dialects.creation(relation, query, dialect, view=view), dialect)
        statements = [*([f"{before};"] if before else []), creation, *([f"{after};"] if after else [])]
        heading = "\n".join(re.findall(r"--.*", sql.removesuffix(body)))
        self.by_name[name] = _Script(heading, statements, view)

    def _is_native(self, name: str) -> bool:
        """Whether a model was written for this dialect: ours for DuckDB, the user's for their `database`."""
        is_for_database = name in self._plan.own and engine_of(self.study.database) in self.dialect.engines
        return self.dialect.macros == "duckdb" or is_for_database

    def _relation(self, name: str) -> str:
        schema = self.study.warehouse.work_schema
        return f"{templates.call('hdps_relation', self.dialect.macros, schema)}.{name}" if schema else name

    def _statement(self, name: str, /, **arguments: Any) -> str:
        return templates.statement("engines/scripts", name, self.dialect.macros, **arguments)

    def _place(self, item: Input, table: str) -> str:
        """The `from` of an input: a view of its files if the scripts can read them, and else `table`."""
        if not (files := self._readable_files(item)):
            if table not in self.tables.get(item.key, ()):
                self.tables.setdefault(item.key, []).append(table)
            return table
        known = (name for name, view in self._file_views.items() if view.files == files)
        name = next(known, f"hdps_input_{len(self._file_views)}")
        view = self._file_views.setdefault(name, _FileView(files, file_format(files[0])))
        view.typed += [own for own, kind in item.columns.items() if kind != "auto" and own not in view.typed]
        view.has_untyped |= "auto" in item.columns.values()
        if {"auto", "category"} & set(item.columns.values()):
            view.missing = MISSING
        return ".".join(filter(None, (self.study.warehouse.work_schema, name)))

    def _readable_files(self, item: Input) -> list[Path]:
        """Only DuckDB reads files, and only Parquet or CSV that needs none of the file settings."""
        given = item.source.from_
        has_settings = item.source.model_fields_set & (FileSettings.model_fields.keys() - VOUCHING)
        if self.dialect.macros != "duckdb" or not isinstance(given, str) or has_settings:
            return []
        files = [file.absolute() for file in find_files(given, self.study.folder)]
        return files if set(map(file_format, files)) in ({"csv"}, {"parquet"}) else []


class _ScriptsFolder(SharedFolder):
    """A folder in which only the unedited files of an earlier `compile` are replaced.

    Its manifest lists their digests.
    """

    manifest, state = ".hdps-duck-scripts.json", ".compiling"
    not_ours = "is not as an earlier `compile` wrote it"

    def numbered(self) -> list[str]:
        """The numbered scripts that are there now. None may stay, since it would run among the new ones."""
        return [path.name for path in self.path.glob("[0-9][0-9]*[0-9]_hdps_*.sql")]

    def own_files(self) -> set[str]:
        listed = self.read_manifest()
        digests = set(map(str, listed)) if isinstance(listed, list) else set()
        names = (*self.numbered(), CLEANUP, GUIDE)
        return {self.manifest, *(name for name in names if self.digest(name) in digests)}

    def complete_draft(self, draft: Path) -> None:
        digests = sorted(file_digest(draft / name) for name in list_files(draft))
        (draft / self.manifest).write_text(json.dumps(digests), encoding="utf-8")
