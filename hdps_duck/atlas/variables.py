"""The definitions that a study uses, as the vars that the models under sql/models/atlas read."""

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from functools import lru_cache, reduce
from operator import getitem
from pathlib import Path
from typing import Any

from hdps_duck.atlas.definitions import Definition, Refusal, read_definition
from hdps_duck.atlas.translation import translate
from hdps_duck.errors import InputError
from hdps_duck.sources.paths import find_files, not_found, resolve
from hdps_duck.study import design
from hdps_duck.study.study import Study

MAX_DEFINITIONS = 2000
MOST_PROBLEMS = 20

# The kinds of criterion that can be a treatment, each with the dimension that records it.
_TREATMENTS = {
    **dict.fromkeys(("DrugExposure", "DrugEra", "DoseEra"), "drugs"),
    "ProcedureOccurrence": "procedures",
    "DeviceExposure": "devices",
}
_AT_MOST = 1  # as Circe numbers the kinds of count


def write_out_cohorts(study: Study, blocks: dict[str, Any]) -> None:
    """Put the definitions in place of their files, and their numbers in place of their names in lists."""
    files = _definition_files(blocks["omop"]["cohorts"], study.folder)
    sources, parts = design.record_sources(study), []
    # A dimension on the cohorts makes candidates of them all.
    is_whole = any(each.domain == "cohort" and each.candidates for each in study.dimensions.values())
    used = set(files if is_whole else ())
    for path, _ in design.code_lists(study):
        block = reduce(getitem, path, blocks)
        for part in (block, *block["or"]):
            if any(design.domain_of(name, sources) == "cohort" for name in part["in"]):
                parts.append(part)
                names = [_named(code, files, path) for code in (*part["codes"], *part["except"])]
                used.update(names or files)  # a count of care may name none, and counts them all
    if len(used) > MAX_DEFINITIONS:
        limit = f"and the limit is {MAX_DEFINITIONS:,}. Name fewer."
        raise InputError(f"omop.cohorts: the study uses {len(used):,} definitions, {limit}")
    written = _written_out({name: file for name, file in files.items() if name in used})
    numbers = _cohort_numbers(written)
    for part in parts:
        part |= {key: [str(numbers[name]) for name in part[key]] for key in ("codes", "except")}
    blocks["omop"]["cohorts"] = {name: {"id": numbers[name]} | each for name, each in written.items()}


def _definition_files(given: list[str], folder: Path) -> dict[str, Path]:
    """The file of each definition, by its stem. A folder or a pattern stands for its .json files."""
    files: dict[str, Path] = {}
    for place in given:
        found = find_files(place, folder)
        if not resolve(place, folder).is_file():
            found = [file for file in found if file.suffix.lower() == ".json"]
        if not found:
            is_folder = resolve(place, folder).is_dir()
            problem = "it holds no .json file." if is_folder else not_found(place, folder)
            raise InputError(f"omop.cohorts: {place}: {problem}")
        for file in found:
            if not files.setdefault(file.stem, file).samefile(file):
                raise InputError(f"omop.cohorts: {files[file.stem]} and {file} have one name. Rename one.")
    return dict(sorted(files.items()))


def _cohort_numbers(names: Collection[str]) -> dict[str, int]:
    """Each `cohort_definition_id`. A stem that is a number is its own, and the others follow by name."""
    numbers = {name: int(name) for name in names if name.isascii() and name.isdigit() and len(name) < 10}
    numbers = {name: number for name, number in numbers.items() if name == str(number)}
    others = enumerate((name for name in names if name not in numbers), max(numbers.values(), default=0) + 1)
    return numbers | {name: number for number, name in others}


def _named(code: str, files: Mapping[str, Path], path: tuple[str, ...]) -> str:
    if code not in files:
        nearest = ", ".join(get_close_matches(code, files, n=3, cutoff=0))
        raise InputError(
            f"{'.'.join(path)}: omop.cohorts has no file {code}.json. The nearest are: {nearest}."
        )
    return code


def _written_out(files: Mapping[str, Path]) -> dict[str, dict[str, Any]]:
    """The vars of each definition. The problems of all are raised together."""
    written, problems = {}, []
    for name, file in files.items():
        try:
            status = file.stat()
            written[name] = _variables(
                file.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns
            )
        except Refusal as reason:
            problems.append(f"omop.cohorts: {file}: {reason}")
    if problems:
        raise InputError("\n".join(problems[:MOST_PROBLEMS]))
    return written


@lru_cache(maxsize=MAX_DEFINITIONS)  # a run asks for its vars several times
def _variables(file: Path, *size_and_times: int) -> dict[str, Any]:
    definition = read_definition(file)
    translation = translate(definition)
    return {
        "digest": definition.digest,
        "rules": definition.rules,
        "texts": definition.texts,
        "concept_sets": [{"id": key, "items": _items(definition, key)} for key in definition.concept_sets],
        "treatments": [
            {"in": dimension, "match": match, "concept_set": key}
            for dimension, match, key in sorted(set(_treatments(definition.expression)))
        ],
        **vars(translation),
    }


def _items(definition: Definition, key: int) -> list[dict[str, Any]]:
    """In the shape of a code list's `concepts`. What is mapped matters only against source concepts."""
    return [
        {
            "id": item.concept.concept_id,
            "descendants": item.include_descendants,
            "mapped": item.include_mapped and key in definition.source_sets,
            "excluded": item.is_excluded,
        }
        for item in definition.concept_sets[key].expression.items
    ]


def _treatments(expression: Any) -> Iterator[tuple[str, str, int]]:
    """The concept sets that would define an arm: the dimension, the `match` and the id of each.

    They are those of the entry event, of the drug era that ends the cohort, and of any treatment that must
    start on the day of entry.
    """
    criteria = list(expression.primary_criteria.criteria_list)
    groups = [expression.additional_criteria, *(rule.expression for rule in expression.inclusion_rules)]
    groups += [criterion.correlated_criteria for criterion in criteria]
    while groups:
        if group := groups.pop():
            groups += group.groups
            criteria += [each.criteria for each in group.criteria_list if _must_start_at_entry(each)]
    for criterion in criteria:
        if dimension := _TREATMENTS.get(criterion.TYPE):
            source = getattr(criterion, f"{dimension[:-1]}_source_concept", None)
            keys = {"standard": criterion.codeset_id, "source": source}
            yield from ((dimension, match, key) for match, key in keys.items() if key is not None)
    if (key := getattr(expression.end_strategy, "drug_codeset_id", None)) is not None:
        yield "drugs", "standard", key


def _must_start_at_entry(criterion: Any) -> bool:
    count, start = criterion.occurrence, criterion.start_window.start
    return count.type != _AT_MOST and count.count > 0 and start.days == 0
