"""The manuscript: the methods and the results, and then the main tables and figures."""

from collections.abc import Iterator

from hdps_duck.report.blocks import Block, Chapter, Figure, Heading, Table, Text
from hdps_duck.report.documents.results_text import results_text
from hdps_duck.report.documents.word import WordFile
from hdps_duck.report.outline import METHODS, manuscript_items
from hdps_duck.report.view import View


def fill_manuscript(file: WordFile, view: View, chapters: list[Chapter]) -> None:
    items = manuscript_items(chapters, view.outcomes)
    file.to_write("authors, affiliations, funding and conflicts of interest")
    file.heading("Abstract")
    file.to_write("the abstract")
    file.heading("Introduction")
    file.to_write("the background and the question")
    file.heading("Methods")
    file.add(_methods(chapters))
    file.heading("Results")
    file.add(results_text(view, items))
    file.heading("Discussion")
    file.to_write("the discussion, with the study's limitations, and the references")
    for kind in (Table, Figure):
        for blocks in items.values():
            if blocks and isinstance(blocks[0], kind):
                file.new_page()
                file.add(blocks)


def _methods(chapters: list[Chapter]) -> Iterator[Block]:
    for panel in (panel for chapter in chapters if chapter.title == METHODS for panel in chapter.panels):
        yield from (block for block in panel.blocks if isinstance(block, Heading | Text))
