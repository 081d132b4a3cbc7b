import pandas as pd
import pytest

from hdps_duck import load_study
from hdps_duck.app.server import serving
from hdps_duck.app.state import AppState
from tests.browser import browser, page  # noqa: F401

pytestmark = pytest.mark.browser


def press(page, name):  # noqa: F811
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def run(page, out):  # noqa: F811
    """Run, and give the primary estimate, which the page must show as the output folder holds it."""
    press(page, "Run")
    page.get_by_role("button", name="Run", exact=True).wait_for(timeout=180_000)
    press(page, "Estimates")
    estimate = pd.read_csv(out / "estimates.csv").set_index("analysis")["estimate"]["hdps"]
    assert page.locator(".primary td").nth(1).inner_text().startswith(f"{estimate:.2f} (")
    return estimate


def test_open_change_exclude_rerun_and_save(page, study_file, hostile):  # noqa: F811
    out, before = study_file.with_name("study_app_results"), study_file.read_text("utf-8")
    with serving(AppState(study_file.parent)) as address:
        page.goto(address)
        press(page, "study.yml")
        assert page.locator("h1").inner_text() == "<script>alert(1)</script> study"
        page.get_by_label("Covariates to select").fill("2")
        for adjustment, default in (("matching", "att (default)"), ("", "ate (default)")):
            page.get_by_label("Adjustment", exact=True).select_option(adjustment)
            assert page.get_by_label("Estimand").locator("option:checked").inner_text() == default
        page.get_by_label("Estimand").select_option("att")
        adjusted = run(page, out)

        press(page, "Covariates")
        assert hostile in page.locator(".covariates .name").first.inner_text()
        press(page, f"Exclude dx {hostile}, once")
        assert "settings have changed" in page.locator(".warning").inner_text()
        assert run(page, out) > 1.4 * adjusted  # the confounder is gone
        assert f"{adjusted:.2f} (" in page.locator(".primary .soft").inner_text()
        assert hostile not in set(pd.read_csv(out / "covariates.csv")["code"])

        assert study_file.read_text("utf-8") == before
        press(page, "Save")
        page.goto(page.get_by_role("link", name="Open the full report").evaluate("link => link.href"))
        page.locator(".canvas svg").first.wait_for()
        assert page.locator("h1").inner_text() == "<script>alert(1)</script> study"

    study = load_study(study_file)
    assert (study.analysis.estimand, study.dimensions["dx"].exclude_groups) == ("att", [hostile])
    assert "  k: 2   # as registered\n" in study_file.read_text("utf-8")


def test_a_fault_in_the_data_is_shown_and_can_be_mended(page, study_file):  # noqa: F811
    study_file.write_text(study_file.read_text("utf-8").replace("[age]", "[agee]"), "utf-8")
    state = AppState(study_file.parent, blind=True)
    state.open("study.yml")
    with serving(state) as address:
        page.goto(address)
        press(page, "Run")
        assert "Did you mean 'age'?" in page.get_by_role("alert").inner_text(timeout=180_000)
        page.get_by_text("Cohort", exact=True).click()
        page.get_by_label("Predefined covariates").fill("age")
        press(page, "Run")
        assert "withheld" in page.locator(".primary").inner_text(timeout=180_000)
        press(page, "Covariates")
        assert page.locator(".covariates tr").count() > 2
