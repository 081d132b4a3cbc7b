"""A plasmode simulation of a whole study."""

from functools import partial
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from threadpoolctl import threadpool_limits

from hdps_duck.api import PathArgument, StudyResult, execute
from hdps_duck.errors import InputError, NotEstimable
from hdps_duck.pipeline.study import Run, analyse_study
from hdps_duck.progress import log, stage
from hdps_duck.results.storage import describe_run
from hdps_duck.sample import Sample
from hdps_duck.simulation.plasmode.generator import fit_generator
from hdps_duck.simulation.plasmode.replicates import Checkpoint, Job, performance, run_replicates
from hdps_duck.simulation.plasmode.settings import PlasmodeSettings
from hdps_duck.simulation.scenario import validated
from hdps_duck.study.design import outcome_kind
from hdps_duck.study.loading import StudyLike, load_study
from hdps_duck.study.study import Study, excess_of_work
from hdps_duck.warehouse.samples import Warehouse


def plasmode(
    study: StudyLike,
    out: PathArgument | None = None,
    *,
    report: bool = True,
    blind: bool = False,
    **settings: Any,
) -> StudyResult:
    """Run a study, then test its analyses on its own patients with a simulated treatment and outcome.

    Keywords are those of `PlasmodeSettings`. The result gains the tables `plasmode`, `plasmode_replicates`
    and `plasmode_settings`. With the same `out`, a later call runs only the replicates that are missing.
    """
    study, chosen = load_study(study), validated(PlasmodeSettings, settings)
    _refuse_unsuitable(study, chosen)
    _refuse_too_much(study, chosen, 1)
    steps = analyse_study, partial(_add_tables, settings=chosen)
    return execute(study, out, "plasmode", steps, report=report, blind=blind)


def _add_tables(run: Run, settings: PlasmodeSettings) -> None:
    """The step that follows the study's own analyses: a simulation of each comparison and outcome."""
    study, warehouse, work = run.study, run.warehouse, run.work
    _refuse_unknown("target", settings.targets, warehouse.targets)
    _refuse_too_much(study, settings, len(warehouse.targets))
    identity = _identity(study, settings, warehouse)
    for target in dict.fromkeys(settings.targets or warehouse.targets):
        for outcome in dict.fromkeys(settings.outcomes or study.outcomes_of_interest):
            sample = run.sample(target, outcome)
            digest = joblib.hash((identity, target, outcome, _content(sample, study)), "sha1")
            try:
                run.add(sample, _simulate(sample, study, settings, work and work / "plasmode" / digest))
            except NotEstimable as reason:
                log.warning("No plasmode for %s, %s: %s.", target, outcome, reason)
    if not run.makes("plasmode"):
        raise InputError(
            "No comparison can be simulated: each needs a covariate, and an outcome that varies."
        )
    shown = settings.model_dump(exclude={"targets", "outcomes"}) | {"hide": ", ".join(settings.hide)}
    run.add(None, {"plasmode_settings": pd.DataFrame([shown]).astype({"patients": "Int64"})})


def _simulate(
    sample: Sample, study: Study, settings: PlasmodeSettings, folder: Path | None
) -> dict[str, pd.DataFrame]:
    with (
        stage("Fitting the plasmode's models", f"{sample.target}, {sample.outcome.name}"),
        threadpool_limits(1),
    ):
        generator = fit_generator(sample, study, settings)
    with stage("Plasmode", f"{sample.target}, {sample.outcome.name}"):
        replicates = run_replicates(Job(generator, _without_data(study), settings), Checkpoint(folder))
    summary = performance(replicates, ["analysis", "estimand", "measure", "horizon_days"])
    return {"plasmode": summary, "plasmode_replicates": replicates}


def _identity(study: Study, settings: PlasmodeSettings, warehouse: Warehouse) -> list[Any]:
    """All that a replicate depends on, so that a checkpoint is never used for another simulation."""
    record = describe_run(study, warehouse.fingerprints, {}, blind=False)
    return [
        {key: value for key, value in record["settings"].items() if key != "resources"},
        record["inputs"],
        record["versions"],
        [
            dict(each) for each in (study.analysis, *_without_data(study).sensitivity.values())
        ],  # with any classifier
        settings.model_dump(exclude={"replicates", "targets", "outcomes"}),
    ]


def _content(sample: Sample, study: Study) -> list[Any]:
    """The sample's data, for the checkpoint's key: no fingerprint covers a server's tables or a view's."""
    counts = sample.candidates.ranking(study.analysis).filter(
        ["code", "patients", "patients_target", "events"]
    )
    frames = pd.concat([sample.patients, sample.predefined], axis=1), counts
    rows = [pd.util.hash_pandas_object(frame).to_numpy() for frame in frames]
    return [sample.treated, sample.outcome, *rows]


def _without_data(study: Study) -> Study:
    """The study without its sources, which may be whole tables, and which no worker reads."""
    dimensions = {name: d.model_copy(update={"from_": None}) for name, d in study.dimensions.items()}
    cohort = study.cohort.model_copy(update={"from_": None})
    analyses = {name: entry for name, entry in study.sensitivity.items() if not entry.changes_design}
    return study.model_copy(update={"cohort": cohort, "dimensions": dimensions, "sensitivity": analyses})


def _refuse_unsuitable(study: Study, settings: PlasmodeSettings) -> None:
    """Refuse settings that do not suit the study, before any of its data are read."""
    _refuse_unknown("outcome", settings.outcomes, list(study.outcomes))
    kinds = {outcome_kind(study, name) for name in settings.outcomes or study.outcomes_of_interest}
    if settings.ratio != 1 and kinds == {"continuous"}:
        raise InputError(
            f"ratio={settings.ratio:g} has no meaning for a continuous outcome. Set `difference`."
        )
    if settings.difference and "continuous" not in kinds:
        raise InputError(f"difference={settings.difference:g} is for continuous outcomes. Set `ratio`.")
    if settings.hide and study.risk_score:
        raise InputError(
            "`hide` cannot keep a confounder from a disease risk score, which is fitted to real outcomes. "
            "Remove `risk_score` from the study, or hide nothing."
        )


def _refuse_too_much(study: Study, settings: PlasmodeSettings, comparisons: int) -> None:
    """Refuse more fits than a study may ask for. Controls, subgroups and imputation are not repeated."""
    outcomes = {name: study.outcomes[name] for name in settings.outcomes or study.outcomes_of_interest}
    cohort = study.cohort.model_copy(update={"subgroups": []})
    left = {"outcomes": outcomes, "cohort": cohort, "negative_controls": None, "imputation": None}
    comparisons = len(settings.targets) or comparisons
    if excess := excess_of_work(study.model_copy(update=left), comparisons, settings.replicates):
        raise InputError(excess)


def _refuse_unknown(kind: str, names: list[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"The study has no {kind} {name!r}. Choose from {', '.join(known)}.")
