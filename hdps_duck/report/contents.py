"""The contents of a report: the section of every registered topic, built for each view that it applies to.

The page, the export and the notebook are all drawn from these chapters, and so from masked tables alone.
"""

from collections.abc import Iterable
from importlib import import_module
from typing import TypeVar

from hdps_duck.disclosure.masking import shareable
from hdps_duck.names import safe_names
from hdps_duck.registry import TOPICS
from hdps_duck.report.blocks import Chapter, Figure, Table
from hdps_duck.report.outline import numbered
from hdps_duck.report.section import Section
from hdps_duck.report.view import View, whole_study
from hdps_duck.results.result import Result
from hdps_duck.tables import declared_tables

Named = TypeVar("Named", Table, Figure)


def view_of(result: Result) -> View:
    return whole_study(result.study, result.run, shareable(result))


def registered_sections() -> list[Section]:
    """The section of each topic that has one, in the order of `TOPICS`."""
    sections = [import_module(topic.section).SECTION for topic in TOPICS.values() if topic.section]
    # A part is skipped where its table is absent, so a misspelt name would otherwise go unnoticed.
    needed = {name for section in sections for part in section.parts for name in part.needs}
    if unknown := sorted(needed - declared_tables().keys()):
        raise ValueError(f"A section needs the table {unknown[0]!r}, which no topic lists in its TABLES.")
    return sorted(sections, key=lambda section: section.last)


def contents(study: View, sections: Iterable[Section] | None = None) -> list[Chapter]:
    """A chapter for each section that has anything to show. By default these are the registered ones."""
    chapters = []
    for section in registered_sections() if sections is None else sections:
        if panels := [panel for part in section.parts for panel in part.panels(study)]:
            chapters.append(Chapter(section.title, panels))
    return numbered(chapters, study.outcomes)


def named_blocks(chapters: list[Chapter], kind: type[Named]) -> dict[str, Named]:
    """The tables or the figures, each under a distinct name that is safe for a file."""
    found = [
        (" ".join(filter(None, [panel.outcome, panel.target, block.name])), block)
        for chapter in chapters
        for panel in chapter.panels
        for block in panel.blocks
        if isinstance(block, kind)
    ]
    names = safe_names((name for name, _ in found), limit=120)
    return {name: block for name, (_, block) in zip(names, found, strict=True)}
