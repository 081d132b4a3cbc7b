"""`demo` and `simulate`."""

from typing import Annotated

import typer

import hdps_duck
from hdps_duck.cli.study import Out
from hdps_duck.errors import InputError

Patients = Annotated[int | None, typer.Option(metavar="N", help="Patients in the cohort.")]


def demo(
    out: Out,
    name: Annotated[str, typer.Argument(help="hong-kong, omop or drs.")] = "hong-kong",
    patients: Patients = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Another seed draws other patients.")] = 1,
    report: Annotated[bool, typer.Option(help="Draw report.html.")] = True,
) -> None:
    """Simulate a study, run it, and show the truth beside the estimates."""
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
        result = hdps_duck.run(study, out, report=report)
    print_estimates(result, read_truth(out, result.study.analysis.estimand))
    print("\nThe simulated patients have a hidden frailty. Codes show only part of it, so some bias remains.")
    print(f"Results are in {out}." + (f" Open {out / 'report.html'}." if report else ""))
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
    settings = [item for item in named.items() if item[1] is not None] + list(map(_setting, changes or []))
    for key, _ in settings:
        if [other for other, _ in settings].count(key) > 1:
            raise InputError(f"{key} is set twice. Keep one.")
    scenario = validated(Scenario, dict(settings))
    with progress():
        study = write_simulation(scenario, out, format)
    print(f"Wrote {scenario.patients:,} patients to {out}. The true effects are in {out / 'truth.csv'}.")
    print(f"Give {study} to `hdps-duck run`.")


def _setting(text: str) -> tuple[str, int | str]:
    import yaml

    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set {text}: write it as KEY=VALUE, such as codes=50000.")
    try:
        return key.strip(), yaml.load(value, yaml.BaseLoader)
    except yaml.YAMLError:
        raise InputError(f"--set {text}: write a list as [1, 2] and arms as {{A: 3, B: 1}}.") from None
