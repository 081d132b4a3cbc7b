"""How many persons of the whole CDM remain after each step of the cohort definitions from ATLAS."""

import pandas as pd

from hdps_duck.pipeline.study import Run
from hdps_duck.tables import Table, counts


def definition_table(run: Run, _: None) -> pd.DataFrame | None:
    """None if only a sensitivity analysis uses any definition."""
    runner = run.warehouse.runner
    return runner.query("atlas_attrition").to_pandas() if runner.plan.uses("hdps_atlas_attrition") else None


TABLES = (
    Table(
        "cohort_attrition",
        "The persons of the whole CDM who remain after each step of each cohort definition.",
        keys=("cohort", "step"),
        columns=(counts("patients", blind=True),),
        per_study=definition_table,
        in_selection=True,
    ),
)
