"""Masking names that could point at a person: words of notes, and codes or levels that few patients have."""

from collections.abc import Callable, Mapping

import pandas as pd

from hdps_duck.report.disclosure.counts import small
from hdps_duck.scores.design import MISSING
from hdps_duck.study.study import Study

TERMS = ("covariate", "term", "parameter")  # columns that may name a covariate as a model does


def secret_dimensions(study: Study) -> set[str]:
    """The dimensions of free text, unless the study asks to show their words."""
    notes = {name for name, dimension in study.dimensions.items() if getattr(dimension, "text", None)}
    return set() if study.report.show_note_words else notes


def name_masker(
    tables: Mapping[str, pd.DataFrame], study: Study, limit: int
) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """A function that gives each secret name the same stand-in, in every table."""
    balance = tables["balance"]
    balance = balance.assign(patients=balance["patients_target"] + balance["patients_comparator"])
    codes = _stand_ins(
        balance[balance["kind"] == "empirical"], ["dimension", "code"], limit, secret_dimensions(study)
    )
    for table in (table for table in tables.values() if {"dimension", "code"} <= set(table)):
        words = table.loc[table["dimension"].isin(secret_dimensions(study)), ["dimension", "code"]]
        codes = dict.fromkeys(words.itertuples(index=False, name=None), "[masked]") | codes
    categories = balance[(balance["kind"] == "category") & (balance["level"] != MISSING)]
    levels = _stand_ins(categories, ["covariate", "level"], limit, set())
    terms = {f"{covariate}: {level}": f"{covariate}: {name}" for (covariate, level), name in levels.items()}
    named = balance.loc[
        balance["kind"] == "empirical", ["covariate", "dimension", "code", "level"]
    ].drop_duplicates()
    terms |= {
        term: f"{dimension} {codes[dimension, code]} ({level})"
        for term, dimension, code, level in named.itertuples(index=False)
        if (dimension, code) in codes
    }

    def masked(table: pd.DataFrame) -> pd.DataFrame:
        table = _replaced(table, "dimension", "code", codes, also=("label", "chapter"))
        table = _replaced(table, "covariate", "level", levels, also=())
        for column in table.columns.intersection(TERMS):
            table[column] = table[column].map(lambda name: terms.get(name, name))
        if "status" in table:
            table["status"] = table["status"].map(
                {text: _reworded(text, terms) for text in table["status"].dropna().unique()}
            )
        return table

    return masked if terms or codes else lambda table: table


def _stand_ins(
    rows: pd.DataFrame, key: list[str], limit: int, secret: set[str]
) -> dict[tuple[str, str], str]:
    """Numbered by how common they are, since alphabetical order would hint at the words."""
    patients = rows.groupby(key)["patients"].max()
    hidden = small(patients, limit) | patients.index.get_level_values(0).isin(secret)
    order = patients[hidden].clip(lower=limit).sort_values(ascending=False, kind="stable").index
    return {name: f"[masked {number}]" for number, name in enumerate(order, 1)}


def _replaced(
    table: pd.DataFrame, group: str, column: str, names: Mapping[tuple[str, str], str], also: tuple[str, ...]
) -> pd.DataFrame:
    if not names or group not in table or column not in table:
        return table.copy()
    found = pd.Series(
        [names.get(key) for key in zip(table[group], table[column], strict=True)], table.index, object
    )
    emptied = {other: table[other].mask(found.notna()) for other in also if other in table}
    return table.assign(**emptied, **{column: table[column].astype(object).mask(found.notna(), found)})


def _reworded(text: str, terms: Mapping[str, str]) -> str:
    for term in sorted((term for term in terms if term in text), key=len, reverse=True):
        text = text.replace(term, terms[term])
    return text
