"""The attrition that `check` finds, laid out for the app and for the terminal."""

import pandas as pd


def attrition_by_step(attrition: pd.DataFrame) -> tuple[list[str], list[tuple[str, list[str]]]]:
    """The arms, and each step with the patients who remain in each."""
    arms, steps = list(attrition["arm"].dropna().unique()), []
    for (outcome, step), rows in attrition.groupby(["outcome", "step"], sort=False, dropna=False):
        patients = dict(zip(rows["arm"], rows["patients"], strict=True))
        name = f"{outcome}: {step}" if isinstance(outcome, str) and outcome else step
        steps.append((name, [f"{patients[arm]:,}" if arm in patients else "" for arm in arms]))
    return arms, steps
