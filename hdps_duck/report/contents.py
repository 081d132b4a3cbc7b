"""Every section of the report, built for every view that it applies to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

from hdps_duck.disclosure.masking import shareable
from hdps_duck.names import safe_names
from hdps_duck.report.blocks import Block, Figure, Table
from hdps_duck.report.sections import SECTIONS
from hdps_duck.report.view import Part, View, whole_study
from hdps_duck.results.result import Result

Named = TypeVar("Named", Table, Figure)


@dataclass(frozen=True)
class Panel:
    """Blocks that show while the switch is on this outcome and target. An empty one matches any."""

    outcome: str
    target: str
    blocks: list[Block]


@dataclass(frozen=True)
class Chapter:
    title: str
    panels: list[Panel]


def view_of(result: Result) -> View:
    return whole_study(result.study, result.run, shareable(result))


def contents(study: View, sections: Mapping[str, tuple[Part, ...]] = SECTIONS) -> list[Chapter]:
    """The sections that have anything to show."""
    chapters = []
    for title, parts in sections.items():
        panels = [
            Panel(view.outcome, view.target, blocks)
            for part in parts
            for view in _views(study, part.scope)
            if all(len(view[name]) for name in part.needs) and (blocks := list(part.build(view)))
        ]
        chapters += [Chapter(title, panels)] if panels else []
    return chapters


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


def _views(study: View, scope: str) -> Iterator[View]:
    if scope == "study":
        yield study
        return
    for outcome in study.outcomes:
        view = study.only("outcome", outcome)
        yield from [view] if scope == "outcome" else (view.only("target", target) for target in view.targets)
