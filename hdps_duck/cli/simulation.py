"""The commands that give a study whose answer is known: `demo`, `simulate` and `plasmode`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

import hdps_duck
from hdps_duck.cli.run import MemoryLimit, Out, Report, Scratch, StudyFile, Threads, load_with, report_hint
from hdps_duck.errors import InputError
from hdps_duck.registry import on_first_use

if TYPE_CHECKING:
    import pandas as pd

Patients = Annotated[int | None, typer.Option(metavar="N", help="Patients in the cohort.")]

_run_network = on_first_use("hdps_duck.simulation.network:run_network")


def demo(
    out: Out,
    name: Annotated[str, typer.Argument(help="hong-kong, omop, drs or network.")] = "hong-kong",
    patients: Patients = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Another seed draws other patients.")] = 1,
    report: Report = True,
) -> None:
    """Simulate a study, run it, and show the truth beside the estimates."""
    from hdps_duck.api import execute
    from hdps_duck.cli.network import print_pooled
    from hdps_duck.cli.terminal import print_estimates, progress
    from hdps_duck.results.folder import MANIFEST
    from hdps_duck.simulation.database import SimulatedFolder
    from hdps_duck.simulation.demos import find_demo, read_truth

    chosen = find_demo(name)
    if (out / MANIFEST).exists() and not SimulatedFolder(out).read_manifest():
        raise InputError(
            f"{out} holds the results of another study, which a demo would replace. Choose another folder."
        )
    with progress():
        study = chosen.write(out, chosen.patients if patients is None else patients, seed)
        settings = hdps_duck.load_study(study)
        if name == "network":
            show = partial(print_pooled, _run_network(out, report=report))
        else:
            show = partial(print_estimates, execute(settings, out, report=report, hold_patients=False))
    show(read_truth(out, settings.analysis.estimand))
    print("\nThe simulated patients have a hidden frailty. Codes show only part of it, so some bias remains.")
    print(f"Results are in {out}.{report_hint(out, report)}")
    print(f"The study file is {study}. Change it, and give it to `hdps-duck run`.")


def simulate(
    out: Out,
    patients: Patients = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Another seed draws other patients.")] = None,
    form: Annotated[str | None, typer.Option(help="cohort (the default), claims or omop.")] = None,
    format: Annotated[str, typer.Option(help="parquet or csv.")] = "parquet",
    changes: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Any other setting, such as codes=50000 or 'arms={A: 3, B: 1}'. May be repeated.",
        ),
    ] = None,
) -> None:
    """Write synthetic claims with known effects, and a study file for them."""
    from hdps_duck.cli.terminal import progress
    from hdps_duck.simulation.database import write_simulation
    from hdps_duck.simulation.scenario import Scenario, validated

    named = {"patients": patients, "seed": seed, "form": form}
    settings: dict[str, object] = {key: value for key, value in named.items() if value is not None}
    for key, value in map(_setting, changes or []):
        if key in settings:
            raise InputError(f"{key} is set twice. Keep one.")
        settings[key] = value
    scenario = validated(Scenario, settings)
    with progress():
        study = write_simulation(scenario, out, format)
    print(f"Wrote {scenario.patients:,} patients to {out}. The true effects are in {out / 'truth.csv'}.")
    print(f"Give {study} to `hdps-duck run`.")


def _setting(text: str) -> tuple[str, object]:
    """The key and value of one `--set`. Values stay text, so that an arm may be named `01` or `no`."""
    from ruamel.yaml import YAML, YAMLError
    from ruamel.yaml.constructor import DuplicateKeyError

    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set {text}: write it as KEY=VALUE, such as codes=50000.")
    try:
        return key.strip(), YAML(typ="base", pure=True).load(value)
    except DuplicateKeyError:
        raise InputError(f"--set {text}: a name is given twice. Keep one.") from None
    except YAMLError:
        raise InputError(f"--set {text}: write a list as [1, 2] and arms as {{A: 3, B: 1}}.") from None


def plasmode(
    study: StudyFile,
    out: Out,
    replicates: Annotated[int, typer.Option(metavar="N", help="For each comparison and outcome.")] = 200,
    patients: Annotated[
        int | None, typer.Option(metavar="N", help="In a replicate. By default, as in the study.")
    ] = None,
    ratio: Annotated[
        float, typer.Option(metavar="X", help="The conditional hazard ratio or odds ratio.")
    ] = 1.0,
    difference: Annotated[float, typer.Option(metavar="X", help="The effect on a continuous outcome.")] = 0.0,
    hide: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Keep a covariate, a dimension or codes (dx:250, dx:29*) from the analyses."
        ),
    ] = None,
    confounders: Annotated[
        int, typer.Option(metavar="N", help="Top empirical covariates that drive the simulation.")
    ] = 100,
    confounding: Annotated[
        float, typer.Option(metavar="X", help="Multiplies the covariates' effects on the outcome.")
    ] = 1.0,
    target: Annotated[
        list[str] | None, typer.Option(metavar="ARM", help="Simulate only this comparison.")
    ] = None,
    outcome: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Simulate only this outcome.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Another seed draws other replicates.")] = 1,
    report: Report = True,
    blind: Annotated[bool, typer.Option("--blind", help="Withhold the study's real estimates.")] = False,
    threads: Threads = None,
    memory_limit: MemoryLimit = None,
    scratch: Scratch = None,
) -> None:
    """Test a study's analyses on its own patients, with a known effect.

    --hide, --target and --outcome may be repeated. The same command resumes an interrupted simulation.
    """
    from hdps_duck.cli.terminal import progress

    with progress():
        result = hdps_duck.plasmode(
            load_with(study, threads=threads, memory_limit=memory_limit, scratch=scratch),
            out,
            report=report,
            blind=blind,
            replicates=replicates,
            patients=patients,
            ratio=ratio,
            difference=difference,
            hide=hide or [],
            confounders=confounders,
            confounding=confounding,
            targets=target or [],
            outcomes=outcome or [],
            seed=seed,
        )
    _print_performance(result.tables["plasmode"])
    print("Ratios are judged on the log scale. Monte Carlo standard errors are in brackets.")
    print(f"The table is {out / 'plasmode.csv'}.{report_hint(out, report)}")


def _print_performance(summary: "pd.DataFrame") -> None:
    from hdps_duck.cli.terminal import by_sample, make_console, measure_text, number_text, titled_table

    console = make_console()
    headings = ["Analysis", "Measure", "Truth", "Bias", "RMSE", "Coverage", "Interval width", "Replicates"]
    for (target, comparator, outcome), rows in by_sample(summary):
        table = titled_table(f"{target} against {comparator}: {outcome}", headings)
        for row in rows.to_dict("records"):
            bias, rmse, width = (f"{row[m]:.4f} ({row[f'{m}_mcse']:.4f})" for m in ("bias", "rmse", "width"))
            metrics = [bias, rmse, f"{row['coverage']:.1%} ({row['coverage_mcse']:.1%})", width]
            count = f"{row['replicates']}" + (f", {row['failed']} failed" if row["failed"] else "")
            shown = metrics if row["replicates"] > 1 else [""] * len(metrics)
            table.add_row(row["analysis"], measure_text(row), number_text(row["truth"]), *shown, count)
        console.print(table)
        for reason, failed in rows[rows["failed"] > 0].groupby("commonest_failure", sort=False):
            console.print(f"{', '.join(failed['analysis'].unique())}: {reason}\n", style="yellow")
