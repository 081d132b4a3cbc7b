"""Studies of a cohort table alone, whose confounders are all measured."""

import numpy as np
import pandas as pd

import hdps_duck


def cohort(size=1500, seed=0):
    """Treatment adds 1 to `kg` in men and 3 in women, and does nothing else."""
    random = np.random.default_rng(seed)
    age, woman = random.normal(size=size), random.random(size) < 0.5
    treated = random.random(size) < 1 / (1 + np.exp(-0.8 * age))
    onset = random.exponential(1000 * np.exp(-0.5 * age))
    return pd.DataFrame(
        {
            "patient_id": np.arange(size),
            "treatment": np.where(treated, "A", "B"),
            "age": age,
            "sex": np.where(woman, "F", "M"),
            "event": (onset < 700) * 1,
            "days": np.minimum(onset, 700).astype(int),
            "kg": treated * (1 + 2 * woman) + 2 * age + random.normal(size=size),
        }
    )


OUTCOMES = {"timed": {"event": "event", "time": "days"}, "ever": {"event": "event"}, "kg": {"value": "kg"}}


def study(data, outcomes, subgroups=(), **blocks):
    given = {"from": data, "comparator": "B", "covariates": ["age", "sex"], "subgroups": list(subgroups)}
    return {"cohort": given, "outcomes": {name: OUTCOMES[name] for name in outcomes}, **blocks}


def tables(data, outcomes, subgroups=(), **blocks):
    return hdps_duck.run(study(data, outcomes, subgroups, **blocks), report=False).tables
