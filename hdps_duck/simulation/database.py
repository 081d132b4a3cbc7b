"""A whole simulated database, as a stream of tables or in memory."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import yaml

from hdps_duck.progress import stage
from hdps_duck.simulation.blocks import draw_blocks
from hdps_duck.simulation.forms.claims import ClaimsForm
from hdps_duck.simulation.forms.cohort import CohortForm
from hdps_duck.simulation.forms.omop import OmopForm
from hdps_duck.simulation.ordering import DateOrder
from hdps_duck.simulation.scenario import Scenario
from hdps_duck.simulation.settings import validated
from hdps_duck.simulation.study_file import study_text
from hdps_duck.simulation.truth import true_effects
from hdps_duck.study.omop import TABLES

FORMS: dict[str, type[CohortForm]] = {"cohort": CohortForm, "claims": ClaimsForm, "omop": OmopForm}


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
        study = yaml.load(text, yaml.BaseLoader)
        if "omop" in study:
            cdm = {name: self.tables[f"cdm/{name}"] for name in TABLES if f"cdm/{name}" in self.tables}
            study["omop"] = {"tables": cdm, "dimensions": study["omop"]["dimensions"]}
        return self._with_tables(study) | blocks

    def _with_tables(self, block: Any) -> Any:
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
                orders[name].add(records)
    for name, order in orders.items():
        with stage("Putting records in date order", name):
            for records in order.chunks():
                yield from form.events(name, records).items()
