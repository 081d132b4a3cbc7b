"""A small invented OMOP vocabulary over the simulator's codes."""

from datetime import date

import pyarrow as pa

from hdps_duck.simulation.forms.cdm_tables import cdm_table

FIRST_LOCAL_ID = 2_000_000_001  # OMOP leaves ids above two billion to local use
MALE, FEMALE, INPATIENT, OUTPATIENT = 8507, 8532, 9201, 9202


class Concepts:
    """Concepts by domain, class and code, each under at most one parent."""

    def __init__(self) -> None:
        self._ids: dict[tuple[str, str], int] = {}
        self._rows: list[tuple[int, str, str, str, str, str, str]] = [
            (MALE, "MALE", "Gender", "Gender", "Gender", "S", "M"),
            (FEMALE, "FEMALE", "Gender", "Gender", "Gender", "S", "F"),
            (INPATIENT, "Inpatient Visit", "Visit", "Visit", "Visit", "S", "IP"),
            (OUTPATIENT, "Outpatient Visit", "Visit", "Visit", "Visit", "S", "OP"),
        ]
        self._lineage: dict[int, list[int]] = {}

    def condition(self, code: str, labels: dict[str, str]) -> int:
        """A full diagnosis code, under its first three digits."""
        group = self.condition_group(code[:3], labels)
        name = labels.get(code) or f"{labels[code[:3]]}, type {code[4:]}"
        return self._add(name, "Condition", "SNOMED", "Disorder", code, group)

    def condition_group(self, stem: str, labels: dict[str, str]) -> int:
        return self._add(labels.get(stem, f"Diagnosis {stem}"), "Condition", "SNOMED", "Disorder", stem)

    def ingredient(self, code: str, labels: dict[str, str]) -> int:
        """An ingredient, under a class for each leading part of its code."""
        return self._add(labels[code], "Drug", "RxNorm", "Ingredient", code, self.drug_class(code))

    def drug_class(self, code: str) -> int:
        parent = self.drug_class(code.rpartition(".")[0]) if "." in code else None
        level = ("1st", "2nd", "3rd", "4th")[code.count(".")]
        return self._add(f"Drug class {code}", "Drug", "ATC", f"ATC {level}", code, parent)

    def product(self, code: str, labels: dict[str, str], milligrams: int) -> int:
        name, ingredient = f"{labels[code]} {milligrams} mg tablet", self.ingredient(code, labels)
        return self._add(name, "Drug", "RxNorm", "Clinical Drug", f"{code}-{milligrams}", ingredient)

    def measurement(self, code: str, labels: dict[str, str]) -> int:
        return self._add(labels[code], "Measurement", "LOINC", "Lab Test", code)

    def tables(self) -> dict[str, pa.Table]:
        ids, names, domains, vocabularies, classes, standards, codes = zip(*self._rows, strict=True)
        pairs = [(a, id_, n) for id_, line in self._lineage.items() for n, a in enumerate(line)]
        ancestors, descendants, levels = zip(*pairs, strict=True)
        return cdm_table(
            "concept",
            concept_id=list(ids),
            concept_name=list(names),
            domain_id=list(domains),
            vocabulary_id=list(vocabularies),
            concept_class_id=list(classes),
            standard_concept=list(standards),
            concept_code=list(codes),
            valid_start_date=date(1970, 1, 1),
            valid_end_date=date(2099, 12, 31),
        ) | cdm_table(
            "concept_ancestor",
            ancestor_concept_id=list(ancestors),
            descendant_concept_id=list(descendants),
            min_levels_of_separation=list(levels),
            max_levels_of_separation=list(levels),
        )

    def _add(
        self, name: str, domain: str, vocabulary: str, class_: str, code: str, parent: int | None = None
    ) -> int:
        if (class_, code) not in self._ids:
            id_ = self._ids[class_, code] = FIRST_LOCAL_ID + len(self._ids)
            standard = "C" if vocabulary == "ATC" else "S"
            self._rows.append((id_, name, domain, vocabulary, class_, standard, code))
            self._lineage[id_] = [id_, *(self._lineage[parent] if parent else [])]
        return self._ids[class_, code]
