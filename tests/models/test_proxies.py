"""The kinds of proxy beyond one code in a row."""

import numpy as np
import pandas as pd
import pytest

from hdps_duck.errors import InputError
from tests.models.inline import cohort_of, counts_of, ranking_of, records_of, study_of


def test_service_intensity_is_cut_at_the_quartiles_of_everyone_and_skips_the_prevalence_filter():
    totals = np.array([0, 0, 0, 1, 2, 3, 5, 8, 9, 12])
    rows = [
        (patient, "abc"[record % 3]) for patient, total in enumerate(totals, 1) for record in range(total)
    ]
    ranking = ranking_of(records_of(*rows), cohort_of("TC" * 5), {"intensity": True}, top_codes=1)

    for code, counts in (("(records)", totals), ("(distinct codes)", np.minimum(totals, 3))):
        above = [(counts > quartile).sum() for quartile in np.quantile(counts, [0.25, 0.5, 0.75])]
        expected = {
            level: n for level, n in zip(["above_q1", "above_median", "above_q3"], above, strict=True) if n
        }
        assert dict(ranking[ranking.code == code][["level", "patients"]].to_numpy()) == expected
    assert set(ranking.code) == {"(records)", "(distinct codes)", "c"}


def test_a_result_is_low_normal_or_high_and_the_ends_of_the_range_are_normal():
    results = [
        (1, 2, 5),
        (2, 2, 5),
        (5, 2, 5),
        (6, 2, 5),
        (6, None, 5),
        (0, None, 5),
        (3, None, None),
        (None, 2, 5),
    ]
    records = records_of(*[(1, "K")] * len(results)).join(
        pd.DataFrame(results, columns=["value", "lo", "hi"])
    )
    counts = counts_of(records, result={"value": "value", "low": "lo", "high": "hi"})
    assert counts == {(1, "K low"): 1, (1, "K normal"): 3, (1, "K high"): 2, (1, "K"): 2}


def test_quantiles_of_results_are_taken_for_each_test_from_the_window_alone():
    rows = [(1, "K"), (2, "k"), (3, "K"), (4, "K"), (1, "Na"), (2, "Na"), (3, "Na"), *[(1, "K", 0)] * 3]
    records = records_of(*rows, value=[1, 2, 3, 4, 140, 130, None, 9, 9, 9])
    assert counts_of(records, result={"value": "value", "quantiles": 2}, case_sensitive=False) == {
        (1, "K quantile 1 of 2"): 1,
        (2, "K quantile 1 of 2"): 1,
        (3, "K quantile 2 of 2"): 1,
        (4, "K quantile 2 of 2"): 1,
        (1, "NA quantile 2 of 2"): 1,
        (2, "NA quantile 1 of 2"): 1,
        (3, "NA"): 1,
    }


def test_words_and_pairs_count_once_a_note_and_stop_at_sentence_ends_and_numbers():
    notes = records_of((1, "Très frail, FRAIL. Fell 2x today"), (1, "frail"), (2, None), (2, "stroke", 0))
    counts = counts_of(notes, text="code")
    once = ["très", "fell", "today", "très frail", "frail frail"]
    assert counts == {(1, "frail"): 2} | {(1, term): 1 for term in once}
    assert counts_of(notes, text="code", word_pairs=False).keys() == {(1, "frail")} | {
        (1, t) for t in once[:3]
    }


def test_an_excluded_word_takes_its_pairs_along():
    counts = counts_of(records_of((1, "will start Warfarin soon")), text="code", exclude="warf*")
    assert {term for _, term in counts} == {"will", "start", "soon", "will start"}


def test_long_counts_add_up_and_a_count_of_nothing_is_no_record():
    records = records_of((1, "250.0"), (1, "250.1"), (2, "250.0"), n=[2, 3, 0])
    assert counts_of(records, count="n", truncate=3) == {(1, "250"): 5}


@pytest.mark.parametrize("wrong", [-1, 1.5, None, 1e12])
def test_a_count_must_be_a_whole_number(wrong):
    with pytest.raises(InputError, match=r"not a whole number .* in 1 rows, such as one with the code b"):
        counts_of(records_of((1, "a"), (1, "b"), n=[1, wrong]), count="n")


@pytest.mark.parametrize("columns", [["dx_a", "dx_b"], "dx_*", "*"])
def test_wide_counts_are_named_after_their_columns(columns):
    wide = pd.DataFrame({"patient_id": [1, 2], "dx_a": [2, 0], "dx_b": [None, 1]})
    assert counts_of(wide, date=None, wide=columns) == {(1, "dx_a"): 2, (2, "dx_b"): 1}


def test_several_code_columns_of_one_claim_all_count():
    claims = records_of((1, "a"), (2, "b"), dx2=["b", None], dx3=["a", ""])
    assert counts_of(claims, other_codes=["dx2", "dx3"]) == {(1, "a"): 2, (1, "b"): 1, (2, "b"): 1}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"truncate": 3, "segments": 2}, "`truncate` and `segments` do not go together"),
        ({"windows": {"a": 30}, "lookback_days": 90}, "`lookback_days` and `windows` do not go together"),
        ({"windows": {"a": [90, 30]}}, "the nearest day comes first"),
        ({"date": None, "lookback_days": 90}, "`lookback_days` needs `date`"),
        ({"date": None, "lookback_days": 365}, "`lookback_days` needs `date`"),
        ({"coding": "icd"}, "needs `system`"),
        ({"result": {"value": "value"}}, "either the normal range"),
    ],
)
def test_a_setting_without_effect_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        study_of(records_of((1, "a")), dimension=settings)
