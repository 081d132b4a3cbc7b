"""What a route must share with the direct route in DuckDB."""

import pandas as pd

import hdps_duck

# These hold text as it was written, which the direct route may have trimmed already.
AS_WRITTEN = {"hdps_treatments", "hdps_raw_codes", "hdps_code_map", "hdps_code_lookup"}


def models_of(warehouse):
    """The rows of every model that the study enables, apart from the views of its sources."""
    plan = warehouse.runner.plan
    models = {name: plan.render(path) for name, path in plan.files.items()}
    return {
        name: warehouse.table(name)
        for name, model in models.items()
        if model.is_enabled and not model.is_view
    }


def handed_over(warehouse):
    """What the statistics receive for the last comparison and outcome."""
    sample = warehouse.sample(warehouse.targets[-1], list(warehouse.study.outcomes)[-1])
    ranking = sample.candidates.ranking(warehouse.study.analysis)
    flags = sample.candidates.flags(ranking[ranking.selected]).toarray()
    weights = 1 / (3 + sample.predefined.age.to_numpy())
    outcome = {"treated": sample.treated, "value": sample.outcome.values}
    return {
        "ranking": ranking.assign(total=sample.candidates.totals(ranking, weights)).reset_index(),
        "patients": pd.concat([sample.patients, sample.predefined.assign(**outcome)], axis=1).reset_index(),
        "flags": pd.DataFrame(flags).reset_index(),
    }


def assert_same(found, expected):
    """Whole numbers and text are identical, and scores agree to 1e-12."""
    for name in sorted(expected.keys() - AS_WRITTEN):
        table = expected[name]
        order = sorted(table.columns, key=lambda column: table[column].dtype == float)
        theirs, ours = (rows[order].sort_values(order, ignore_index=True) for rows in (found[name], table))
        assert len(found[name].columns) == len(table.columns), name
        pd.testing.assert_frame_equal(theirs, ours, check_dtype=False, rtol=0, atol=1e-12, obj=name)


def assert_same_finish(*studies):
    """Every table of their results agrees. A risk score is left out, since it reads the sources again."""
    expected, *others = (
        hdps_duck.run(each.model_copy(update={"risk_score": None}), report=False).tables for each in studies
    )
    assert expected["estimates"].estimate.notna().any()
    for found in others:
        assert found.keys() == expected.keys()
        for name, table in expected.items():
            pd.testing.assert_frame_equal(found[name], table, check_dtype=False, rtol=1e-9, obj=name)
