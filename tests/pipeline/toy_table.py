"""A whole topic, as docs/architecture.md shows it: the patients and events of the first month."""

import pandas as pd

from hdps_duck.report.section import Section, plain_table
from hdps_duck.tables import Table, counts


def first_month(fitted):
    outcome = fitted.sample.outcome
    if outcome.time is None:
        return None
    early = (outcome.values > 0) & (outcome.time <= 30)
    rows = [(arm, members.sum(), early[members].sum()) for arm, members in fitted.arms]
    return pd.DataFrame(rows, columns=["arm", "patients", "events"])


TABLES = [
    Table(
        "first_month",
        "The events of the first 30 days.",
        keys=["arm"],
        columns=[counts("patients", blind=True), counts("events")],
        per_sample=first_month,
    )
]
SECTION = Section("The first month", [plain_table("first_month")])
