"""Draws blocks into a Word file, with python-docx. Text goes in as text alone, never as markup or a field."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from typing import Any

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.text import WD_COLOR_INDEX
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.shared import Cm, Emu
from docx.text.paragraph import Paragraph

from hdps_duck.report.blocks import Block, Figure, Heading, Table, Text
from hdps_duck.report.documents.captions import xml_text
from hdps_duck.report.documents.word_tables import draw_table, element, least_width, styled
from hdps_duck.report.outline import series_label

A4, MARGIN = (Cm(21), Cm(29.7)), Cm(2.5)
WIDTH, LANDSCAPE_WIDTH = (side - 2 * MARGIN for side in A4)
FIGURE_HEIGHT = Cm(20.5)  # leaves room on its page for a heading, the caption and the note
FIGURE_SCALE = 0.75  # prints a chart's text at 9 points, like that of the tables


class WordFile:
    """A document that is filled from top to bottom. `png` gives the image of a figure."""

    def __init__(self, title: str, png: Callable[[Figure], bytes], *, for_review: bool = False) -> None:
        """`for_review` gives the double spacing and the line numbers that journals ask for."""
        self._document, self._png = docx.Document(), png
        self._starts_page = False
        _set_styles(self._document)
        _set_properties(self._document, title)
        section = self._document.sections[0]
        section.page_width, section.page_height = A4
        section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = MARGIN
        section.footer.paragraphs[0]._p.append(element("fldSimple", instr="PAGE"))
        if for_review:
            self._document.styles["Body Text"].paragraph_format.line_spacing = 2
            numbers = element("lnNumType", countBy="1", restart="continuous")
            section._sectPr.get_or_add_pgMar().addnext(numbers)
        self._paragraph("Title", title)

    def save(self, path: Path) -> None:
        self._document.save(str(path))

    def new_page(self) -> None:
        self._starts_page = True

    def heading(self, text: str, before: Sequence[Block] = ()) -> None:
        """A main heading, on the same sheet as the first of the blocks that it comes `before`."""
        self._turn(is_wide=bool(before) and _are_wide(before)[0])
        self._paragraph("Heading1", text)

    def to_write(self, what: str) -> None:
        """Marks a place that the author must fill."""
        run = self._paragraph("BodyText").add_run(f"[For the author to write: {what}.]")
        run.font.highlight_color = WD_COLOR_INDEX.YELLOW

    def add(self, blocks: Iterable[Block]) -> None:
        blocks = list(blocks)
        for block, is_wide in zip(blocks, _are_wide(blocks), strict=True):
            self._turn(is_wide=is_wide)
            if isinstance(block, Heading):
                self._paragraph("Heading2", block.text)
            elif isinstance(block, Text):
                self._paragraph("BodyText").add_run(xml_text(block.text)).bold = block.warning or None
            elif isinstance(block, Table | Figure):
                self._display(block, LANDSCAPE_WIDTH if is_wide else WIDTH)

    def _paragraph(self, style: str, text: str = "") -> Paragraph:
        paragraph = styled(self._document.add_paragraph(xml_text(text)), style)
        if self._starts_page:
            paragraph.paragraph_format.page_break_before, self._starts_page = True, False
        return paragraph

    def _turn(self, *, is_wide: bool) -> None:
        """Turn the sheet on its side for a wide table, and back for anything else."""
        wanted = WD_ORIENT.LANDSCAPE if is_wide else WD_ORIENT.PORTRAIT
        if self._document.sections[-1].orientation != wanted:
            section = self._document.add_section()
            section.orientation = wanted
            section.page_width, section.page_height = A4[::-1] if is_wide else A4
            self._starts_page = False
            # The break comes in a paragraph of its own, which could be alone on a sheet.
            own = section._sectPr.getprevious()
            own.getprevious().get_or_add_pPr().append(own.pPr.sectPr)
            own.getparent().remove(own)

    def _display(self, block: Table | Figure, room: int) -> None:
        caption = self._paragraph("Caption")
        caption.add_run(f"{block.label}.").bold = True
        caption.add_run(f" {xml_text(block.title)}")
        if isinstance(block, Table):
            draw_table(self._document, block, room)
        else:
            self._picture(block)
        self._paragraph("Note" if block.note else "NoNote", block.note)

    def _picture(self, figure: Figure) -> None:
        picture = self._paragraph("Picture").add_run().add_picture(BytesIO(self._png(figure)))
        scale = min(FIGURE_SCALE, WIDTH / picture.width, FIGURE_HEIGHT / picture.height)
        picture.width, picture.height = Emu(round(scale * picture.width)), Emu(round(scale * picture.height))
        picture._inline.docPr.set("descr", xml_text(figure.title))


def _are_wide(blocks: Sequence[Block]) -> list[bool]:
    """Whether each block needs the sheet on its side. The repeats of a table all lie the same way."""
    wide = {series_label(each) for each in blocks if isinstance(each, Table) and least_width(each) > WIDTH}
    return [isinstance(each, Table) and series_label(each) in wide for each in blocks]


def _set_styles(document: Any) -> None:
    """Put the styles of styles.xml in place of those that python-docx begins with."""
    styles = document.styles.element
    for style in parse_xml(files(__package__).joinpath("styles.xml").read_bytes()).style_lst:
        if (old := styles.get_by_id(style.styleId)) is not None:
            styles.remove(old)
        styles.append(style)


def _set_properties(document: Any, title: str) -> None:
    # Without this, Word opens the file in its mode for old documents.
    for setting in document.settings.element.xpath("//w:compatSetting[@w:name='compatibilityMode']"):
        setting.set(qn("w:val"), "15")
    properties = document.core_properties
    properties.title, properties.author, properties.comments = xml_text(title)[:255], "", ""
    properties.created = properties.modified = datetime.now()
