"""The supplement: the protocol, the code lists and the reporting items, and then the evidence.

It shows the first outcome in full. In a study with few outcomes it adds the main evidence on the others.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from hdps_duck.report.blocks import Block, Chapter, Figure, Heading, Panel, Table, Text
from hdps_duck.report.documents.captions import cited
from hdps_duck.report.documents.word import WordFile
from hdps_duck.report.outline import (
    FEW_OUTCOMES,
    LEFT_TO_THE_WORKBOOK,
    METHODS,
    OF_OTHER_OUTCOMES,
    Display,
    in_supplement_order,
    series_label,
)
from hdps_duck.report.view import View

LONG_NOTE = 120  # characters


def fill_supplement(file: WordFile, view: View, chapters: list[Chapter]) -> None:
    parts = [
        (each.title, blocks) for each in in_supplement_order(chapters) if (blocks := _blocks(each, view))
    ]
    if len(view.outcomes) > 1:
        others = " and the main ones for the other outcomes" * (len(view.outcomes) <= FEW_OUTCOMES)
        scope = f"This supplement has every table and figure for {view.outcomes[0]}{others}."
        file.add([Text(f"{scope} The workbook and the report have the rest, under the same numbers.")])
    file.heading("Contents")
    for title, blocks in parts:
        if where := cited([block for block in blocks if isinstance(block, Table | Figure)]):
            file.add([Text(f"{title}: {where}")])
    file.new_page()
    for title, blocks in parts:
        file.heading(title, before=blocks)
        file.add(blocks)


def _blocks(chapter: Chapter, view: View) -> list[Block]:
    """What the manuscript lacks of a chapter. The repeats of a table stand together, so labels ascend."""
    series: dict[object, list[Block]] = {}
    for panel in chapter.panels:
        for block in (each for each in panel.blocks if _is_wanted(each, panel, view)):
            if isinstance(block, Heading | Text) and chapter.title != METHODS:
                series[id(block)] = [block]
            elif isinstance(block, Table) and block.name in LEFT_TO_THE_WORKBOOK:
                where = f"{series_label(block)} ({LEFT_TO_THE_WORKBOOK[block.name]}) is in the workbook."
                series[block.name] = [Text(where)]
            elif isinstance(block, Table | Figure) and _is_supplementary(block):
                series.setdefault((type(block), block.name), []).append(block)
    return [block for blocks in series.values() for block in _with_one_note(blocks)]


def _is_wanted(block: Block, panel: Panel, view: View) -> bool:
    if panel.outcome in ("", view.outcomes[0]):
        return True
    if len(view.outcomes) > FEW_OUTCOMES:
        return False
    if isinstance(block, Table | Figure):
        return bool(re.fullmatch(OF_OTHER_OUTCOMES[type(block)], block.name))
    return isinstance(block, Text) and block.warning


def _is_supplementary(block: Display) -> bool:
    return " S" in block.label


def _with_one_note(series: list[Block]) -> Iterator[Block]:
    """A long note that repeats is given once."""
    first_with: dict[str, str] = {}
    for block in series:
        if isinstance(block, Table | Figure) and len(block.note) > LONG_NOTE:
            label = first_with.setdefault(block.note, block.label)
            yield block if label == block.label else replace(block, note=f"Notes as for {label}.")
        else:
            yield block
