"""`app`."""

import time
from pathlib import Path
from typing import Annotated

import typer


def app(
    study: Annotated[
        Path | None,
        typer.Argument(metavar="[STUDY]", help="The study file. Without one, the app lists some."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The output folder. By default STUDY_app_results, beside the study."
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port. By default, any free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the app in the web browser.")] = True,
    blind: Annotated[
        bool, typer.Option("--blind", help="Show diagnostics and withhold every estimate.")
    ] = False,
) -> None:
    """Change, run and save a study in the web browser."""
    from hdps_duck.app.server import serving
    from hdps_duck.app.state import AppState

    is_folder = study is not None and study.is_dir()
    desk = AppState(study.absolute() if study and is_folder else Path.cwd(), out, blind)
    if study and not is_folder:
        desk.open(str(study))
    with serving(desk, port, browser=browser) as address:
        print(f"The app is at {address}\nPress Ctrl+C to close it.", flush=True)
        while True:
            time.sleep(3600)
