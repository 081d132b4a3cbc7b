"""The app as its user meets it, in Chromium."""

import json
import shutil
import zipfile
from contextlib import ExitStack

import pandas as pd
import pytest

from hdps_duck import load_study
from hdps_duck.app.server import serving
from hdps_duck.app.state import AppState
from hdps_duck.simulation import Scenario, write_simulation
from tests.browser import browser, page  # noqa: F401

pytestmark = pytest.mark.browser
expect = pytest.importorskip("playwright.sync_api").expect
LONG = 240_000  # milliseconds, for the work of another process
K, ADJUSTMENT = ("analysis", "k"), ("analysis", "adjustment")


class Tab:
    """A tab of the browser on the app."""

    def __init__(self, page):  # noqa: F811
        self.page = page

    def field(self, *at):
        return self.page.locator(f"[name='{json.dumps(at)}']")

    def beside(self, *at):
        """All that belongs to a field: its label, its mistakes, its offers and its search."""
        return self.field(*at).locator("..")

    def press(self, name):
        with self.page.expect_navigation(timeout=LONG):
            self.page.get_by_role("button", name=name, exact=True).click()

    def finish(self, name):
        """Press a button that starts some work, and wait until the page shows that it has ended."""
        self.press(name)
        self.page.get_by_role("button", name="Run", exact=True).wait_for(timeout=LONG)
        self.page.wait_for_load_state()

    def unfold(self, title):
        self.page.locator("summary").filter(has_text=title).first.click()

    def pick(self, at, search, code):
        """Find a code in the data, and add it to a list."""
        codes = self.beside(*at, "codes")
        codes.get_by_role("searchbox").fill(search)
        codes.get_by_role("searchbox").press("Enter")
        codes.get_by_role("button", name=f"Add {code}", exact=True).click(timeout=LONG)

    def add(self, noun, name):
        self.page.get_by_label(f"Name of a new {noun}").fill(name)
        self.press(f"Add the {noun}")

    def text(self, selector="main"):
        return " ".join(self.page.locator(selector).all_inner_texts())

    def another(self):
        """A second tab at the same address. Its dialogs do not fail the test."""
        other = Tab(self.page.context.new_page())
        other.page.goto(self.page.url)
        return other


@pytest.fixture
def start(page):  # noqa: F811
    """A function that starts an app on a folder or a study file, and shows it."""
    with ExitStack() as apps:

        def start(path, **options):
            state = AppState(path if path.is_dir() else path.parent, **options)
            if not path.is_dir():
                state.open(path.name)
            page.goto(apps.enter_context(serving(state)))
            return Tab(page)

        yield start
        for tab in page.context.pages:  # An open page would complain that its app has closed.
            tab.close()


@pytest.fixture
def with_runs(study_with_runs, tmp_path):
    """A study whose data are where they were, and whose history has three runs."""
    shutil.copytree(study_with_runs.with_name("study_app_results"), tmp_path / "out")
    return study_with_runs, tmp_path / "out"


def estimate(out, run):
    table = pd.read_csv(out / "history" / "study" / str(run) / "estimates.csv")
    row = table[table["analysis"] == "hdps"].iloc[0]
    return f"{row.estimate:.2f} ({row.ci_lower:.2f} to {row.ci_upper:.2f})"


def test_from_a_folder_of_csv_files_to_the_downloaded_bundle(start, tmp_path):
    scenario = Scenario(patients=1200, arms={"ACEI": 1, "CCB": 1}, codes=60, risk=0.2, form="claims")
    write_simulation(scenario, tmp_path / "made", format="csv")
    (data := tmp_path / "data").mkdir()
    for name in ("patients", "enrolment", "deaths", "dx", "dx_labels", "rx", "rx_labels", "truth"):
        shutil.copy(tmp_path / "made" / f"{name}.csv", data)
    tab = start(data)
    tab.press("Draft the study")

    assert "truth.csv" in tab.text() and tab.field("enrolment", "start").input_value() == "start_date"
    for arm, name, code in (("target", "CCB", "2.5.2.1"), ("comparator", "ACEI", "2.5.1.1")):
        tab.pick(("cohort", "arms", arm), name, code)
        tab.field("labels", "arms", arm).fill(name)
    tab.pick(("outcomes", "outcome"), "290", "290.0")
    tab.press("Run")
    assert "First confirm" in tab.text()
    tab.press("Confirm these answers")

    tab.add("exclusion criterion", "diabetes")
    tab.pick(("cohort", "exclude", "diabetes"), "diabetes", "900.0")
    tab.add("outcome", "death")
    tab.field("outcomes", "death", "in").fill("")
    tab.field("outcomes", "death", "death").select_option("true")
    tab.add("sensitivity analysis", "first year")
    tab.field("sensitivity", "first year", "cohort", "follow_up", "days").fill("365")
    for name in ("top_50", "no_instruments"):
        tab.unfold(name)
        tab.press(f"Remove the sensitivity analysis {name}")
        tab.press("Remove it")

    tab.finish("Check the data")
    assert "Nothing stops the run" in tab.text() and "Without diabetes" in tab.text(".attrition")
    tab.finish("Run")
    out = data / "study_app_results"
    assert "CCB against ACEI" in tab.text() and estimate(out, 1) in tab.text(".primary")
    tab.press("Save")
    tab.finish("Prepare the masked export")
    with tab.page.expect_download() as download:
        tab.page.get_by_role("link", name="Download the masked export").click()

    with zipfile.ZipFile(download.value.path()) as bundle:
        assert {"report.html", "manuscript.docx", "supplement.docx", "tables.xlsx"} <= set(bundle.namelist())
        shared = pd.read_csv(bundle.open("estimates.csv"))
    assert set(shared["outcome"]) == {"outcome", "death"} and "first year" in set(shared["analysis"])
    assert (shared["n_target"].dropna() % 5 == 0).all()
    study = load_study(data / "study.yml")
    assert (study.cohort.arms["target"].codes, study.cohort.exclude["diabetes"].codes) == (
        ["2.5.2.1"],
        ["900.0"],
    )


def test_a_ready_cohorts_comparator_is_shown_to_be_confirmed(start, study_file, hostile):
    study_file.unlink()
    tab = start(study_file.parent)
    tab.press("Draft the study")
    assert "Which arm is the comparator?" in tab.beside("cohort", "comparator").inner_text()
    tab.field("cohort", "comparator").fill("")
    tab.beside("cohort", "comparator").get_by_role("button", name=f"yes {hostile}").click()
    tab.press("Design")
    tab = start(study_file)  # The questions and the answer outlive a restart.
    assert tab.field("cohort", "comparator").input_value() == f"yes {hostile}"
    expect(tab.page.get_by_role("button", name="Confirm these answers")).to_be_visible()


def test_a_rerun_without_a_covariate_waits_for_her_typing_when_it_ends(start, with_runs, hostile):
    study_file, out = with_runs
    before, tab = study_file.read_bytes(), start(study_file, out=out)
    assert tab.text("h1") == "<script>alert(1)</script> study"
    tab.press("Covariates")
    assert hostile in tab.page.locator(".covariates .name").first.inner_text()
    tab.press(f"Exclude dx {hostile}, once")
    assert "Run 3 is not of the study as it is now" in tab.text(".warning")
    tab.press("Run")
    tab.field(*K).fill("2")
    expect(tab.page.locator("#news")).to_contain_text("The work has ended", timeout=LONG)
    tab.page.keyboard.type("50")
    tab.press("Bring the page up to date")
    assert tab.field(*K).input_value() == "250" and "Covariates to select (k): 4 → 250" in tab.text(
        ".warning"
    )
    assert float(estimate(out, 4)[:4]) > 1.3 * float(estimate(out, 3)[:4])  # The confounder is gone.
    assert hostile not in tab.text(".covariates") and study_file.read_bytes() == before
    tab.page.goto(tab.page.get_by_role("link", name="Open the full report").evaluate("link => link.href"))
    tab.page.locator("svg").first.wait_for()
    assert tab.text("h1") == "<script>alert(1)</script> study"


def test_runs_are_labelled_and_compared_after_a_restart(start, with_runs):
    study_file, out = with_runs
    tab = start(study_file, out=out)
    # Run 3 only repeated run 2, so it is still compared with run 1.
    assert "Since run 1:" in tab.text(".about") and "Adjustment: default → matching" in tab.text(".about")
    assert "Matching. The treated (ATT)" in tab.text(".about") and not tab.text(".warning")
    cells = tab.page.locator(".primary td").all_inner_texts()
    assert (cells[1], cells[3]) == (estimate(out, 3), estimate(out, 1))
    checks = pd.read_csv(out / "diagnostics.csv").set_index(["analysis", "check"])["value"]
    assert f"{checks['hdps', 'equipoise']:.0%} could have had either (at least 20%)" in tab.text(
        ".diagnostics"
    )
    assert "hdPS in run 1" in tab.text(".diagnostics")
    assert f"sex: F\t{pd.read_csv(out / 'subgroups.csv')['estimate'][0]:.2f} (" in tab.text(".estimates")
    tab.unfold("Further analysis settings")
    assert "Count protective covariates as harmful" in tab.text("aside") and "rr_cd" not in tab.text("aside")

    tab.press("History")
    rows = tab.page.locator(".history tr").all_inner_texts()[1:]
    for row, label, run in zip(
        rows, ("No change", "Subgroups: added sex", "First run"), (3, 2, 1), strict=True
    ):
        assert label in row and estimate(out, run) in row and "could have had either" in row
    tab.press("Use the settings of run 1")
    tab.press("Go back")
    assert tab.field(*ADJUSTMENT).input_value() == ""
    tab.press("Remove run 2")
    tab.press("Remove it")
    assert "Run 2" not in tab.text(".history") and "No change" not in tab.text(".history")


def test_a_blind_app_shows_no_estimate_of_any_run(start, with_runs):
    study_file, out = with_runs
    blind = start(study_file, out=out, blind=True)
    blind.finish("Run")
    address, report = (
        blind.page.url,
        blind.page.get_by_text("Open the full report").evaluate("link => link.href"),
    )
    start(study_file, out=out).finish("Run")
    intervals = [estimate(out, run)[6:-1] for run in (1, 3, 5)]
    assert intervals[-1] in blind.text(".primary")

    for view in ("tab=history", "tab=estimates&run=5", "tab=estimates&beside=5", "tab=covariates&run=1"):
        blind.page.goto(f"{address.partition('?')[0]}?{view}")
        assert "Run 4" in blind.text() and not any(own in blind.page.content() for own in intervals)
    blind.page.goto(report)
    assert "blind" in blind.text("body") and not any(own in blind.page.content() for own in intervals)
    (out / "history" / "study" / "5" / "study-run-5.zip").write_bytes(b"the estimates")
    others = [report.replace("report/4", own) for own in ("report/5", "export/5")]
    assert [blind.page.request.get(own).status for own in others] == [404, 404]


def test_a_change_on_disk_is_noticed(start, study_file):
    tab, before = start(study_file), study_file.read_text("utf-8")
    study_file.write_text(before.replace("k: 4", "k: 3"), "utf-8")
    expect(tab.field(*K)).to_have_value("3", timeout=LONG)  # without a reload
    assert "changed on disk" in tab.text()

    tab.field("analysis", "top_codes").fill("7")
    study_file.write_text(before.replace("k: 4", "k: 2"), "utf-8")
    tab.press("Run")
    assert "press the button again" in tab.text() and not tab.text("#progress")
    assert [tab.field(*at).input_value() for at in (K, ("analysis", "top_codes"))] == ["2", "7"]


def test_nothing_typed_is_lost_without_a_question(start, study_file):
    first = start(study_file)
    second = first.another()
    second.field(*K).fill("3")
    second.field("analysis", "top_codes").fill("7")
    assert second.text("#saved") == "Unsaved changes"
    first.field(*K).fill("2")
    first.press("Save")
    expect(second.page.locator("#news")).to_be_visible(timeout=LONG)

    with second.page.expect_event("dialog") as asked:
        second.page.evaluate("setTimeout(() => location.reload())")
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()
    second.press("Covariates")
    assert "yours is 3, and the other is 2" in second.text("form")
    second.press("Keep mine")
    expect(first.field(*K)).to_have_value("3", timeout=LONG)
    assert (first.field("analysis", "top_codes").input_value(), first.text("#saved")) == (
        "7",
        "Unsaved changes",
    )
    second.page.close()

    first.press("Run")
    first.field(*K).fill("25")
    first.press("Stop")
    assert first.field(*K).input_value() == "25" and "was stopped" in first.text()

    first.press("Study file")
    first.page.locator("#text").press_sequentially("# my note\n")
    first.press("Discard changes")
    assert "Covariates to select (k): 2 → 25" in first.text("form")
    first.press("Keep them")
    assert "# my note" in first.page.locator("#text").input_value()
    first.press("Discard changes")
    first.press("Discard them")
    assert first.page.locator("#text").input_value() == study_file.read_text("utf-8")


def test_a_page_whose_app_has_closed_keeps_what_was_typed(page, state):  # noqa: F811
    with page.context.new_page() as own:
        with serving(state) as address:
            own.goto(address)
            (tab := Tab(own)).field(*K).fill("25")
        expect(own.locator("#news")).to_contain_text("does not answer", timeout=LONG)
        own.get_by_role("button", name="Save", exact=True).click()
        assert tab.field(*K).input_value() == "25"


def test_each_error_stands_at_its_field_or_line_until_it_is_mended(start, study_file):
    tab = start(study_file)

    def assert_marked(at, words):
        expect(tab.field(*at)).to_be_in_viewport()
        expect(tab.field(*at)).to_be_focused()
        assert tab.field(*at).get_attribute("aria-invalid") and words in tab.beside(*at).inner_text()

    tab.field(*K).fill("-5")
    tab.press("Design")
    tab.press("Run")
    assert_marked(K, "'-5' is not allowed")
    tab.field(*K).fill("5")
    assert not tab.text(".mistake, .problem")

    tab.unfold("Cohort")
    tab.field("cohort", "covariates").fill("agee")
    tab.unfold("Cohort")
    tab.finish("Check the data")
    assert_marked(("cohort", "covariates"), "Did you mean 'age'?")
    tab.field("cohort", "covariates").fill("age")
    tab.press("Study file")
    assert not tab.text(".mistake, .problem")

    text = tab.page.locator("#text")
    text.fill("#\n" * 80 + text.input_value().replace("[age]", "[age"))
    tab.press("Save")
    expect(tab.page.locator("#line-86 .mistake")).to_be_in_viewport()
    assert "cannot be read as YAML" in tab.text("#line-86")
    assert text.evaluate("text => text.value.slice(text.selectionStart)").startswith("  covariates: [age\n")


def test_matching_sets_aside_what_does_not_apply(start, study_file):
    further = "  truncate_percentile: 99   # caps\nsensitivity:\n  overlap: {estimand: overlap}\n"
    study_file.write_text(study_file.read_text("utf-8") + further, "utf-8")
    tab = start(study_file)
    estimand = tab.field("analysis", "estimand").locator("option:checked")
    tab.field(*ADJUSTMENT).select_option("matching")
    assert estimand.inner_text() == "The treated (ATT) (default)"
    tab.press("Save")
    assert "Cap weights at percentile (99) does not apply" in tab.text() and not tab.text(".mistake")
    assert estimand.inner_text() == "The treated (ATT) (default)"
    study = load_study(study_file)
    assert (study.analysis.adjustment, study.sensitivity["overlap"].adjustment) == ("matching", "weighting")
    tab.field(*ADJUSTMENT).select_option("")
    tab.press("Save")
    assert tab.field("analysis", "truncate_percentile").input_value() == "99"
    assert estimand.inner_text() == "Everyone (ATE) (default)"


def test_saving_changes_only_what_she_changed(start, study_file):
    text = study_file.read_text("utf-8").replace("[age]", "[ age,\n       sex ]").replace("\n", "\r\n")
    study_file.write_bytes(before := text.encode("utf-8-sig"))
    tab = start(study_file)
    tab.field("analysis", "horizons").fill("1,825")
    tab.press("Save")
    assert "Is '1,825' one number? Write 1825" in tab.beside("analysis", "horizons").inner_text()
    assert study_file.read_bytes() == before
    tab.field("analysis", "horizons").fill("1825")
    tab.press("Study file")
    tab.page.locator("#text").fill(tab.page.locator("#text").input_value().replace("k: 4", "k: 3"))
    tab.press("Save")
    assert study_file.read_bytes() == before.replace(b"k: 4", b"k: 3") + b"  horizons: [1825]\r\n"
