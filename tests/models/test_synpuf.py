import pandas as pd
import pytest

from hdps_duck.study.loading import load_study
from hdps_duck.warehouse.build import build


def test_synpuf_gives_the_covariates_and_scores_of_auto_covariate_selection(public_data, tmp_path):
    folder = public_data / "synpuf_1k_claims"
    claims = pd.read_parquet(folder / "claims.parquet")
    cohort = claims.drop_duplicates("person_id").assign(died=lambda rows: rows.outcome_date.notna() * 1)
    dimension = {"from": folder / "claims.parquet", "code": "event_code", "date": "event_date"}
    study = load_study(
        {
            "cohort": {"from": cohort, "id": "person_id", "comparator": "0"},
            "outcomes": {"death": {"event": "died"}},
            "dimensions": {name: dimension | {"filter": {"domain": name}} for name in ("dx", "px", "rx")},
            "analysis": {"top_codes": "all", "min_patients": 20, "cutoffs": "floor", "zero_cell": 0},
        }
    )
    with build(study, tmp_path) as warehouse:
        ranking = warehouse.sample("1", "death").candidates.ranking(study.analysis)

    key = ["dimension", "code", "level"]
    peer = pd.read_csv(folder / "peer_covariates.csv", dtype={"code": str}).set_index(key).sort_index()
    ours = ranking.set_index(key).sort_index()
    assert len(ours) == 421
    assert list(ours.index) == list(peer.index)
    assert list(ours.patients) == list(peer.patients)
    assert list(ours.abs_log_bias) == pytest.approx(list(peer.abs_log_bias), abs=1e-12, nan_ok=True)
