import pytest

from hdps_duck.errors import InputError
from tests.models.cohorts.claims import ARMS, building, claims_study, counts_of, entries_of, on, read, table
from tests.models.inline import cohort_of


def entries(rx, dx=(), **settings):
    return read(claims_study(rx, dx, **settings), entries_of)


def test_the_washout_needs_every_one_of_its_days_inside_the_period_that_holds_the_index_date():
    periods = {
        1: [(-365, 1)],
        2: [(-364, 50)],
        3: [(-400, -100), (-99, 50)],  # adjacent
        4: [(-400, -100), (-300, -200), (-150, 50), (-150, 50)],  # nested, overlapping and repeated
        5: [(-400, -100), (-98, 50)],  # a day is missing
        6: [(-900, -1), (1, 900)],
        7: [(-2000, -1500), (-500, 50), (300, 900)],
    }
    rows = [(patient, *period) for patient, own in periods.items() for period in own] + [(77, -900, 900)]
    rx = [(patient, "T", 0) for patient in periods]
    assert sorted(entries(rx, enrolment=rows)) == [1, 3, 4, 7]
    assert sorted(entries(rx, enrolment=rows, cohort={"allowed_gap_days": 1})) == [1, 3, 4, 5, 6, 7]


@pytest.mark.slow
def test_a_later_use_enters_only_if_asked_and_after_a_washout_without_any_study_drug():
    rx = [(1, "C", -900), (1, "T", -900 + 366), (1, "C", 500)]  # the first is 100 days into enrolment
    rx += [(2, "C", -900), (2, "T", -900 + 365)]
    rx += [(3, "C", -900, 2), (3, "T", -900 + 366)]  # still in hand on the washout's first day
    rx += [(4, "T", 0), (4, "C", 1), (4, "C", 700)]
    assert entries(rx) == {4: ("T", 0)}
    assert entries(rx, cohort={"first_use": "after_washout"}) == {1: ("T", -534), 4: ("T", 0)}


def test_same_day_starters_are_counted_and_excluded_or_have_an_arm_of_their_own():
    rx = [(1, "T", 0), (1, "C", 0), (2, "T1", 0), (2, "T2", 0), (3, "C", 0), (3, "T", 1)]
    with building(claims_study(rx)) as warehouse:
        assert entries_of(warehouse) == {2: ("T", 0), 3: ("C", 0)}
        assert warehouse.attrition().head(4)[["step", "arm", "patients", "removed"]].to_numpy().tolist() == [
            ["Had a study drug", "C", 3, 0],
            ["Had a study drug", "T", 3, 0],
            ["Started one study drug only", "C", 2, 1],
            ["Started one study drug only", "T", 2, 1],
        ]
    with building(claims_study(rx, cohort={"combination_arm": "both"})) as warehouse:
        assert (entries_of(warehouse)[1], warehouse.targets) == (("both", 0), ["T", "both"])


def test_age_counts_completed_years_and_calendar_limits_hold_their_own_days():
    eighteenth = -(18 * 365 + 5)
    born = [
        (1, eighteenth),
        (2, eighteenth + 1),
        (3, -25_000),
        (4, -25_000),
        (5, -25_000),
        (6, None),
        (7, -40_000),
    ]
    rx = [(1, "T", 0), (2, "T", 0), (3, "T", -11), (4, "T", -10), (5, "T", 1), (6, "T", 0), (7, "T", 0)]
    limits = {"min_age": 18, "max_age": 90, "first_index_date": on(-10), "last_index_date": on(0)}
    assert sorted(entries(rx, patients=born, cohort=limits)) == [1, 4]


def test_rules_see_their_window_alone_and_each_is_a_step():
    dx = [(1, "htn", -30), (2, "htn", -31), (3, "htn", 0), (4, "htn", -1), (4, "cancer", -900)]
    dx += [
        (5, "htn", -1),
        (5, "cancer", 0),
        (6, "htn", -1),
        (6, "cancer skin", -1),
        (901, "htn", -1),
        (902, "htn", -1),
    ]
    cohort = {
        "include": {"hypertension": {"in": "dx", "codes": "htn", "lookback_days": 30}},
        "exclude": {
            "cancer": {"in": "dx", "codes": "canc*", "except": "cancer skin", "lookback_days": "all"}
        },
    }
    with building(claims_study([(n, "T", 0) for n in range(1, 7)], dx, cohort=cohort)) as warehouse:
        assert sorted(entries_of(warehouse)) == [1, 3, 6]
        removed = warehouse.attrition().query("arm == 'T' and removed > 0")
    assert removed[["step", "removed"]].to_numpy().tolist() == [
        ["With hypertension", 1],
        ["Without cancer", 2],
    ]


def test_a_patient_in_an_earlier_and_a_later_cohort_has_a_window_in_each():
    rx, dx = (
        [(1, "C", -600), (1, "T", 0), (2, "T", -600), (2, "C", -500)],
        [(1, "old", -610), (1, "new", -10)],
    )
    found = []
    for limits in ({"first_index_date": on(-100)}, {"study_end": on(-101), "comparator_only": True}):
        study = claims_study(rx, dx, cohort={"first_use": "after_washout"} | limits)
        study["dimensions"]["dx"]["candidates"] = True
        found.append(read(study, counts_of))
    assert found == [{(1, "dx", "new"): 1}, {(1, "dx", "old"): 1}]


def test_study_drugs_leave_every_dimension_on_their_table_and_do_not_come_back_through_a_group():
    arms = {"T": {"in": "rx", "codes": ["C08.1"]}, "C": {"in": "rx", "codes": ["C09*"]}}
    rx = [(1, "C08.1", 0), (2, "C09.1", 0), (2, "C08.2", 0), (2, "A10.1", 0)]
    study = claims_study(rx, [(1, "C08.1", -1)], cohort={"arms": arms}, bare=True)
    window = {"candidates": True, "include_index_day": True}
    given = study["dimensions"]
    study["dimensions"] = given | {
        "classes": given["rx"] | window | {"truncate": 3},
        "dx": given["dx"] | window,
    }
    assert read(study, counts_of) == {
        (2, "classes", "C08"): 1,
        (2, "classes", "A10"): 1,
        (1, "dx", "C08.1"): 1,
    }


@pytest.mark.slow
def test_one_long_table_keeps_a_diagnosis_that_is_spelt_like_a_study_drug():
    rows = [(1, "T", 0, "rx"), (2, "C", 0, "rx"), (2, "other", 0, "rx"), (2, "T", -1, "dx")]
    long = {
        "from": table(rows, patient_id="int64", code="string", date="date", kind="string"),
        "date": "date",
    }
    dimensions = {name: long | {"filter": {"kind": name}, "include_index_day": True} for name in ("rx", "dx")}
    assert read(claims_study([(1, "T", 0), (2, "C", 0)], dimensions=dimensions), counts_of) == {
        (2, "dx", "T"): 1,
        (2, "rx", "other"): 1,
    }


def test_a_supplied_cohort_is_screened_too_and_may_name_its_study_drugs():
    cohort = {"arms": {}, "from": cohort_of("TTCC"), "washout_days": 100, "study_drugs": ARMS["T"]}
    rx = [(patient, code, -1) for patient in (1, 2, 3, 4) for code in ("T1", "other")]
    study = claims_study(rx, enrolment=[(2, -99, 9), (4, -500, -1)], cohort=cohort)
    study["dimensions"]["rx"]["candidates"] = True
    assert read(study, counts_of) == {(1, "rx", "other"): 1, (3, "rx", "other"): 1}


@pytest.mark.slow
def test_without_a_table_of_enrolment_everyone_is_observed_between_two_dates():
    cohort = {"data_start": on(-400), "study_end": on(10)}
    study = claims_study([(1, "T", -35), (2, "T", -36), (3, "T", 11)], cohort=cohort)
    assert read(study | {"enrolment": None, "patients": None}, entries_of) == {1: ("T", -35)}


def test_ids_that_are_text_in_the_drugs_stay_whole_beside_integer_ids_elsewhere():
    study = claims_study(cohort={"data_start": on(-400), "study_end": on(10)}, dx=[(7, "bleed", 3)])
    rx = table([("7", "T", 0), ("x8", "C", 0)], patient_id="string", code="string", date="date")
    study["dimensions"]["rx"] = {"from": rx, "date": "date", "candidates": False}
    with building(study | {"enrolment": None, "patients": None}) as warehouse:
        sample = warehouse.sample("T", "y")
    assert (list(sample.patients.patient_id), list(sample.outcome.values)) == (["7", "x8"], [1, 0])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rx": [(1, "T", None)]}, "cohort.arms: records of a study drug have no patient id or no date"),
        ({"enrolment": [(901, 5, -5)]}, "enrolment: periods have no start, or end before it .* the id 901"),
        ({"enrolment": [(901, -900, None)]}, "open-ended .* `cohort.study_end`"),
        ({"enrolment": [(901, -900, 2_900_000)]}, "open-ended .* `cohort.study_end`"),
        ({"patients": [(901, -9000), (901, -9001)]}, "patients: the id 901 is in rows that differ"),
        (
            {"deaths": [(901, -1)]},
            'nobody is left in the arm T: the last 1 fail the rule "Alive on the index',
        ),
        ({"rx": [(1, "C", 0)], "bare": True}, "nobody starts in the arm T. Check its codes"),
        ({"cohort": {"follow_up": "as_treated"}}, "state no supply .* `default_supply_days`"),
        ({"dx": [(901, "bleed", 1), (902, "Bleed", 1)]}, "Bleed and bleed, which differ only in case"),
    ],
)
@pytest.mark.slow
def test_data_that_would_give_a_wrong_cohort_are_refused(settings, message):
    with pytest.raises(InputError, match=message), building(claims_study(**settings)):
        pass
