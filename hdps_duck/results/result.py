"""A finished study."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from hdps_duck.errors import InputError
from hdps_duck.study.study import Study

PatientKey = tuple[str, str, str]  # the name of a patient table, the target and the outcome


class StoredPatients:
    """A patient table in an output folder. It is read when it is asked for, unless a run has replaced it."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._when_opened = self._identity()

    def to_pandas(self) -> pd.DataFrame:
        if not self.path.exists() or self._identity() != self._when_opened:
            raise InputError(f"{self.path} has changed since this result was opened. Open the result again.")
        return pd.read_parquet(self.path)

    def _identity(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns


@dataclass(frozen=True, repr=False)
class Result:
    """The tables of a study. Each is a DataFrame, and an attribute too: `result.estimates`."""

    study: Study
    tables: dict[str, pd.DataFrame]
    run: dict[str, Any]  # the content of run.json
    patients: Mapping[PatientKey, pa.Table | StoredPatients] = field(default_factory=dict)
    documents: Mapping[str, str] = field(default_factory=dict)  # other files by name, such as risk_score.json

    @property
    def blind(self) -> bool:
        """Whether the estimates were withheld."""
        return bool(self.run["blind"])

    def matrix(self, target: str | None = None, outcome: str | None = None) -> pd.DataFrame:
        """The wide matrix of one comparison and outcome, a row for each patient."""
        return self._patient_table("matrix", target, outcome)

    def scores(self, target: str | None = None, outcome: str | None = None) -> pd.DataFrame:
        """The scores and weights of one comparison and outcome, a row for each analysis and patient."""
        own = self._patient_table("scores", target, outcome)
        of_designs = [
            table.to_pandas()
            for (kind, *sample), table in self.patients.items()
            if kind.startswith("scores ") and target in (None, sample[0]) and outcome in (None, sample[1])
        ]
        return (
            pd.concat([own, *of_designs], ignore_index=True).astype({"analysis": "category"})
            if of_designs
            else own
        )

    def _patient_table(self, kind: str, target: str | None, outcome: str | None) -> pd.DataFrame:
        known = {key[1:]: table for key, table in self.patients.items() if key[0] == kind}
        found = [
            table for key, table in known.items() if target in (None, key[0]) and outcome in (None, key[1])
        ]
        if len(found) != 1:
            raise InputError(f"Name the target and outcome of the {kind}. This result has {list(known)}.")
        return found[0].to_pandas()

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name in (tables := vars(self).get("tables", ())):
            return self.tables[name]
        raise AttributeError(f"This result has no table {name!r}. It has {', '.join(tables)}.")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        return f"<Result of {self.study.name!r}: {', '.join(self.tables)}>"
