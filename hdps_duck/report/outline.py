"""Which tables and figures go in the manuscript, and the one numbering that every document uses.

Those of the manuscript are Table 1, Table 2 and so on, and all others are Table S1, Table S2. A table that is
repeated for several comparisons or outcomes keeps one number, as Table 1.1 and Table 1.2.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import count

from hdps_duck import formats
from hdps_duck.report.blocks import REFERENCE, Block, Chapter, Figure, Panel, Table, Text
from hdps_duck.study.study import CRUDE, PREDEFINED, PRIMARY

Display = Table | Figure
# A study with more outcomes shows only its first in full, and the others in its overview.
FEW_OUTCOMES = 5


@dataclass(frozen=True)
class Item:
    """One numbered item of the manuscript: the first block of each panel whose name fits a pattern."""

    kind: type[Display]
    pattern: str
    for_each_outcome: bool = False  # otherwise it is for the first outcome alone

    def find(self, panel: Panel) -> Display | None:
        blocks = (block for block in panel.blocks if isinstance(block, Table | Figure))
        of_its_kind = (block for block in blocks if isinstance(block, self.kind))
        return next((block for block in of_its_kind if re.fullmatch(self.pattern, block.name)), None)


# In the order in which the manuscript's text cites them.
MANUSCRIPT = {
    "design": Item(Figure, "design"),
    "flow": Item(Figure, "attrition"),
    "baseline": Item(Table, "table 1"),
    "results": Item(Table, "main .+", for_each_outcome=True),
    "curves": Item(Figure, f"risk ({PRIMARY}|{PREDEFINED}|{CRUDE})"),
    "overview": Item(Table, "overview"),
    "sensitivity": Item(Table, "sensitivity .+", for_each_outcome=True),
    "forest": Item(Figure, "forest"),
}
METHODS = "Methods"  # the chapter whose paragraphs go in the manuscript
# The supplement opens with the chapters that hold these tables.
SUPPLEMENT_OPENS_WITH = ("protocol", "analyses")
# What it shows of each outcome but the first, as patterns of names.
OF_OTHER_OUTCOMES = {
    Table: "main .+|sensitivity .+|diagnostics|incidence|table 1|subgroups|calibrated|imputation|e-values",
    Figure: f"attrition|risk {PRIMARY}",
}
LEFT_TO_THE_WORKBOOK = {"candidates": "every candidate covariate"}


def displays(chapters: Sequence[Chapter]) -> Iterator[tuple[Panel, Display]]:
    """Every table and figure, with its panel."""
    for panel in (panel for chapter in chapters for panel in chapter.panels):
        yield from ((panel, block) for block in panel.blocks if isinstance(block, Table | Figure))


def manuscript_items(chapters: Sequence[Chapter], outcomes: Sequence[str]) -> dict[str, list[Display]]:
    """The blocks of each item of `MANUSCRIPT`. An item that the study lacks has none."""
    items = {}
    for name, item in MANUSCRIPT.items():
        shown = outcomes if item.for_each_outcome and len(outcomes) <= FEW_OUTCOMES else outcomes[:1]
        panels = [panel for chapter in chapters for panel in chapter.panels if panel.outcome in ("", *shown)]
        items[name] = [block for block in map(item.find, panels) if block] if outcomes else []
    return items


def in_supplement_order(chapters: Sequence[Chapter]) -> list[Chapter]:
    def place(chapter: Chapter) -> list[bool]:
        names = {block.name for _, block in displays([chapter])}
        return [name not in names for name in SUPPLEMENT_OPENS_WITH]

    return sorted(chapters, key=place)


def series_label(block: Display) -> str:
    """The label that a block shares with its repeats: `Table 1` for `Table 1.2`."""
    return block.label.partition(".")[0]


def label_order(block: Display) -> tuple[bool, list[int]]:
    """Sorts by number, with the manuscript's items first."""
    number = block.label.partition(" ")[2]
    return number.startswith("S"), [int(part) for part in number.removeprefix("S").split(".")]


def numbered(chapters: Sequence[Chapter], outcomes: Sequence[str] = ()) -> list[Chapter]:
    """The chapters, with a label on each table and figure, and with the references to them written out.

    Without `outcomes` there is no manuscript, and so no label has an S. A block that stands in several panels
    has one label.
    """
    main = [blocks for blocks in manuscript_items(chapters, outcomes).values() if blocks]
    labels = _labels(main, prefix="")
    others: dict[tuple[type, str], list[Display]] = {}
    for _, block in displays(in_supplement_order(chapters)):
        if id(block) not in labels:
            others.setdefault((type(block), block.name), []).append(block)
    labels |= _labels(list(others.values()), prefix="S" if outcomes else "")
    cited = dict.fromkeys(
        (block.name, labels[id(block)].partition(".")[0])
        for series in (*main, *others.values())
        for block in series
    )
    finish = _Finisher(labels, list(cited))
    return [replace(chapter, panels=list(map(finish.panel, chapter.panels))) for chapter in chapters]


def _labels(all_series: list[list[Display]], prefix: str) -> dict[int, str]:
    """The label of each block, by its identity. Tables and figures are counted apart."""
    numbers, labels = {Table: count(1), Figure: count(1)}, {}
    for series in all_series:
        kind, members = type(series[0]), dict.fromkeys(map(id, series))
        label = f"{kind.__name__} {prefix}{next(numbers[kind])}"
        for place, member in enumerate(members, start=1):
            labels[member] = f"{label}.{place}" if len(members) > 1 else label
    return labels


class _Finisher:
    """Copies blocks with their labels, and with labels in place of their references."""

    def __init__(self, labels: dict[int, str], cited: list[tuple[str, str]]) -> None:
        self._labels = labels
        self._cited = cited  # the name and the label of each series
        self._copies: dict[int, Block] = {}

    def panel(self, panel: Panel) -> Panel:
        for block in panel.blocks:
            if id(block) not in self._copies:
                self._copies[id(block)] = self._block(block, of_study=not (panel.outcome or panel.target))
        return replace(panel, blocks=[self._copies[id(block)] for block in panel.blocks])

    def _block(self, block: Block, *, of_study: bool) -> Block:
        if isinstance(block, Text):
            return replace(block, text=self._written_out(block.text))
        if not isinstance(block, Table | Figure):
            return block
        block = replace(block, label=self._labels[id(block)], note=self._written_out(block.note))
        if isinstance(block, Table) and of_study:
            return replace(block, cells=block.cells.map(self._written_out))
        return block

    def _written_out(self, text: str) -> str:
        """A text without a reference is returned itself, so that a `Verdict` stays one."""
        return REFERENCE.sub(self._labels_of, text) if REFERENCE.search(text) else text

    def _labels_of(self, reference: re.Match[str]) -> str:
        pattern, otherwise = reference.groups()
        found = dict.fromkeys(label for name, label in self._cited if fnmatchcase(name, pattern))
        return formats.listed(found) or otherwise
