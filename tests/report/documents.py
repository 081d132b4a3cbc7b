"""Reading the Word files and the workbook of a bundle, and a study with long names to write them from."""

import shutil
import subprocess
import zipfile

import docx
import pytest
from docx.table import Table

from hdps_duck.simulation import simulate

ARMS = {
    "acei": "Angiotensin-converting enzyme inhibitors, alone or in a fixed combination",
    "arb": "Angiotensin II receptor blockers other than olmesartan medoxomil",
    "ccb": "Dihydropyridine calcium-channel blockers (modified release)",
    "thiazide": "Thiazide and thiazide-like diuretics, Hydrochlorothiazid/Chlortalidon",
}
OUTCOMES = {
    "dementia": "incident dementia of any cause, confirmed by a specialist within ninety days",
    "second": "admission to hospital for acute kidney injury or hyperkalaemia",
    "third": "fracture of the hip, the wrist or the upper arm after a fall",
    "fourth": "Ménière's disease or another disorder of vestibular function",
}


def long_names_study():
    """Three comparisons and four outcomes, in claims."""
    given = simulate(
        patients=6000, form="claims", arms=dict.fromkeys(ARMS, 1), codes=40, covariates=4, risk=0.4
    ).study()
    (first,) = given["outcomes"].values()
    codes = given["dimensions"]["dx"]["from"].to_pandas()["code"].value_counts().index[8:11]
    others = {
        name: {"in": "dx", "codes": [code]} for name, code in zip(list(OUTCOMES)[1:], codes, strict=True)
    }
    given["cohort"] |= {
        "subgroups": ["sex"],
        "exclude": {"rule": {"in": "lab", "codes": ["L0001"], "window": [-30, -10]}},
    }
    return given | {
        "name": "Comparative safety of first-line antihypertensives in older adults: a new-user study",
        "outcomes": {"dementia": first} | others,
        "analysis": {"k": 20, "horizons": 365},
        "sensitivity": {"few": {"k": 5}, "lag": {"cohort": {"follow_up": {"start_day": 180}}}},
        "labels": {
            "arms": ARMS,
            "outcomes": OUTCOMES,
            "covariates": {
                "rule": "an abnormal test of liver function in the month before treatment was started",
                "diabetes": "Diabetes mellitus of type 1 or type 2, with or without end-organ damage",
            },
            "analyses": {
                "few": "Only the five empirical covariates with the largest potential for bias",
                "lag": "Follow-up from 180 days after the first dispensing, against reverse causation",
            },
        },
    }


def text_of(path):
    """All the text in a file. That of an Office file is its XML, with its properties."""
    if not zipfile.is_zipfile(path):
        return path.read_text(encoding="utf-8")
    with zipfile.ZipFile(path) as archive:
        return "".join(archive.read(name).decode() for name in archive.namelist() if name.endswith(".xml"))


def paragraphs(path, *styles):
    every = docx.Document(path).paragraphs
    return [each.text for each in every if not styles or each.style.name in styles]


def word_tables(path):
    """The rows of each table of a Word file, by its label."""
    tables, label = {}, None
    for each in docx.Document(path).iter_inner_content():
        if isinstance(each, Table):
            tables[label] = [[cell.text for cell in row.cells] for row in each.rows]
        elif each.style.name == "Caption":
            label = each.runs[0].text.removesuffix(".")
    return tables


def through_libreoffice(files, format, folder):
    """Open files in LibreOffice, and save them in a folder in another format."""
    if not (program := shutil.which("soffice")):
        pytest.skip("LibreOffice is not on PATH")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [program, profile, "--headless", "--convert-to", format, "--outdir", folder, *files]
    subprocess.run(command, check=True, capture_output=True, timeout=600)
