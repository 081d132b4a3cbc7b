"""Blocks as they must read on paper, where no switch says which outcome or comparison is shown."""

import re
from collections.abc import Sequence
from dataclasses import replace

from hdps_duck import formats
from hdps_duck.report.blocks import Block, Chapter, Figure, Panel, Table, Text
from hdps_duck.report.outline import Display, label_order, series_label
from hdps_duck.report.view import View
from hdps_duck.report.wording import ABOUT

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def xml_text(text: str) -> str:
    """The text, with a mark in place of each control character that an Office file cannot hold."""
    return _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", text)


def sentence(text: str, end: str = ".") -> str:
    return text[:1].upper() + text[1:] + end


def opening_notes(view: View) -> tuple[str, list[str]]:
    """What every document says first: when it was run and how it is masked, and any cautions."""
    note = f"Run on {view.run['finished'][:10]} with hdps-duck {view.run['versions']['hdps-duck']}."
    if view.rounded:
        note += (
            f" Counts are rounded to a multiple of {view.rounded_to}, and those below {view.least_shown} are"
            f" masked. An estimate marked {ABOUT} follows the rounded counts; Methods says what else does."
        )
    cautions = ["Small counts are not masked."] * (not view.rounded)
    return note, cautions + ["Blind: every estimate is withheld."] * view.blind


def on_paper(view: View, chapters: Sequence[Chapter]) -> list[Chapter]:
    """The chapters with each block once, naming its outcomes and comparisons wherever there is a choice."""
    return [replace(chapter, panels=_panels(view, chapter.panels)) for chapter in chapters]


def _panels(view: View, panels: list[Panel]) -> list[Panel]:
    homes: dict[int, list[Panel]] = {}
    for panel in panels:
        for block in panel.blocks:
            homes.setdefault(id(block), []).append(panel)
    return [
        replace(
            panel,
            blocks=[
                _named(view, each, homes[id(each)]) for each in panel.blocks if homes[id(each)][0] is panel
            ],
        )
        for panel in panels
    ]


def _named(view: View, block: Block, homes: list[Panel]) -> Block:
    if isinstance(block, Text) and (scope := _scope(view, homes, said="")):
        return replace(block, text=f"{sentence(scope)} {block.text}")
    if isinstance(block, Table | Figure) and (scope := _scope(view, homes, said=block.title)):
        return replace(block, title=f"{block.title} ({scope})")
    return block


def _scope(view: View, homes: list[Panel], said: str) -> str:
    """Such as `outcome: stroke`, unless that goes without saying or has been `said`."""
    parts = []
    for word, every, own in (
        ("outcome", view.outcomes, dict.fromkeys(panel.outcome for panel in homes)),
        ("arm", view.targets, dict.fromkeys(panel.target for panel in homes)),
    ):
        is_said = len(own) == 1 and re.search(rf"(?<!\w){re.escape(next(iter(own)))}(?!\w)", said)
        if "" not in own and len(own) < len(every) and not is_said:
            parts.append(f"{word}{'s' * (len(own) > 1)}: {formats.listed(own, 5)}")
    return "; ".join(parts)


def cited(blocks: Sequence[Display]) -> str:
    """Such as `Tables S4 to S7 and Figure S2`, or `Table 2.1` for one block. It is empty for none."""
    parts = []
    for kind in (Table, Figure):
        own = sorted((block for block in blocks if isinstance(block, kind)), key=label_order)
        labels = [own[0].label] if len(own) == 1 else list(dict.fromkeys(map(series_label, own)))
        numbers = [label.partition(" ")[2] for label in labels]
        if len(numbers) > 1:
            parts.append(f"{kind.__name__}s {numbers[0]} to {numbers[-1]}")
        else:
            parts += labels
    return " and ".join(parts)
