import duckdb
import numpy as np
import pyarrow.compute as pc
import pytest

from hdps_duck.errors import InputError
from hdps_duck.simulation import blocks, simulate
from hdps_duck.simulation import codes as simulation_blocks
from hdps_duck.simulation.scenario import HONG_KONG_ARMS


@pytest.fixture(scope="module")
def tables():
    return simulate(patients=12_000).tables


def query(tables, sql):
    connection = duckdb.connect()
    for name, table in tables.items():
        connection.register(name, table)
    return connection.execute(sql).fetchall()


def test_a_seed_gives_the_same_data_and_another_seed_does_not():
    first = simulate(patients=200, seed=3).tables
    assert simulate(patients=200, seed=3).tables == first
    assert simulate(patients=200, seed=4).tables["dx"] != first["dx"]


def test_columns_are_those_that_the_r_baseline_reads(tables):
    leading = ["patient_id", "index_date", "treatment", "outcome", "followup_days"]
    assert tables["cohort"].column_names[:5] == leading
    assert [str(field.type) for field in tables["cohort"].schema][5:] == ["int32"] * 32
    for name in ("dx", "rx", "lab"):
        assert tables[name].column_names == ["patient_id", "code", "event_date"]


def test_arms_have_the_hong_kong_shares(tables):
    shares = tables["cohort"].to_pandas()["treatment"].value_counts(normalize=True).to_dict()
    assert shares == pytest.approx({arm: n / 434_506 for arm, n in HONG_KONG_ARMS.items()}, abs=0.012)


def test_the_workload_scales_to_that_of_the_hong_kong_study(tables):
    scale = 434_506 / 12_000
    assert sum(len(tables[name]) for name in ("dx", "rx", "lab")) * scale == pytest.approx(36e6, rel=0.02)
    [(records, codes)] = query(
        tables,
        """with events as (
            select patient_id, left(code, 3) as code, event_date, 99999 as days from dx
            union all select *, 90 from rx union all select *, 365 from lab)
        select count(*), count(distinct code) from events join cohort using (patient_id)
        where treatment in ('CCB', 'ACEI') and index_date - event_date between 1 and days""",
    )
    assert records * scale == pytest.approx(15e6, rel=0.04)
    assert codes == 800


@pytest.mark.parametrize("name", ["dx", "rx", "lab"])
def test_records_are_skewed_repeated_and_on_both_sides_of_the_index_date(tables, name):
    joined = tables[name].to_pandas().merge(tables["cohort"].select([0, 1]).to_pandas())
    assert (joined["event_date"] == joined["index_date"]).any()
    assert 0.1 < (joined["event_date"] > joined["index_date"]).mean() < 0.5
    assert joined.duplicated(["patient_id", "code"]).mean() > 0.2
    frequencies = joined["code"].value_counts()
    assert frequencies.iloc[0] > 4 * frequencies.median()


def test_many_blocks_and_chunks_stay_in_date_order_and_lose_nothing(monkeypatch, tmp_path):
    monkeypatch.setattr(blocks, "MOST_PEOPLE_IN_A_BLOCK", 70)
    monkeypatch.setattr(blocks, "RECORDS_IN_A_CHUNK", 500)
    tables = simulate(patients=200).tables
    assert tables["cohort"]["patient_id"].to_pylist() == list(range(1, 201))
    assert len(pc.unique(tables["dx"]["patient_id"])) == 200

    days = np.random.default_rng(0).integers(-400, 400, 3000)
    order = blocks.DateOrder(tmp_path / "spans", 30)
    for part in np.array_split(np.arange(3000), 4):
        order.add(np.rec.fromarrays([part, part, days[part]], dtype=simulation_blocks.RECORD))
    chunks = list(order.chunks())
    assert len(chunks) > 3
    assert np.concatenate(chunks)["person"].tolist() == np.argsort(days, kind="stable").tolist()


def test_stored_records_are_in_date_order(tables):
    for name in ("dx", "rx", "lab"):
        assert (np.diff(tables[name]["event_date"].to_numpy()) >= np.timedelta64(0)).all()


def test_more_outcomes_leave_the_rest_as_it_was():
    plain = simulate(patients=300).tables
    more = simulate(patients=300, outcomes=2, binary_outcomes=1, continuous_outcomes=1, negative_controls=1)
    assert more.tables["cohort"].select(plain["cohort"].column_names) == plain["cohort"]
    assert more.tables["rx"] == plain["rx"]
    assert {"outcome_2", "outcome_2_days", "binary", "value", "control_1"} < set(
        more.tables["cohort"].column_names
    )


@pytest.mark.parametrize(("kind", "least", "most"), [("scattered", 0, 2**31), ("signed", -(2**63), 2**63)])
def test_scattered_ids_fill_their_range_and_stand_for_the_same_people(kind, least, most):
    plain, scattered = (simulate(patients=200, integer_ids=each).tables for each in ("consecutive", kind))
    ids = scattered["cohort"]["patient_id"].to_pylist()
    assert len(set(ids)) == 200
    assert least <= min(ids) < max(ids) < most
    assert max(ids) - min(ids) > 0.9 * (most - least)
    assert [ids[id_ - 1] for id_ in plain["dx"]["patient_id"].to_pylist()] == scattered["dx"][
        "patient_id"
    ].to_pylist()


def test_a_small_cohort_in_a_large_database_with_text_ids():
    tables = simulate(patients=30, cohort_share=0.01, text_ids=True, records=40).tables
    people = set(tables["dx"]["patient_id"].to_pylist()) | set(tables["lab"]["patient_id"].to_pylist())
    cohort = tables["cohort"]["patient_id"].to_pylist()
    assert len(set(cohort)) == 30
    assert {len(id_) for id_ in people} == {32}
    assert len(people) == pytest.approx(3000, abs=10)
    assert set(cohort) <= people


def test_many_codes_and_tied_times():
    tables = simulate(patients=300, codes=50_000, round_days=1300).tables
    drugs_of_the_arms = 6
    assert sum(len(tables[f"{name}_labels"]) for name in ("dx", "rx", "lab")) == 50_000 + drugs_of_the_arms
    assert set(tables["cohort"]["followup_days"].to_pylist()) == {1300, 2600, 3900, 5200}


def test_one_patient_with_next_to_no_records():
    tables = simulate(patients=1, records=0.001).tables
    assert (len(tables["cohort"]), len(tables["lab"])) == (1, 0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"patients": 0}, "patients=0"),
        ({"frailyt": 1}, "Did you mean 'frailty'"),
        ({"outcomes": 0}, "there is no outcome"),
        ({"last_day": "2010-01-01"}, "rising order"),
        ({"form": "omop", "text_ids": True}, "form omop cannot hold text_ids"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        simulate(**settings)
