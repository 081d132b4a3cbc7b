"""A whole simulated database and its study file, in memory or as files."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from jinja2 import Environment, PackageLoader, StrictUndefined
from pyarrow import csv, parquet
from ruamel.yaml import YAML

from hdps_duck.errors import InputError
from hdps_duck.folders import DigestedFolder
from hdps_duck.progress import stage
from hdps_duck.simulation.blocks import DateOrder, draw_blocks
from hdps_duck.simulation.claims import ClaimsForm, CohortForm
from hdps_duck.simulation.omop import OmopForm
from hdps_duck.simulation.people import COVARIATES
from hdps_duck.simulation.scenario import Scenario, validated
from hdps_duck.simulation.truth import true_effects
from hdps_duck.study.source import TABLES

FORMS: dict[str, type[CohortForm]] = {"cohort": CohortForm, "claims": ClaimsForm, "omop": OmopForm}

WRITERS = {"parquet": parquet.ParquetWriter, "csv": csv.CSVWriter}

_templates = Environment(
    loader=PackageLoader("hdps_duck.simulation"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_templates.filters["quoted"] = lambda value: json.dumps(value, ensure_ascii=False)


@dataclass(frozen=True)
class Simulation:
    """A simulated database in memory."""

    scenario: Scenario
    tables: dict[str, pa.Table]

    @property
    def truth(self) -> pd.DataFrame:
        return true_effects(self.scenario)

    def study(self, **blocks: Any) -> dict[str, Any]:
        """A study of these tables, for `hdps_duck.run`. A keyword, such as `analysis`, replaces its block."""
        text = study_text(FORMS[self.scenario.form](self.scenario), suffix="")
        study = YAML(typ="base", pure=True).load(text)
        if "omop" in study:
            cdm = {name: self.tables[f"cdm/{name}"] for name in TABLES if f"cdm/{name}" in self.tables}
            study["omop"] = {"tables": cdm, "dimensions": study["omop"]["dimensions"]}
        return self._with_tables(study) | blocks

    def _with_tables(self, block: Any) -> Any:
        """The settings with each `from` replaced by the table that it names."""
        if not isinstance(block, dict):
            return block
        return {
            key: self.tables[value] if key == "from" else self._with_tables(value)
            for key, value in block.items()
        }


def simulate(scenario: Scenario | None = None, **settings: Any) -> Simulation:
    """Simulate in memory. Keywords are settings of `Scenario`, and override those of the one given."""
    scenario = validated(Scenario, (scenario.model_dump(exclude_unset=True) if scenario else {}) | settings)
    chunks = defaultdict(list)
    with TemporaryDirectory() as scratch:
        for name, chunk in stream_tables(FORMS[scenario.form](scenario), Path(scratch)):
            chunks[name].append(chunk)
    return Simulation(scenario, {name: pa.concat_tables(parts) for name, parts in chunks.items()})


def stream_tables(form: CohortForm, scratch: Path) -> Iterator[tuple[str, pa.Table]]:
    """Every table by name, in chunks of bounded size. Records wait in `scratch` to be put in date order."""
    scenario = form.scenario
    records_a_day = scenario.people * scenario.records / (scenario.last_day - scenario.first_entry).days
    days_in_a_span = int(np.clip(4_000_000 / records_a_day, 1, 20_000))
    orders = {name: DateOrder(scratch / name, days_in_a_span) for name in form.codes}
    yield from form.lookups().items()
    with stage("Simulating", f"{scenario.people:,} people"):
        for block in draw_blocks(scenario):
            yield from form.people(block).items()
            for name, parts in form.records(block).items():
                records = np.concatenate(parts)
                records["person"] += block.first
                yield from form.eras(name, records).items()
                orders[name].add(records)
    for name, order in orders.items():
        with stage("Putting records in date order", name):
            for records in order.chunks():
                yield from form.events(name, records).items()


def write_simulation(
    scenario: Scenario, folder: str | PathLike[str], format: str = "parquet", *, template: str | None = None
) -> Path:
    """Write the tables, truth.csv, scenario.json and study.yml in bounded memory. Return the study's path."""
    if format not in WRITERS:
        raise InputError(f"format: {format!r} is unknown. Choose from {', '.join(WRITERS)}.")
    form = FORMS[scenario.form](scenario)
    texts = {
        "study.yml": study_text(form, f".{format}", template),
        "truth.csv": true_effects(scenario).to_csv(index=False, lineterminator="\n"),
        "scenario.json": scenario.model_dump_json(indent=2) + "\n",
    }
    if scenario.form == "cohort" and scenario.targets:
        largest = max(scenario.targets, key=scenario.arms.__getitem__)
        texts["largest.yml"] = study_text(form, f".{format}", "largest.yml.j2", largest=largest)
    with generated_files(Path(folder)) as draft, TemporaryDirectory(dir=draft) as scratch:
        write_tables(stream_tables(form, Path(scratch)), draft, format)
        for name, text in texts.items():
            (draft / name).write_text(text, encoding="utf-8")
    return Path(folder) / "study.yml"


def write_tables(chunks: Iterable[tuple[str, pa.Table]], folder: Path, format: str) -> None:
    """Append each chunk to the file of its name."""
    with ExitStack() as stack:
        writers = {}
        for name, chunk in chunks:
            if name not in writers:
                path = folder / f"{name}.{format}"
                path.parent.mkdir(exist_ok=True)
                writers[name] = stack.enter_context(WRITERS[format](str(path), chunk.schema))
            # DuckDB scans a Parquet file's row groups in parallel, and writes them at this size itself.
            writers[name].write_table(chunk, 122_880)


def study_text(form: CohortForm, suffix: str, template: str | None = None, **values: Any) -> str:
    """The commented study file, from the form's template or another. `suffix` ends each table's file name."""
    return _templates.get_template(template or form.template).render(
        form=form,
        scenario=form.scenario,
        outcomes=form.population.outcomes,
        covariates=COVARIATES[: form.scenario.covariates],
        suffix=suffix,
        **values,
    )


class SimulatedFolder(DigestedFolder):
    """A simulated database's folder."""

    manifest, state = ".simulated.json", ".simulating"
    not_ours = "is not as the simulator wrote it"


def generated_files(folder: Path) -> AbstractContextManager[Path]:
    """An empty draft folder, whose files then replace those that an earlier simulation wrote to `folder`."""
    return SimulatedFolder(folder).replacing(["study.yml"])
