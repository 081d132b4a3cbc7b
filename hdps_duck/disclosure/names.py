"""Masking names that could point at a person: words of notes, and codes or levels that few patients have."""

from collections.abc import Callable, Mapping

import pandas as pd

from hdps_duck.disclosure.rounding import Masking
from hdps_duck.numerics.design import MISSING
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


def name_masker(masking: Masking) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """A function that gives each secret name the same stand-in, in every table."""
    balance, secret, limit = masking["balance"], secret_dimensions(masking.study), masking.least_shown
    patients = (balance["patients_target"] + balance["patients_comparator"]).rename("patients")
    key = [balance[name] for name in ("kind", "covariate", "level", "dimension", "code")]
    balance = patients.groupby(key, dropna=False, sort=False).max().reset_index()
    notes = tuple(f"{name} " for name in secret)
    codes = _stand_ins(balance[balance["kind"] == "empirical"], ["dimension", "code"], limit, secret)
    categories = balance[(balance["kind"] == "category") & (balance["level"] != MISSING)]
    levels = _stand_ins(categories, ["covariate", "level"], limit, set())
    subgroups = masking["subgroups"].reindex(columns=["subgroup", "level", "patients"])
    groups = _stand_ins(subgroups[subgroups["level"] != MISSING], ["subgroup", "level"], limit, set())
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
        table = _replaced(table, "subgroup", "level", groups, set())
        for column in table.columns.intersection(TERMS):
            table[column] = table[column].map({name: term(name) for name in table[column].dropna().unique()})
        if "status" in table:
            texts = table["status"].dropna().unique()
            table["status"] = table["status"].map({text: _reworded(text, terms) for text in texts})
        return table

    return masked if terms or notes or groups else lambda table: table


def _stand_ins(
    rows: pd.DataFrame, key: list[str], limit: int, secret: set[str]
) -> dict[tuple[str, str], str]:
    """A stand-in for each secret or rare name. They are numbered by frequency, which hints at no word."""
    patients = rows.groupby(key)["patients"].max()
    hidden = (patients < limit) | patients.index.get_level_values(0).isin(secret)
    order = patients[hidden].clip(lower=limit).sort_values(ascending=False, kind="stable").index
    return {name: f"[masked {number}]" for number, name in enumerate(order, 1)}


def _replaced(
    table: pd.DataFrame, group: str, column: str, names: Mapping[tuple[str, str], str], secret: set[str]
) -> pd.DataFrame:
    """The table with stand-ins for secret names, and without the labels that would give them away."""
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
