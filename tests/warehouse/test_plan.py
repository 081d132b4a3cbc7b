"""The order of a study's models and checks, which the runner and the compiled scripts share."""

from types import SimpleNamespace

import pytest

from hdps_duck import templates
from hdps_duck.errors import InputError
from hdps_duck.study.loading import load_study
from hdps_duck.warehouse.compile import compile_study
from hdps_duck.warehouse.exported_vars import exported_variables
from hdps_duck.warehouse.plan import Check, Model, Plan
from tests.engines import small
from tests.models.inline import built, records_of, study_of

STUDY = load_study(small.study())


def plan_of(data=None):
    return Plan(exported_variables(STUDY) | {"is_compiled": True}, "postgres", str, {}, data)


def work_of(steps):
    return [step for step in steps if isinstance(step, Model | Check)]


@pytest.fixture(scope="module")
def whole():
    return work_of(plan_of().all_steps())


def test_each_step_comes_once_and_after_all_that_it_reads(whole):
    done = []
    for step in whole:
        assert step.name not in done
        assert step.rendered.is_enabled, step.name
        assert set(step.rendered.refs) <= set(done), step.name
        done.append(step.name)
    assert {"hdps_cohort", "hdps_ranking", "hdps_check_records"} <= set(done)


def test_no_check_that_the_study_enables_is_left_out(whole):
    plan, checks = plan_of(), templates.files("tests")
    enabled = {
        name for name in checks if name.startswith("hdps_check_") and plan.render(checks[name]).is_enabled
    }
    assert {step.name for step in whole if isinstance(step, Check)} == enabled


def test_the_scripts_are_the_steps_of_the_plan(whole, tmp_path):
    scripts = [script.stem[4:] for script in compile_study(STUDY, "postgres", tmp_path)]
    assert scripts == [*(step.name for step in whole), "hdps_seal"]


def test_a_plan_gives_only_what_a_model_needs_and_nothing_twice():
    plan = plan_of()
    first = {step.name for step in work_of(plan.steps(["hdps_cohort"]))}
    second = {step.name for step in work_of(plan.steps(["hdps_cohort", "hdps_histogram"]))}
    assert "hdps_cohort" in first
    assert "hdps_code_counts" in second
    assert not first & second
    assert "hdps_ranking" not in first | second


def test_a_check_that_can_find_nothing_is_skipped_where_the_data_can_be_seen(whole):
    checks = [step for step in whole if isinstance(step, Check)]
    conditional = {check.name for check in checks if "only_if" in check.rendered.meta}
    empty = SimpleNamespace(has_rows=lambda table: False)
    run = {step.name for step in plan_of(empty).all_steps() if isinstance(step, Check)}
    assert conditional
    assert run == {check.name for check in checks} - conditional


def test_asking_for_a_model_that_the_study_does_not_use_is_an_error():
    with built(study_of(records_of((1, "a")))) as warehouse:
        with pytest.raises(InputError, match="hdps_periods: this study does not use that model"):
            warehouse.table("hdps_periods")
        with pytest.raises(InputError, match="There is no model 'hdps_period'"):
            warehouse.table("hdps_period")
