"""The bundle that leaves the hospital: the page, the documents, the masked tables and the figures."""

import codecs
import json
import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import vl_convert

from hdps_duck.disclosure.masking import shareable
from hdps_duck.errors import InputError
from hdps_duck.progress import stage
from hdps_duck.report.blocks import Chapter, Figure, Table, Text
from hdps_duck.report.bundle_record import pooling_record
from hdps_duck.report.contents import contents, named_blocks
from hdps_duck.report.documents.captions import on_paper, opening_notes
from hdps_duck.report.documents.manuscript import fill_manuscript
from hdps_duck.report.documents.supplement import fill_supplement
from hdps_duck.report.documents.word import WordFile
from hdps_duck.report.documents.workbook import write_workbook
from hdps_duck.report.page import render_page
from hdps_duck.report.view import View, whole_study
from hdps_duck.report.wording import setting_text
from hdps_duck.results.result import Result
from hdps_duck.results.storage import write_csv
from hdps_duck.study.sensitivity import DESIGN_BLOCKS

# Each converts a figure from SVG.
FIGURE_FORMATS: dict[str, Callable[[str], bytes]] = {
    "svg": str.encode,
    "png": lambda svg: vl_convert.svg_to_png(svg, ppi=300),
    "pdf": vl_convert.svg_to_pdf,
}


def write_bundle(
    result: Result, path: Path, formats: Sequence[str], site: str | None, documents: bool
) -> None:
    """Fill a new or empty folder, or a new .zip file. A failure leaves nothing, and nothing is replaced."""
    formats = [formats] if isinstance(formats, str) else formats
    for unknown in set(formats) - FIGURE_FORMATS.keys():
        raise InputError(
            f"figures: {unknown!r} is not a format. Choose from {', '.join(FIGURE_FORMATS)}, or none."
        )
    zipped = path.suffix.lower() == ".zip"
    try:
        in_place = not zipped and path.is_dir() and not any(path.iterdir())
        if os.path.lexists(path) and not in_place:
            raise FileExistsError
        home = path if in_place else path.parent
        home.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".export-", dir=home) as work:
            made = Path(work) / "bundle"
            _fill(made, result, formats, site, documents)
            if zipped:
                made = Path(shutil.make_archive(str(made), "zip", made))
            _move_to_new_names(
                {each: path / each.name for each in made.iterdir()} if in_place else {made: path}
            )
    except FileExistsError as error:
        raise InputError(
            f"{error.filename or path} exists already. Remove it, or choose another name."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot write the bundle to {path}: {error.strerror or error}.") from error


def _move_to_new_names(moves: dict[Path, Path]) -> None:
    """Move every draft to its name, or none of them.

    Each name is first created exclusively, so a file that appeared during the export is not replaced.
    """
    with ExitStack() as undo:
        for draft, name in moves.items():
            if draft.is_dir():
                name.mkdir()
                name.rmdir()  # a folder is never renamed over a file, or over a folder that holds any
            else:
                name.touch(exist_ok=False)
                undo.callback(name.unlink, missing_ok=True)
            draft.replace(name)
            undo.callback(name.replace, draft)
        undo.pop_all()


def _fill(folder: Path, result: Result, formats: Sequence[str], site: str | None, documents: bool) -> None:
    """Write the page, every masked result table, the page's own tables and figures, and the documents."""
    with stage("Drawing the report"):
        masked = shareable(result)
        view = whole_study(result.study, result.run, masked)
        chapters = contents(view)
        (folder / "tables").mkdir(parents=True)
        (folder / "report.html").write_text(render_page(view, chapters), encoding="utf-8")
    for name, rows in masked.items():
        write_csv(rows, folder / f"{name}.csv")
    chapters = on_paper(view, chapters)
    tables, figures = named_blocks(chapters, Table), named_blocks(chapters, Figure) if formats else {}
    for name, table in tables.items():
        _write_for_spreadsheets(table.cells.map(str), folder / "tables" / f"{name}.csv")
    for name, figure in figures.items():
        with stage("Drawing the figures", name):
            _write_figure(figure, folder / "figures" / name, formats)
    captions = [("tables", name, each.title, each.note, each.label) for name, each in tables.items()]
    captions += [("figures", name, each.title, each.note, each.label) for name, each in figures.items()]
    columns = ["folder", "name", "title", "note", "label"]
    _write_for_spreadsheets(pd.DataFrame(captions, columns=columns), folder / "captions.csv")
    if documents:
        drawn = {each.label: folder / "figures" / f"{name}.png" for name, each in figures.items()}
        with stage("Writing the manuscript"):
            _write_documents(view, chapters, partial(_png, drawn if "png" in formats else {}), folder)
    pooling = pooling_record(result, folder, site)
    record = _record(view, result) | {"pooling": pooling and pooling.model_dump()}
    (folder / "export.json").write_text(json.dumps(record, indent=2, ensure_ascii=False), encoding="utf-8")


def _write_documents(
    view: View, chapters: list[Chapter], png: Callable[[Figure], bytes], folder: Path
) -> None:
    title, (note, cautions) = view.study.name, opening_notes(view)
    for name, file, fill in (
        ("manuscript.docx", WordFile(title, png, for_review=True), fill_manuscript),
        ("supplement.docx", WordFile(f"Supplement to: {title}", png), fill_supplement),
    ):
        file.add([Text(note), *(Text(caution, warning=True) for caution in cautions)])
        fill(file, view, chapters)
        file.save(folder / name)
    write_workbook(title, [note, *cautions], chapters, folder / "tables.xlsx")


def _write_for_spreadsheets(cells: pd.DataFrame, path: Path) -> None:
    """Excel reads a CSV file as UTF-8 only if it begins with a byte-order mark."""
    write_csv(cells, path)
    path.write_bytes(codecs.BOM_UTF8 + path.read_bytes())


def _write_figure(figure: Figure, stem: Path, formats: Sequence[str]) -> None:
    stem.parent.mkdir(exist_ok=True)
    svg = _svg(figure)
    for suffix in formats:
        stem.with_suffix(f".{suffix}").write_bytes(FIGURE_FORMATS[suffix](svg))


def _svg(figure: Figure) -> str:
    return vl_convert.vegalite_to_svg(figure.spec(), allowed_base_urls=[])


def _png(drawn: dict[str, Path], figure: Figure) -> bytes:
    """A figure's image for a document. Those that are `drawn` as files already are found by their labels."""
    return drawn[figure.label].read_bytes() if figure.label in drawn else FIGURE_FORMATS["png"](_svg(figure))


def _record(view: View, result: Result) -> dict[str, object]:
    """The contents of export.json: what ran, without the paths, fingerprints and filters of run.json."""
    study = result.study
    analyses = {"primary": study.analysis} | {
        f"sensitivity: {name}": each for name, each in study.sensitivity.items()
    }
    left_out = {
        name: [column for column in table if column not in view[name]]
        for name, table in result.tables.items()
    }
    return {
        "name": study.name,
        **{key: view.run[key] for key in ("format_version", "finished", "blind", "versions")},
        "report": study.report.model_dump(),
        "counts": {"rounded_to": view.rounded_to, "masked_below": view.least_shown},
        "diagnostics": study.diagnostics.model_dump(),
        "analyses": {
            name: {key: setting_text(value) for key, value in each if key not in DESIGN_BLOCKS}
            for name, each in analyses.items()
        },
        "columns_left_out": {name: columns for name, columns in left_out.items() if columns},
    }
