"""The Word files and the workbook: what they hold, and what LibreOffice makes of them."""

import codecs
import re
from dataclasses import replace
from functools import cache

import docx
import openpyxl
import pandas as pd
import pytest
import vl_convert

import hdps_duck
from hdps_duck.report import export
from hdps_duck.report.blocks import Chapter, Figure, Panel, Table, Text, reference
from hdps_duck.report.contents import contents, view_of
from hdps_duck.report.documents.captions import on_paper
from hdps_duck.report.documents.word import WordFile
from hdps_duck.report.documents.workbook import write_workbook
from hdps_duck.report.outline import displays, numbered
from tests.report.documents import (
    ARMS,
    OUTCOMES,
    long_names_study,
    paragraphs,
    text_of,
    through_libreoffice,
    word_tables,
)
from tests.report.studies import HOSTILE, hostile, planted, planted_study, with_report

DOCUMENTS = ("manuscript.docx", "supplement.docx", "tables.xlsx")
AWKWARD = ["=1+1", "#N/A", "001.0", "2020-01-02", "SEPT2", "<w:p/> & {PAGE}", "糖尿病 \N{MINUS SIGN}1"]


def table(name, *rows, **more):
    return Table(name, f"About {name}", pd.DataFrame({"Code": list(rows or "a")}, dtype=object), **more)


def labels(chapters):
    return [(panel.outcome, panel.target, block.name, block.label) for panel, block in displays(chapters)]


def squeezed(text):
    return re.sub(r"\s", "", text)


@cache
def blank_png():
    return vl_convert.svg_to_png('<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20"/>')


def exported(result, folder):
    """A bundle whose figures are blank, since drawing them takes most of the time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(export, "_png", lambda drawn, figure: blank_png())
        result.export(folder, figures=[])
    return folder


# The numbering


def test_the_manuscript_has_the_first_outcome_and_the_supplement_opens_with_the_protocol():
    def of_each(name):
        return [Panel(outcome, target, [table(name)]) for outcome in "xy" for target in "AB"]

    chapters = [
        Chapter("Answer", [Panel("x", "", [table("main Hazard ratio"), table("main Risk ratio")])]),
        Chapter("Patients", of_each("table 1")),
        Chapter("Protocol", [Panel("", "", [table("protocol")])]),
    ]
    assert labels(numbered(chapters, ["x", "y"])) == [
        ("x", "", "main Hazard ratio", "Table 2"),
        ("x", "", "main Risk ratio", "Table S2"),
        ("x", "A", "table 1", "Table 1.1"),
        ("x", "B", "table 1", "Table 1.2"),
        ("y", "A", "table 1", "Table S3.1"),
        ("y", "B", "table 1", "Table S3.2"),
        ("", "", "protocol", "Table S1"),
    ]


def test_a_block_that_outcomes_share_has_one_label():
    shared = table("balance")
    chapters = numbered([Chapter("", [Panel(outcome, "A", [shared]) for outcome in "xy"])], ["x", "y"])
    assert [label for *_, label in labels(chapters)] == ["Table S1", "Table S1"]


def test_a_reference_becomes_a_label_or_says_that_there_is_none():
    blocks = [
        Text(f"See {reference('main *')} and {reference('absent', 'nothing else')}."),
        table("main Odds ratio"),
        table("items", reference("items")),
    ]
    text, _, items = numbered([Chapter("", [Panel("", "", blocks)])], ["x"])[0].panels[0].blocks
    assert (text.text, items.cells.iat[0, 0]) == ("See Table 1 and nothing else.", "Table S1")


# Users' text


def test_every_cell_of_the_workbook_is_the_text_that_was_given(tmp_path):
    chapters = numbered([Chapter("", [Panel("", "", [table("codes", *AWKWARD, "bell\a", "x" * 40_000)])])])
    write_workbook("=2+2", [], chapters, tmp_path / "tables.xlsx")
    book = openpyxl.load_workbook(tmp_path / "tables.xlsx")
    *short, first_part, second_part = [cell.value for cell in book["Table 1"]["A"][2:] if cell.value]
    assert short == [*AWKWARD, "bell\N{REPLACEMENT CHARACTER}"] and first_part + second_part == "x" * 40_000
    assert {cell.data_type for sheet in book for row in sheet for cell in row if cell.value} == {"s"}


def test_every_cell_in_word_is_the_text_that_was_given(tmp_path):
    file = WordFile("Title\0", lambda figure: b"")
    file.add([table("codes", *AWKWARD, "bell\a", label="Table 1")])
    file.save(tmp_path / "a.docx")
    rows = word_tables(tmp_path / "a.docx")["Table 1"]
    assert [text for (text,) in rows] == ["Code", *AWKWARD, "bell\N{REPLACEMENT CHARACTER}"]


def test_the_repeats_of_a_table_lie_the_same_way(tmp_path):
    wide = pd.DataFrame([["1,000 (10.0%)"] * 12], columns=list("abcdefghijkl"))
    repeats = [table("list", label="Table 1.1"), Table("list", "Wide", wide, label="Table 1.2")]
    file = WordFile("Title", lambda figure: b"")
    file.add([*repeats, table("other", label="Table 2")])
    file.save(tmp_path / "a.docx")
    sections = docx.Document(tmp_path / "a.docx").sections
    tables = [sum(hasattr(each, "rows") for each in section.iter_inner_content()) for section in sections]
    assert tables == [0, 2, 1]
    assert [section.page_width > section.page_height for section in sections] == [False, True, False]


@pytest.mark.slow
def test_markup_in_every_name_stays_text(tmp_path):
    bundle = exported(hostile(), tmp_path)
    assert paragraphs(bundle / "manuscript.docx", "Title") == [HOSTILE]
    assert f"a{HOSTILE}" in [row[0] for row in word_tables(bundle / "manuscript.docx")["Table 2.1"]]
    for name in DOCUMENTS:
        assert not re.search("<(f|w:hyperlink|w:instrText|img)[ >]", text_of(bundle / name))


# One study


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return exported(planted(), tmp_path_factory.mktemp("bundle"))


@pytest.mark.slow
def test_a_table_has_one_number_and_the_same_cells_everywhere(bundle):
    captions = pd.read_csv(bundle / "captions.csv", encoding="utf-8-sig").set_index("label")
    in_word = word_tables(bundle / "manuscript.docx") | word_tables(bundle / "supplement.docx")
    book, page = openpyxl.load_workbook(bundle / "tables.xlsx"), text_of(bundle / "report.html")
    assert captions.at["Table 1", "name"] == "common_A_table_1" and len(in_word) > 20
    for label, rows in in_word.items():
        path = bundle / "tables" / f"{captions.at[label, 'name']}.csv"
        assert path.read_bytes().startswith(codecs.BOM_UTF8)
        cells = pd.read_csv(path, dtype=str, keep_default_na=False).map(lambda text: text.removeprefix("'"))
        assert rows[-len(cells) :] == cells.to_numpy().tolist()
        sheet = [[text or "" for text in row] for row in book[label.partition(".")[0]].values]
        start = [row[:1] for row in sheet].index([f"{label}. {captions.at[label, 'title']}"]) + 2
        assert [row[: cells.shape[1]] for row in sheet[start : start + len(cells)]] == rows[-len(cells) :]
        assert f"{label}." in page


@pytest.mark.slow
def test_every_item_of_the_manuscript_is_cited_and_every_citation_is_there(bundle):
    text = " ".join(paragraphs(bundle / "manuscript.docx", "Body Text"))
    cited = set(re.findall(r"(?:Table|Figure) S?\d+", text))
    own, supplied = (
        {caption.partition(".")[0] for caption in paragraphs(bundle / name, "Caption")}
        for name in DOCUMENTS[:2]
    )
    assert own == {f"Table {n}" for n in (1, 2, 3)} | {f"Figure {n}" for n in (1, 2, 3, 4)}
    assert own <= cited <= own | supplied


@pytest.mark.slow
def test_the_results_give_the_estimates_of_the_run_and_no_small_count(bundle):
    rows = (
        planted().estimates.query("outcome == 'common' and measure == 'hazard_ratio'").set_index("analysis")
    )
    text = " ".join(paragraphs(bundle / "manuscript.docx"))
    found = re.search(r"([\d.]+) \(95% CI ([\d.]+) to ([\d.]+)\) in the primary analysis", text)
    exact = rows.loc["hdps", ["estimate", "ci_lower", "ci_upper"]].tolist()
    assert list(map(float, found.groups())) == pytest.approx(exact, abs=0.006)
    assert "There were 125 events among 500 patients in the A group" in text  # every fourth patient
    assert "There were <8 events among 500 patients in the A group and 40 among 700" in text  # of 3


@pytest.mark.slow
def test_without_masking_the_counts_are_exact_and_each_document_says_so(tmp_path):
    bundle = exported(with_report(planted(), min_count=1), tmp_path)
    assert "There were 3 events among 500 patients" in " ".join(paragraphs(bundle / "manuscript.docx"))
    assert all("Small counts are not masked." in text_of(bundle / name) for name in DOCUMENTS)


@pytest.mark.slow
def test_a_failed_check_is_in_the_results_in_bold(tmp_path):
    estimates = planted().estimates.assign(check_balance="fail")
    bundle = exported(replace(planted(), tables=planted().tables | {"estimates": estimates}), tmp_path)
    runs = [run for each in docx.Document(bundle / "manuscript.docx").paragraphs for run in each.runs]
    assert sum(bool(run.bold) and "failed the diagnostics of balance" in run.text for run in runs) == 2


@pytest.mark.slow
def test_a_blind_run_has_no_estimate_and_no_events(tmp_path):
    bundle = exported(hdps_duck.run(planted_study(), blind=True), tmp_path)
    text = " ".join(paragraphs(bundle / "manuscript.docx")).partition(" Results ")[2]
    assert "every estimate is withheld" in text and "95% CI" not in text and " events " not in text
    assert all("Blind: every estimate is withheld." in text_of(bundle / name) for name in DOCUMENTS)


@pytest.mark.slow
def test_many_outcomes_are_given_as_an_overview(tmp_path):
    study = planted_study() | {"sensitivity": {}, "analysis": {"k": 5}}
    study["outcomes"] = {f"illness {letter}": {"event": "common", "time": "days"} for letter in "ABCDEFG"}
    bundle = exported(hdps_duck.run(study), tmp_path)
    headings = paragraphs(bundle / "manuscript.docx", "Heading 2")
    assert "Illness A" in headings and "Illness B" not in headings
    assert all(
        f"illness {letter}" in str(word_tables(bundle / "manuscript.docx")["Table 3"]) for letter in "AG"
    )
    assert not [each for each in paragraphs(bundle / "supplement.docx", "Caption") if "illness G" in each]
    assert "illness G" in text_of(bundle / "tables.xlsx")


@pytest.mark.slow
def test_a_caption_names_its_outcome_wherever_there_are_several():
    view = view_of(planted())
    titles = [
        block.title for _, block in displays(on_paper(view, contents(view))) if isinstance(block, Figure)
    ]
    assert len(set(titles)) == len(titles)


# In LibreOffice


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    """The documents of the study with long names, and the text of each sheet that LibreOffice prints."""
    pypdf, folder = pytest.importorskip("pypdf"), tmp_path_factory.mktemp("long")
    bundle = exported(hdps_duck.run(long_names_study()), folder / "bundle")
    through_libreoffice([bundle / name for name in DOCUMENTS[:2]], "pdf", folder)
    return bundle, {
        name: [page.extract_text() for page in pypdf.PdfReader((folder / name).with_suffix(".pdf")).pages]
        for name in DOCUMENTS[:2]
    }


def is_printed(cell, text):
    """A cell of whole paragraphs may go on over a sheet's end, and is then there in two pieces."""
    cuts = range(len(cell) + 1) if len(cell) > 400 else [0]
    return any(cell[:cut] in text and cell[cut:] in text for cut in cuts)


@pytest.mark.browser
@pytest.mark.parametrize("name", DOCUMENTS[:2])
def test_libreoffice_prints_every_caption_and_cell_and_no_blank_sheet(printed, name):
    bundle, sheets = printed
    text = squeezed("".join(sheets[name]))
    cells = {cell for rows in word_tables(bundle / name).values() for row in rows for cell in row}
    wanted = map(squeezed, [*paragraphs(bundle / name, "Caption"), *cells])
    assert [each for each in wanted if not is_printed(each, text)] == []
    assert all(squeezed(label) in text for label in (*ARMS.values(), *OUTCOMES.values()))
    assert min(len(squeezed(sheet)) for sheet in sheets[name]) > 20


@pytest.mark.browser
def test_libreoffice_repeats_the_headings_of_a_long_table(tmp_path):
    pypdf, file = pytest.importorskip("pypdf"), WordFile("Title", lambda figure: b"")
    file.add([table("list", *(f"row{number}." for number in range(200)), label="Table 1")])
    file.save(tmp_path / "a.docx")
    through_libreoffice([tmp_path / "a.docx"], "pdf", tmp_path)
    sheets = [page.extract_text() for page in pypdf.PdfReader(tmp_path / "a.pdf").pages]
    assert len(sheets) > 2 and all("Code" in sheet for sheet in sheets)
    assert re.findall(r"row(\d+)\.", "".join(sheets)) == [str(number) for number in range(200)]


@pytest.mark.browser
def test_libreoffice_calculates_no_cell_of_the_workbook(tmp_path):
    chapters = numbered([Chapter("", [Panel("", "", [table("codes", *AWKWARD)])])])
    write_workbook("Title", [], chapters, tmp_path / "tables.xlsx")
    through_libreoffice([tmp_path / "tables.xlsx"], "xlsx", tmp_path / "saved")
    sheet = openpyxl.load_workbook(tmp_path / "saved" / "tables.xlsx", data_only=True)["Table 1"]
    assert [cell.value for cell in sheet["A"][2:] if cell.value] == AWKWARD
