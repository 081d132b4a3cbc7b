"""From the runs of several sites, through their exports, to the pooled tables and page."""

import json
import shutil
import zipfile
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.stats.meta_analysis import combine_effects

import hdps_duck
from hdps_duck import InputError
from hdps_duck.network import bundles as reading
from hdps_duck.results.protocol import protocol_digests
from hdps_duck.topics.controls.systematic_error import fit_null
from tests.commands import status_of

HOSTILE = "=cmd|'<script>alert(1)</script>"
CONTROLS = ["control_1", "control_2", "control_3"]


def site_data(seed, size=1500, pull=0.0):
    """`pull` ties treatment to age so strongly that there is no equipoise."""
    random = np.random.default_rng(seed)
    age = random.normal(size=size)
    treated = random.random(size) < 1 / (1 + np.exp(-pull * age))
    risks = {"common": 0.2 * (1 + treated / 2), "rare": 0.003, "fell": 0.3} | dict.fromkeys(
        CONTROLS, 0.1 + 0.03 * treated
    )
    events = {name: (random.random(size) < risk) * 1 for name, risk in risks.items()}
    people = {"patient_id": range(size), "treatment": np.where(treated, "new", "old"), "age": age}
    return pd.DataFrame(people | events | {"days": random.integers(1, 500, size)})


def protocol(data, **blocks):
    outcomes = {name: {"event": name, "time": "days"} for name in ("common", "rare", *CONTROLS)}
    return {
        "name": HOSTILE,
        "cohort": {"from": data, "comparator": "old", "covariates": ["age"]},
        "outcomes": outcomes | {"fell": {"event": "fell"}},
        "negative_controls": {"outcomes": ["control_*"], "min_controls": 3},
        "diagnostics": {"max_ease": 1},
        "labels": {"outcomes": {"common": "A common <event>"}},
    } | blocks


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    """Three sound sites, of which only `c` withholds its small profiles, and one without equipoise."""
    folder, results = tmp_path_factory.mktemp("network"), {}
    for seed, name in enumerate("abcd"):
        study = protocol(
            site_data(seed, pull=12 * (name == "d")), report={"share_small_profiles": name != "c"}
        )
        results[name] = hdps_duck.run(study, report=False)
        results[name].export(
            folder / name, figures=(), documents=False, site=HOSTILE if name == "b" else None
        )
    pooled = hdps_duck.pool([folder / name for name in "abcd"], folder / "pooled")
    return folder, results, pooled


def row_of(table, outcome, analysis="predefined", **others):
    return table.query(
        " and ".join(
            f"{key} == {value!r}"
            for key, value in ({"outcome": outcome, "analysis": analysis} | others).items()
        )
    )


def test_weighted_sites_pool_with_their_robust_errors_and_a_failing_site_is_left_out(network):
    _, results, pooled = network
    for outcome, measure in (("common", "hazard_ratio"), ("fell", "risk_ratio")):
        own = pd.concat([row_of(results[name].estimates, outcome, measure=measure) for name in "abc"])
        theirs = combine_effects(np.log(own.estimate.to_numpy()), own.std_error.to_numpy() ** 2)
        fixed = row_of(pooled.estimates, outcome, measure=measure, pooling="fixed").iloc[0]
        assert (np.log(fixed.estimate), fixed.std_error) == pytest.approx(
            (theirs.mean_effect_fe, theirs.sd_eff_w_fe), abs=3e-3
        )
        assert (fixed.sites, fixed.sites_left_out) == (3, 1)
    left_out = row_of(pooled.sites, "common", site="d").iloc[0]
    assert (
        left_out.status.startswith("left out: fails")
        and "equipoise" in left_out.status
        and left_out.estimate > 0
    )


def test_failing_sites_can_be_kept_and_leaving_one_out_equals_pooling_the_others(network):
    folder, _, pooled = network
    everyone = hdps_duck.pool([folder / name for name in "abcd"], include_failed=True)
    assert row_of(everyone.estimates, "common").sites.tolist() == [4, 4]
    columns = ["estimate", "ci_lower", "ci_upper"]
    without = row_of(everyone.leave_one_out, "common", without="d")[columns]
    np.testing.assert_allclose(without, row_of(pooled.estimates, "common")[columns], rtol=2e-3)


def test_small_profiles_leave_only_if_the_site_says_so(network):
    folder, _, pooled = network
    withheld = pd.read_csv(folder / "c" / "profiles.csv").query("outcome == 'rare'")
    assert set(withheld.kind) == {"masked"} and withheld[["log_likelihood", "slope"]].isna().all(axis=None)
    assert row_of(pooled.sites, "rare", site="c").status.item() == "withheld: small counts"
    page = (folder / "pooled" / "report.html").read_text(encoding="utf-8")
    assert "Missing from this estimate: c (withheld: small counts)" in page
    rows = pd.concat([site_data(seed).assign(site=seed) for seed in (0, 1)])
    whole = PHReg(
        rows.days, (rows[["treatment"]] == "new") * 1.0, rows.rare, strata=rows.site, ties="efron"
    ).fit()
    both = hdps_duck.pool([folder / "a", folder / "b"], include_failed=True).estimates
    assert row_of(both, "rare", "crude", pooling="fixed").estimate.item() == pytest.approx(
        np.exp(whole.params[0]), rel=1e-3
    )


def test_a_shared_profile_tells_only_rounded_events(tmp_path):
    """The slopes at the two ends of a profile are in the ratio of the arms' events."""
    data = site_data(0)
    data["rare"] = (data.groupby("treatment").cumcount() < data.treatment.map({"new": 12, "old": 9})) * 1
    result = hdps_duck.run(protocol(data), report=False)
    result.export(tmp_path / "bundle", figures=(), documents=False)
    exact, shared = (
        row_of(each, "rare", "crude").slope
        for each in (result.profiles, pd.read_csv(tmp_path / "bundle" / "profiles.csv"))
    )
    assert exact.iloc[[0, -1]].tolist() == pytest.approx([12, -9], abs=0.2)
    assert shared.iloc[0] / shared.iloc[-1] == pytest.approx(-10 / 10, abs=0.02)


def test_pooled_controls_calibrate_the_pooled_estimate(network):
    *_, pooled = network
    fixed = row_of(pooled.estimates, "common", pooling="fixed").iloc[0]
    controls = pooled.controls.query("analysis == 'predefined' and pooling == 'fixed' and sites == 3")
    null = fit_null(np.log(controls.estimate.to_numpy()), controls.std_error.to_numpy())
    assert list(controls.outcome) == CONTROLS and null.mean > 0.1
    assert fixed.calibrated_estimate == pytest.approx(fixed.estimate / np.exp(null.mean))


def test_the_text_of_a_bundle_stays_text(network):
    folder, *_ = network
    page = (folder / "pooled" / "report.html").read_text(encoding="utf-8")
    assert (
        "<script>alert(1)" not in page
        and "&lt;script&gt;alert(1)" in page
        and "A common &lt;event&gt;" in page
    )
    assert "'" + HOSTILE in set(pd.read_csv(folder / "pooled" / "sites.csv").site)


def test_the_command_reads_archives_however_they_were_packed_and_keeps_other_files(network, tmp_path, capsys):
    folder, results, _ = network
    results["a"].export(tmp_path / "a.zip", figures=(), documents=False)
    shutil.make_archive(str(tmp_path / "packed"), "zip", folder, "c")
    command = ["pool", str(tmp_path / "a.zip"), str(tmp_path / "packed.zip"), "--out", str(tmp_path / "out")]
    assert [status_of(*command) for _ in range(2)] == [0, 0]
    assert "packed is missing for rare (withheld: small counts)" in capsys.readouterr().out
    assert set(pd.read_csv(tmp_path / "out" / "estimates.csv").pooling) == {"fixed", "random"}
    (tmp_path / "out" / "estimates.csv").write_text("mine", encoding="utf-8")
    assert status_of(*command) == 2
    assert (tmp_path / "out" / "estimates.csv").read_text(encoding="utf-8") == "mine"


def test_the_protocol_ignores_where_the_data_are_and_nothing_else():
    def digests(cohort=None, **blocks):
        given = protocol("here.csv", **blocks)
        return protocol_digests(hdps_duck.load_study(given | {"cohort": given["cohort"] | (cohort or {})}))

    local = {"from": "there.xlsx", "id": "pid", "sheet": "Cohort", "date_format": "day_first"}
    elsewhere = digests(
        local, name="Other", database="a.duckdb", report={"min_count": 10}, analysis={"estimand": "ate"}
    )
    assert elsewhere == digests()
    changed = [
        digests({"covariates": ["age", "sex"]}),
        digests({"filter": {"sex": "F"}}),
        digests(analysis={"ranking": "bross_lasso"}),
        digests(diagnostics={"max_smd": 0.2}),
        digests(sensitivity={"short": {"cohort": {"follow_up": {"days": 30}}}}),
        digests(sensitivity={"short": {"cohort": {"follow_up": {"days": 60}}}}),
    ]
    assert len({str(each) for each in [digests(), *changed]}) == 1 + len(changed)


def test_bundles_that_cannot_be_pooled_are_refused_with_the_cause(network, tmp_path):
    folder, results, _ = network
    results["a"].export(tmp_path / "again.zip", figures=(), documents=False, site="again")
    runs = {
        "rerun": hdps_duck.run(protocol(site_data(0), report={"share_small_profiles": True}), report=False),
        "other": hdps_duck.run(
            protocol(site_data(9), analysis={"estimand": "att"}), tmp_path / "run", report=False
        ),
        "blind": hdps_duck.run(protocol(site_data(9)), report=False, blind=True),
    }
    for name, result in runs.items():
        result.export(tmp_path / name, figures=(), documents=False)
    results["c"].export(tmp_path / "a", figures=(), documents=False)
    assert not (tmp_path / "blind" / "profiles.csv").exists()
    causes = {
        "again.zip": "hold the same results",
        "rerun": "hold the same results",
        "other": "different protocols, which differ in analysis",
        "blind": "from a blind run",
        "a": "both from the site 'a'",
        "run": "the output folder of a run",
        "nothing": "does not exist",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            hdps_duck.pool([folder / "a", tmp_path / name], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def edited(change, name="profiles.csv", *, is_signed=True):
    """Damage to a table. If it is signed, export.json vouches for it."""

    def damage(folder):
        change(pd.read_csv(folder / name)).to_csv(folder / name, index=False)
        record = json.loads((folder / "export.json").read_bytes())
        record["pooling"]["files"] |= (
            {name: sha256((folder / name).read_bytes()).hexdigest()} if is_signed else {}
        )
        (folder / "export.json").write_text(json.dumps(record), encoding="utf-8")

    return damage


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (edited(lambda rows: rows, is_signed=False), "profiles.csv was changed after the export"),
        (edited(lambda rows: rows[1:]), "not that of a likelihood"),
        (edited(lambda rows: rows.assign(slope=-rows.slope)), "not that of a likelihood"),
        (edited(lambda rows: rows.assign(log_likelihood=np.inf)), "not that of a likelihood"),
        (edited(lambda rows: rows.drop(columns="slope")), "slope"),
        (edited(lambda rows: rows.assign(estimate=-1), "estimates.csv"), "impossible estimate"),
        (edited(lambda rows: rows.assign(outcome=None), "estimates.csv"), "a name that is missing"),
        (lambda folder: (folder / "controls.csv").unlink(), "controls.csv is missing"),
        (lambda folder: (folder / "export.json").write_bytes(b'{"name": '), "damaged"),
        (lambda folder: (folder / "export.json").write_bytes(b"[" * 100_000), "damaged"),
        (lambda folder: (folder / "export.json").write_bytes(b'{"name": 1}'), "no valid 'name'"),
        (
            lambda folder: (folder / "export.json").write_bytes(
                b'{"name": "", "blind": false, "versions": {}}'
            ),
            "earlier release",
        ),
    ],
)
def test_a_damaged_bundle_is_refused(network, tmp_path, damage, cause):
    damage(shutil.copytree(network[0] / "a", tmp_path / "a"))
    with pytest.raises(InputError, match=cause):
        hdps_duck.pool([tmp_path / "a"])


def test_an_archive_that_is_cut_short_or_unpacks_past_the_limit_is_refused(network, tmp_path):
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04" + bytes(100))
    with zipfile.ZipFile(tmp_path / "large.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export.json", b" " * (reading.MAX_RECORD_BYTES + 1))
    for name, cause in {"cut.zip": "is damaged", "large.zip": "larger than the limit of 8 MB"}.items():
        with pytest.raises(InputError, match=cause):
            hdps_duck.pool([tmp_path / name])


@pytest.mark.slow
def test_ten_sites_pool_to_the_hazard_ratio_of_all_their_rows(public_data, tmp_path):
    rows = pd.read_csv(public_data / "ten_sites" / "populations.csv.gz")
    for site, own in rows.groupby("site"):
        study = {
            "cohort": {
                "from": own,
                "id": "rowId",
                "treatment": "x",
                "comparator": "0",
                "categorical": ["stratumId"],
            },
            "outcomes": {"y": {"event": "y", "time": "time"}},
            "analysis": {"adjustment": "strata", "exact": ["stratumId"]},
            "report": {"share_small_profiles": True},
        }
        hdps_duck.run(study, report=False).export(tmp_path / f"{site}.zip", figures=(), documents=False)
    pooled = hdps_duck.pool(sorted(tmp_path.glob("*.zip")), tmp_path / "out")
    fixed = row_of(pooled.estimates, "y", pooling="fixed").iloc[0]
    assert (fixed.sites, fixed.estimate) == (10, pytest.approx(2.914644, rel=1e-4))
