"""The shape of the package: which way imports point, and what the core may know of the rest."""

import ast
import json
import subprocess
import sys
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from hdps_duck.simulation import Scenario, write_simulation

PACKAGE = Path(__file__).parents[1] / "hdps_duck"
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): path for path in sorted(PACKAGE.rglob("*.py"))
}
# A part may import only from those before it.
LAYERS = """
    stopping passwords errors names folders progress registry remembering numerics formats study sample
    templates sources covariates warehouse fit methods tables results disclosure pipeline report topics api
    atlas network stepwise drafting simulation app cli __main__ __init__
"""
# What the main job needs: study file, SQL models, matrix, logistic score, weights, Cox model and tables.
CORE = """
    api errors fit folders formats names passwords progress registry remembering sample stopping tables
    templates cli.commands cli.run cli.terminal
    study.analysis study.code_list study.cohort study.design study.design_rules study.dimension study.loading
    study.risk_score study.run_settings study.sensitivity study.settings study.source study.study
    study.validity study.yaml_text
    sources.conversions sources.inputs sources.lost_digits sources.notations sources.paths sources.reader
    sources.staging sources.table sources.unnamed_columns sources.formats.duckdb_tables
    warehouse.build warehouse.cache warehouse.plan warehouse.runner warehouse.samples warehouse.variables
    warehouse.engines.engine warehouse.engines.duckdb
    covariates.in_warehouse covariates.outcome_blind covariates.ranking_table covariates.selection
    numerics.arrays numerics.balance numerics.block_matrix numerics.cox numerics.design
    numerics.intervals numerics.logistic numerics.splines numerics.survival
    methods.effects methods.method methods.propensity methods.sharing methods.trimming
    pipeline.analysis pipeline.study disclosure.blinding results.folder results.protocol
    results.result results.storage
"""
# What the registries give that job under the default settings, from Parquet files.
DEFAULT_PLUG_INS = """
    sources.formats.parquet methods.weighting
    topics.estimates.tables topics.checks.tables topics.patients.tables topics.covariates.tables
    topics.balance.tables topics.balance.differences topics.balance.residual_bias
    topics.tuning.tables topics.heterogeneity.tables topics.hidden_bias.tables
    numerics.profiles topics.profiles.tables
    topics.rates.tables topics.censoring.tables topics.censoring.shift
"""


def among(module, names):
    return module.endswith("__init__") or module in names.split()


@cache
def imports_of(module):
    """The package's modules that one imports anywhere: at its top, in a function, or for type checking."""
    names = set()
    for node in ast.walk(ast.parse(MODULES[module].read_bytes())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    own = {name.removeprefix("hdps_duck.") for name in names if name.startswith("hdps_duck.")}
    return {found for name in own for found in (name, f"{name}.__init__") if found in MODULES} - {module}


def test_imports_point_one_way():
    def layer(module):
        return LAYERS.split().index(module.partition(".")[0])

    upward = [
        (module, other) for module in MODULES for other in imports_of(module) if layer(other) > layer(module)
    ]
    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    order = TopologicalSorter({module: imports_of(module) for module in MODULES}).static_order()
    assert set(order) == set(MODULES)  # A circle raises an error that names it.


def test_the_core_imports_no_optional_part():
    core = [module for module in MODULES if among(module, CORE) and not module.endswith("__init__")]
    assert [
        (module, other) for module in core for other in imports_of(module) if not among(other, CORE)
    ] == []


@pytest.fixture(scope="module")
def loaded_by_the_main_job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("main_job")
    write_simulation(Scenario(patients=1500, arms={"ACEI": 1, "CCB": 1}, codes=60, risk=0.2), folder)
    study = folder / "default.yml"
    study.write_text(
        "cohort: {from: cohort.parquet, comparator: ACEI, covariates: [age, female]}\n"
        "outcomes: {dementia: {event: outcome, time: followup_days}}\n"
        "dimensions: {dx: {from: dx.parquet, date: event_date, truncate: 3}}\n",
        encoding="utf-8",
    )
    program = (
        "import json, sys; from hdps_duck.cli import main\n"
        "try: main(sys.argv[1:])\n"
        "finally: print(json.dumps(list(sys.modules)))"
    )
    command = [sys.executable, "-c", program, "run", study, "--out", folder / "out", "--no-report"]
    printed = subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout
    assert (folder / "out" / "estimates.csv").exists()
    return json.loads(printed.splitlines()[-1])


def test_the_main_job_loads_the_core_and_its_default_plug_ins_alone(loaded_by_the_main_job):
    ours = [name for name in loaded_by_the_main_job if name.startswith("hdps_duck.")]
    own = {name.removeprefix("hdps_duck.") for name in ours} & set(MODULES)
    assert sorted(module for module in own if not among(module, CORE + DEFAULT_PLUG_INS)) == []
    assert [name for name in (CORE + DEFAULT_PLUG_INS).split() if name not in own] == []


@pytest.mark.parametrize("library", ["altair", "lifelines", "openpyxl", "sklearn", "sqlglot", "statsmodels"])
def test_the_main_job_loads_no_library_that_it_does_not_need(loaded_by_the_main_job, library):
    assert library not in loaded_by_the_main_job
