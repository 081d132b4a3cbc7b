"""The commands that present a stored result: `report` and `export`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import hdps_duck

Results = Annotated[Path, typer.Argument(metavar="DIR", help="The output folder of a run.")]


def report(
    results: Results,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The HTML file to write.")],
) -> None:
    """Draw the report of a stored result again."""
    hdps_duck.open_result(results).report(out)
    print(f"Open {out}.")


def export(
    results: Results,
    out: Annotated[Path, typer.Option(metavar="PATH", help="A new folder, or a new .zip file.")],
    figures: Annotated[str, typer.Option(help="The formats of the figures, or none.")] = "svg,png,pdf",
    documents: Annotated[bool, typer.Option(help="Write the Word files and the workbook.")] = True,
    min_count: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Round counts to a multiple of this, and mask small ones. By default, as in the study.",
        ),
    ] = None,
    site: Annotated[
        str | None, typer.Option(metavar="NAME", help="What `pool` calls these data. By default, as --out.")
    ] = None,
    share_small_profiles: Annotated[
        bool,
        typer.Option(
            "--share-small-profiles",
            help="Let analyses with small counts be pooled. "
            "Their likelihood profiles give those counts away.",
        ),
    ] = False,
) -> None:
    """Bundle the report, manuscript, tables and figures, with counts rounded and small ones masked."""
    from hdps_duck.cli.terminal import progress

    result = hdps_duck.open_result(results)
    changes = {"min_count": min_count, "share_small_profiles": share_small_profiles}
    settings = result.study.report.model_copy(update={key: value for key, value in changes.items() if value})
    result = replace(result, study=result.study.model_copy(update={"report": settings}))
    formats = [name for name in figures.lower().replace(",", " ").split() if name != "none"]
    with progress():
        result.export(out, figures=formats, site=site, documents=documents)
    limit, least = result.study.report.base, result.study.report.least_shown
    rule = f"Counts are rounded to a multiple of {limit}, and those below {least} are masked."
    print(f"The bundle is {out}. {rule if limit > 1 else 'No count is masked.'}")
    if limit > 1 and settings.share_small_profiles:
        print("As you allowed, profiles.csv gives away the events of analyses with small counts.")
