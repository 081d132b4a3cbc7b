"""A study as plain SQL scripts, for a warehouse in which no Python runs."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from hdps_duck.folders import SharedFolder, file_digest, list_files
from hdps_duck.sources.inputs import Input
from hdps_duck.sources.paths import file_format, find_files
from hdps_duck.study.run_settings import engine_of
from hdps_duck.study.source import VOUCHING, FileSettings
from hdps_duck.study.study import Study
from hdps_duck.templates import Rendered, call, checks_after, files, render
from hdps_duck.warehouse import dialects as translate
from hdps_duck.warehouse.dialects import Dialect, dialect_named, parse, removal, without_heading, write
from hdps_duck.warehouse.exported_vars import exported_variables
from hdps_duck.warehouse.own_models import (
    model_keys,
    original_columns,
    own_models,
    refuse_cycle,
    refuse_missing_columns,
)
from hdps_duck.warehouse.seal import digests

CLEANUP, GUIDE = "cleanup/drop_tables.sql", "README.md"


class ScriptsFolder(SharedFolder):
    """Ours are the scripts and the guide whose digests the manifest lists."""

    manifest, state = ".hdps-duck-scripts.json", ".compiling"
    not_ours = "is not as an earlier `compile` wrote it"

    def numbered(self) -> list[str]:
        """Each would run with the new scripts, so none may stay."""
        return [path.name for path in self.path.glob("[0-9][0-9][0-9]_hdps_*.sql")]

    def own_files(self) -> set[str]:
        listed = self.read_manifest()
        digests = set(map(str, listed)) if isinstance(listed, list) else set()
        names = (*self.numbered(), CLEANUP, GUIDE)
        return {self.manifest, *(name for name in names if self.digest(name) in digests)}

    def seal(self, draft: Path) -> None:
        digests = sorted(file_digest(draft / name) for name in list_files(draft))
        (draft / self.manifest).write_text(json.dumps(digests), encoding="utf-8")


def compile_study(study: Study, dialect: str, out: Path) -> list[Path]:
    """Write the numbered scripts, and return them in order. Nothing is written unless all translate."""
    plan = Scripts(study, dialect_named(dialect))
    scripts = {}
    for number, script in enumerate(plan.scripts.values(), 1):
        title = f"-- Step {number} of {len(plan.scripts)}, for {plan.dialect.title}: {script.name}"
        heading = f"{title}\n{script.heading}"
        scripts[f"{number:03}_{script.name}.sql"] = "\n\n".join([heading.strip(), *script.statements]) + "\n"
    cleanup = "\n".join(["-- Drop the tables and views that the numbered scripts make.", *plan.cleanup(), ""])
    guide = jinja2.Template(
        Path(__file__).with_name("README.md.j2").read_text(encoding="utf-8"), trim_blocks=True
    )
    texts = scripts | {CLEANUP: cleanup, GUIDE: guide.render(plan=plan, cleanup=CLEANUP)}
    folder = ScriptsFolder(out)
    with folder.replacing(folder.numbered()) as draft:
        (draft / CLEANUP).parent.mkdir()
        for name, text in texts.items():
            (draft / name).write_bytes(text.encode())
    return [out / name for name in scripts]


@dataclass(frozen=True)
class Script:
    """The statements that make one table or view, under the heading of its model."""

    name: str
    heading: str
    statements: list[str]
    is_view: bool


class Scripts:
    """`scripts` are in the order in which they run. `tables` names the source table behind each key."""

    def __init__(self, study: Study, dialect: Dialect) -> None:
        self.study, self.dialect = study, dialect
        self.scripts: dict[str, Script] = {}
        self.tables: dict[str, str] = {}
        self._files: dict[str, dict[str, Any]] = {}
        self._stopping: list[str] = []
        self._own = own_models(study)
        self._models = files("models") | self._own
        self._variables = exported_variables(study, self._place) | {
            "is_compiled": True,
            "replaced_models": list(self._own),
        }
        for name, read in self._files.items():
            self._add(name, self._render(_template("file"), **read).sql, view=True)
        for model in ("hdps_cohort", "hdps_histogram", *self._models):
            if self._render(self._models[model]).config.get("enabled", True):
                self._add_model(model)
        checks = [self.relation(name) for name in self._stopping]
        given = exported_variables(study) | {"replaced": digests(self._own), "checks": checks}
        self._add("hdps_seal", self._render(_template("seal"), **given).sql)

    def relation(self, name: str) -> str:
        schema = self.study.warehouse.work_schema
        return f"{call('hdps_relation', self.dialect.macros, schema)}.{name}" if schema else name

    def cleanup(self) -> list[str]:
        """The statements that drop what the scripts make."""
        return [
            write(name, removal(self.relation(name), self.dialect, view=script.is_view), self.dialect)
            for name, script in reversed(self.scripts.items())
        ]

    def _add_model(self, model: str) -> None:
        if model in self.scripts:
            return
        rendered = self._render(self._models[model])
        if model in self._own:
            refuse_cycle(model, lambda name: self._render(self._models[name]).refs)
        for read in rendered.refs:
            self._add_model(read)
        if model not in self.scripts:
            self._add(model, rendered.sql, view=rendered.config.get("materialized") == "view")
            for check in checks_after(model):
                self._add_check(check.stem, self._render(check))
            for key in model_keys(model) if model in self._own else ():
                name = f"hdps_check_own_{model.removeprefix('hdps_')}"
                self._add_check(name, self._render(_template("key"), model=model, columns=key))

    def _add_check(self, name: str, rendered: Rendered) -> None:
        if not rendered.config.get("enabled", True):
            return
        for read in rendered.refs:
            self._add_model(read)
        self._add(name, rendered.sql)
        is_warning = rendered.config.get("severity") == "warn"
        stop = self._render(_template("stop"), relation=self.relation(name), is_warning=is_warning).sql
        query = parse(name, without_heading(stop), self.dialect, is_native=True)
        self.scripts[name].statements.append(write(name, query, self.dialect))
        self._stopping += [] if is_warning else [name]

    def _add(self, name: str, sql: str, *, view: bool = False) -> None:
        dialect, relation, body = self.dialect, self.relation(name), without_heading(sql)
        is_native = dialect.macros == "duckdb" or (
            name in self._own and engine_of(self.study.database) == dialect.macros
        )
        query = parse(name, body, dialect, is_native=is_native)
        if name in self._own and not query.is_star:
            refuse_missing_columns(name, query.named_selects, original_columns(name, self._variables))
        before = call("hdps_before_model", dialect.macros, is_compiled=True)
        after = "" if view else call("hdps_after_table", dialect.macros, relation)
        creation = write(name, translate.creation(relation, query, dialect, view=view), dialect)
        statements = [*([f"{before};"] if before else []), creation, *([f"{after};"] if after else [])]
        heading = "\n".join(re.findall(r"--.*", sql.removesuffix(body)))
        self.scripts[name] = Script(name, heading, statements, view)

    def _render(self, path: Path, **variables: Any) -> Rendered:
        return render(path, self._variables | variables, self.dialect.macros, self.relation)

    def _place(self, item: Input, table: str) -> str:
        """DuckDB reads plain Parquet and CSV files where they lie. Anything else must be a table."""
        given = item.source.from_
        is_local = self.dialect.macros == "duckdb" and isinstance(given, str)
        files = [file.absolute() for file in find_files(given, self.study.folder)] if is_local else []
        formats = {file_format(file) for file in files}
        if formats not in ({"csv"}, {"parquet"}) or item.source.model_fields_set & (
            FileSettings.model_fields.keys() - VOUCHING
        ):
            self.tables[item.key] = table
            return table
        name = next(
            (name for name, read in self._files.items() if read["files"] == files),
            f"hdps_input_{len(self._files)}",
        )
        read = self._files.setdefault(
            name, {"files": files, "format": formats.pop(), "typed": [], "has_untyped": False}
        )
        read["typed"] += [
            column for column, kind in item.columns.items() if kind != "auto" and column not in read["typed"]
        ]
        read["has_untyped"] |= "auto" in item.columns.values()
        return ".".join(filter(None, (self.study.warehouse.work_schema, name)))


def _template(name: str) -> Path:
    return files("engines/scripts")[name]
