"""Masking names that could point at a person: words of notes, and codes or levels that few patients have."""

from collections.abc import Callable, Mapping

import pandas as pd

from hdps_duck.report.disclosure.counts import small
from hdps_duck.scores.design import MISSING
from hdps_duck.study.study import Study

UNKNOWN = "[masked]"
TERMS = ("covariate", "term", "parameter")  # columns that may name a covariate as a model does


def secret_dimensions(study: Study) -> set[str]:
    """The dimensions of free text, unless the study asks to show their words."""
    notes = {
        reported
        for name, dimension in study.dimensions.items()
        if dimension.text
        for reported in (name, *dimension.reported_names(name))
    }
    return set() if study.report.show_note_words else notes


def with_sources(table: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Add `source`: the entry of the study that a dimension such as NAME_ever or NAME_WINDOW comes from."""
    if "dimension" not in table or "source" in table:
        return table
    sources = {each: name for name, given in study.dimensions.items() for each in given.reported_names(name)}
    return table.assign(
        source=table["dimension"].map(sources).where(table["dimension"].isin(sources), table["dimension"])
    )


def name_masker(
    tables: Mapping[str, pd.DataFrame], study: Study, limit: int
) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """A function that gives each secret name the same stand-in, in every table."""
    balance, secret = tables["balance"], secret_dimensions(study)
    balance = balance.assign(patients=balance["patients_target"] + balance["patients_comparator"])
    notes = tuple(f"{name} " for name in secret)
    codes = _stand_ins(balance[balance["kind"] == "empirical"], ["dimension", "code"], limit, secret)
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

    def term(name: object) -> object:
        is_word = isinstance(name, str) and name.startswith(notes) and name.endswith(")")
        return terms.get(str(name), UNKNOWN if is_word else name)

    def masked(table: pd.DataFrame) -> pd.DataFrame:
        table = _replaced(table, "dimension", "code", codes, secret)
        table = _replaced(table, "covariate", "level", levels, set())
        for column in table.columns.intersection(TERMS):
            table[column] = table[column].map({name: term(name) for name in table[column].dropna().unique()})
        if "status" in table:
            texts = table["status"].dropna().unique()
            table["status"] = table["status"].map({text: _reworded(text, terms) for text in texts})
        return table

    return masked if terms or notes else lambda table: table


def _stand_ins(
    rows: pd.DataFrame, key: list[str], limit: int, secret: set[str]
) -> dict[tuple[str, str], str]:
    """Numbered by how common they are, since alphabetical order would hint at the words."""
    patients = rows.groupby(key)["patients"].max()
    hidden = small(patients, limit) | patients.index.get_level_values(0).isin(secret)
    order = patients[hidden].clip(lower=limit).sort_values(ascending=False, kind="stable").index
    return {name: f"[masked {number}]" for number, name in enumerate(order, 1)}


def _replaced(
    table: pd.DataFrame, group: str, column: str, names: Mapping[tuple[str, str], str], secret: set[str]
) -> pd.DataFrame:
    """With stand-ins, and without the labels that would tell what they stand for."""
    if group not in table or column not in table:
        return table.copy()
    keys = zip(table[group], table[column], strict=True)
    found = pd.Series(
        [names.get(key, UNKNOWN if key[0] in secret else None) for key in keys], table.index, object
    )
    emptied = {other: table[other].mask(found.notna()) for other in ("label", "chapter") if other in table}
    return table.assign(**emptied, **{column: table[column].astype(object).mask(found.notna(), found)})


def _reworded(text: str, terms: Mapping[str, str]) -> str:
    for term in sorted((term for term in terms if term in text), key=len, reverse=True):
        text = text.replace(term, terms[term])
    return text
