"""Random patients and designs, crowded into few days so that every boundary is met often."""

from random import Random

from hypothesis import strategies as st

from tests.models.cohorts.claims import ARMS, claims_study, on

CODES = {"rx": ["T1", "T2", "C1", "C2", "X1", "other"], "dx": ["a1", "a2", "a3", "b", "bleed"]}
ADULT = -6575  # born on 1 June 2002, and so 18 on day 0


def random_patients(seed, size=400):
    draw = Random(seed)

    def records(name, most):
        supplies = [None, 1, 3, 6]
        return [
            (draw.choice(CODES[name]), draw.randint(-20, 25), draw.choice(supplies))
            for _ in range(draw.randint(0, most))
        ]

    def period():
        start = draw.randint(-45, 5)
        return start, start + draw.randint(0, 60)

    def patient():
        rx = records("rx", 5)
        refills = [
            (code, day + draw.randint(0, 9), 4) for code, day, _ in rx[:2] for _ in range(draw.randint(0, 3))
        ]
        together = [(draw.choice(CODES["rx"]), day, 3) for _, day, _ in rx if draw.random() < 0.15]
        return {
            "rx": rx + refills + together,
            "dx": records("dx", 12),
            "periods": [period() for _ in range(draw.randint(1, 4))],
            "death": draw.choice([None, None, draw.randint(-10, 30)]),
            "born": ADULT + draw.choice([-4000, -4000, draw.randint(-20, 20)]),
        }

    return {id_: patient() for id_ in range(1000, 1000 + size)}


def histories(codes):
    return st.fixed_dictionaries(
        {"lookback_days": st.sampled_from([15, 30, "all"]), "min_days": st.integers(1, 2)},
        optional={"include_index_day": st.booleans()},
    ).map(lambda window: {"in": "dx"} | codes | window)


def blocks(**fields):
    return st.fixed_dictionaries({name: st.sampled_from(values) for name, values in fields.items()})


EVERY_FOLLOW_UP = st.fixed_dictionaries(
    {"death_after_cover_days": st.sampled_from([30, 4, 0])},
    optional={"start_day": st.sampled_from([0, 1, 3])},
)
FOLLOW_UPS = {
    "intention_to_treat": blocks(),
    "fixed": blocks(days=[3, 10], early_leavers=["censor", "exclude", "no_event"]),
    "as_treated": blocks(
        grace_days=[0, 1, 3],
        default_supply_days=[2],
        stockpile=[False, True],
        switching=["censor", "ignore"],
    ),
}
DESIGNS = st.fixed_dictionaries(
    {
        "arms": st.sampled_from([ARMS, ARMS | {"X": {"in": "rx", "codes": ["X1"]}}]),
        "targets": st.just(["T"]),
        "first_use": st.sampled_from(["ever", "after_washout"]),
        "washout_days": st.sampled_from([5, 0, 12]),
        "allowed_gap_days": st.sampled_from([0, 1, 6]),
        "combination_arm": st.sampled_from([None, "both"]),
        "first_index_date": st.sampled_from([-30, -15]),
        "study_end": st.sampled_from([60, 15]),
        "min_age": st.sampled_from([18, 0]),
        "include": st.dictionaries(st.just("a"), histories({"codes": ["a*"], "except": ["a3"]})),
        "exclude": st.dictionaries(st.just("b"), histories({"codes": ["b"]})),
        "histories": st.fixed_dictionaries({"h": histories({"codes": ["a3", "b"]})}),
    }
)
OUTCOMES = blocks(exclude_prior_days=["all", 0, 4], death=[False, True]).map(
    lambda own: {"in": "dx", "codes": ["bleed"]} | own
)


def study_of(patients, cohort, outcome):
    def rows(name):
        return [(id_, *row) for id_, patient in patients.items() for row in patient[name]]

    return claims_study(
        rows("rx"),
        rows("dx"),
        enrolment=rows("periods"),
        deaths=[(id_, patient["death"]) for id_, patient in patients.items()],
        patients=[(id_, patient["born"], "F") for id_, patient in patients.items()],
        cohort=cohort | {name: on(cohort[name]) for name in ("first_index_date", "study_end")},
        outcomes={"y": outcome},
        bare=True,
    )
