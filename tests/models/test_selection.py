"""Steps 3 to 5 against a naive implementation, and what must not change them."""

import ast

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from hdps_duck import templates as project
from hdps_duck.covariates import ranking_table as ranking
from hdps_duck.study.analysis import SelectionSettings
from hdps_duck.study.dimension import Dimension
from hdps_duck.warehouse.engines.engine import ModelError
from tests.models import naive
from tests.models.inline import built, cohort_of, ranking_of, records_of, study_of

CODES = ["a1", "a2", "a10", "B1", "B2", "_", "é1", "z"]
ANALYSES = st.builds(
    SelectionSettings,
    top_codes=st.sampled_from(["all", 1, 3]),
    min_patients=st.integers(0, 5),
    cutoffs=st.sampled_from(["exact", "floor", "above"]),
    zero_cell=st.sampled_from([0.1, 0, 0.5]),
    ranking=st.sampled_from(["bross", "exposure", "outcome"]),
    invert_rr_cd=st.booleans(),
    drop_instruments=st.booleans(),
    instrument_exposure=st.sampled_from([0.3, 1.5]),
    k=st.integers(0, 6),
)


def draw(seed, patients=24, records=250):
    random = np.random.default_rng(seed)
    arms = "TUC" + "".join(random.choice(list("TUC"), patients - 3))
    events = list((random.random(patients) < random.random()).astype(int))
    columns = (
        random.integers(1, patients + 3, records).tolist(),
        random.choice(CODES, records, p=random.dirichlet([0.6] * len(CODES))).tolist(),
        random.integers(-2, 12, records).tolist(),
    )
    return arms, events, list(zip(*columns, strict=True))


@examples(max_examples=12)
@given(
    seed=st.integers(0, 10**6),
    size=st.sampled_from([(24, 250), (40, 120), (5, 30)]),
    lookback_days=st.sampled_from([9, 3]),
    truncate=st.sampled_from([None, 1, 2]),
    exclude=st.sampled_from([[], ["a1"], ["a1*", "z"]]),
    analyses=st.lists(ANALYSES, min_size=3, max_size=3),
)
def test_the_sql_equals_a_naive_implementation(seed, size, lookback_days, truncate, exclude, analyses):
    arms, events, records = draw(seed, *size)
    rules = {"lookback_days": lookback_days, "truncate": truncate, "exclude": exclude}
    of_arm = {arm: {patient for patient, own in enumerate(arms, 1) if own == arm} for arm in "TUC"}
    cases = {patient for patient, event in enumerate(events, 1) if event}
    study = study_of(
        records_of(*records), cohort_of(arms, events), dimension=rules | {"min_matched": 0, "coding": "exact"}
    )

    with built(study) as warehouse:
        for target, analysis in zip("TUT", analyses, strict=True):
            counts = naive.count_codes(records, of_arm[target] | of_arm["C"], **rules)
            expected = naive.rank(counts, of_arm[target], of_arm["C"], cases, analysis)
            sample = warehouse.sample(target, "y")
            ours = sample.candidates.ranking(analysis)
            for column in ("code", "level", "min_count", "selected", "instrument_like"):
                assert list(ours[column]) == [row[column] for row in expected]
            for column in ("pc1", "pc0", "rr_cd", "bias"):
                assert list(ours[column]) == pytest.approx([row[column] for row in expected], nan_ok=True)
            flags = sample.candidates.flags(ours).toarray().T
            assert [set(sample.patients.patient_id[flag]) for flag in flags] == [
                row["flagged"] for row in expected
            ]


def results_of(records, patients, threads):
    study = study_of(records, patients, resources={"threads": threads})
    with built(study) as warehouse:
        candidates = warehouse.sample("T", "y").candidates
        ranked = candidates.ranking(study.analysis)
        flags = candidates.flags(ranked).toarray()
        return ranked, flags, candidates.totals(ranked, np.random.default_rng(0).random((len(flags), 2)))


def test_later_records_the_order_of_rows_and_the_number_of_threads_change_nothing():
    arms, events, rows = draw(1, 300, 3000)
    records, patients = records_of(*rows), cohort_of(arms, events)
    later = records_of(*((patient, code + "0" * (days % 2), -abs(days)) for patient, code, days in rows))
    shuffled = pd.concat([records, later]).sample(frac=1, random_state=1)

    first, second = results_of(records, patients, 1), results_of(shuffled, patients.iloc[::-1], 4)

    assert len(first[0]) > 10
    pd.testing.assert_frame_equal(first[0], second[0], check_exact=True)
    assert np.array_equal(first[1], second[1])
    assert np.array_equal(first[2], second[2])


@pytest.mark.parametrize("patients", [60, 80_000])
def test_totals_are_the_weighted_sums_of_the_flags(patients):
    arms, events, rows = draw(2, patients, 400)
    study = study_of(records_of(*rows), cohort_of(arms, events), dimension={"min_matched": 0})
    with built(study) as warehouse:
        sample = warehouse.sample("T", "y")
        some = sample.candidates.ranking(study.analysis).iloc[::-2]
        noise, treated = np.random.default_rng(0).normal(size=len(sample)), sample.treated
        weights = np.column_stack(
            [noise * treated, 1e-9 * noise, ~treated, 0 * noise, 1e12 * noise * ~treated]
        )
        expected = sample.candidates.flags(some).T @ weights
        np.testing.assert_allclose(sample.candidates.totals(some, weights), expected, rtol=1e-10)
        np.testing.assert_allclose(sample.candidates.totals(some, weights[:, 1]), expected[:, 1], rtol=1e-10)


def test_a_table_with_an_empty_cell_is_corrected_and_patients_without_records_count():
    row = ranking_of(records_of((1, "a"), (2, "a")), cohort_of("TTTCC", "10100")).iloc[0]
    assert (row.pc1, row.pc0) == pytest.approx((2.1 / 3.2, 0.1 / 2.2))
    assert row.rr_cd == pytest.approx((1 / 2) / (1 / 3))


@pytest.mark.parametrize(("values", "events"), [([9, 5, 4, 1, 3, 7, 8], 2), ([1, 1, 0, 1, 1, 1, 0], 3)])
def test_a_continuous_outcome_is_an_event_above_the_comparators_median_or_at_its_top(values, events):
    records = records_of((1, "a"), (2, "a"), (3, "a"), (6, "a"))
    study = study_of(records, cohort_of("TTTCCCC", kg=values), outcomes={"y": {"value": "kg"}})
    with built(study) as warehouse:
        assert list(warehouse.sample("T", "y").candidates.ranking(study.analysis).events) == [events]


def test_a_patient_who_is_not_at_risk_is_as_if_absent_for_that_outcome_alone():
    arms, events, rows = draw(3, 40)
    records, patients = records_of(*rows), cohort_of(arms, events)
    patients["before"] = [
        patients.index_date[0].replace(year=2019) if at % 4 == 3 else None for at in range(40)
    ]
    diagnoses = patients[["patient_id", "before"]].dropna().assign(code="x")
    prior = {"from": diagnoses, "date": "before", "candidates": False}
    study = study_of(
        None,
        patients.drop(columns="before"),
        cohort={"study_end": "2021-01-01"},
        dimensions={"dx": {"from": records, "date": "date"}, "prior": prior},
        outcomes={"y": {"event": "event"}, "x": {"in": "prior", "codes": ["x"]}},
    )
    with built(study) as warehouse:
        whole, at_risk = warehouse.sample("T", "y"), warehouse.sample("T", "x")
        ours = at_risk.candidates.ranking(study.analysis)
        flagged = at_risk.candidates.flags(ours).sum(axis=0)

    assert set(whole.patients.patient_id) - set(at_risk.patients.patient_id) == {
        patient for patient in range(4, 41, 4) if arms[patient - 1] != "U"
    }
    pd.testing.assert_frame_equal(ours, ranking_of(records, patients[patients.before.isna()].assign(event=0)))
    assert list(flagged) == list(ours.patients)


def test_the_selected_model_is_the_long_form_of_the_flags():
    arms, events, rows = draw(4)
    study = study_of(records_of(*rows), cohort_of(arms, events), analysis={"k": 3})
    with built(study) as warehouse:
        sample = warehouse.sample("U", "y")
        flags = sample.candidates.flags(sample.candidates.ranking(study.analysis).query("selected")).tocoo()
        long = warehouse.table("hdps_selected").query("target == 'U'")
    expected = zip(sample.patients.patient_id[flags.row], flags.col + 1, strict=True)
    assert sorted(zip(long.patient_id, long["rank"], strict=True)) == sorted(expected) != []


def test_a_change_of_k_alone_and_flags_already_fetched_run_no_query(monkeypatch):
    study = study_of(records_of(*draw(5)[2]))
    with built(study) as warehouse:
        candidates = warehouse.sample("T", "y").candidates
        flags = candidates.flags(candidates.ranking(study.analysis))
        monkeypatch.delattr(type(warehouse.runner.engine), "fetch")
        fewer = candidates.ranking(study.analysis.model_copy(update={"k": 2})).query("selected")
        assert np.array_equal(candidates.flags(fewer).toarray(), flags.toarray()[:, :2])


def test_a_failure_names_its_model():
    with built(study_of()) as warehouse, pytest.raises(ModelError, match=r"^hdps_scores failed"):
        warehouse.runner.engine.create("hdps_scores", "select no_such_column", view=False)


def test_the_defaults_of_the_vars_are_those_of_the_study_file(tmp_path):
    (tmp_path / "defaults.sql").write_text("{{ [hdps_analysis(), hdps_dimension({})] }}", encoding="utf-8")
    analysis, dimension = ast.literal_eval(project.render(tmp_path / "defaults.sql", {}).sql)

    unsaid = {"k": SelectionSettings().k, "shared_score": None}  # a macro settles the second from the others
    assert analysis == ranking.sql_settings(SelectionSettings()) | unsaid
    own = Dimension.model_fields.keys() - Dimension.__base__.model_fields.keys()
    inherited = {"candidates", "days_supply", "end_date", "domain"}
    assert dimension == {name: Dimension.model_fields[name].default for name in own | inherited}
