"""Writing out what a study file may say in short: code lists that are files, and ready scores.

This works on the settings as they were given, before they are validated. Whatever it does not recognise it
leaves as it is, for validation to refuse.
"""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from hdps_duck.errors import InputError
from hdps_duck.registry import on_first_use
from hdps_duck.study.code_list import ListFile, ReadyScore, names_a_file
from hdps_duck.study.cohort import NAMED_LISTS
from hdps_duck.study.comorbidity import score_items
from hdps_duck.study.settings import Location, Problem, Problems, Settings, as_list

Block = dict[str, Any]
Model = TypeVar("Model", bound=Settings)

_NO_SPLIT = (
    "`category` splits a named entry into several, which cannot be done here. Use `filter` to pick rows."
)

_list_reader = on_first_use("hdps_duck.sources.list_files:ListReader")
_describe = on_first_use("hdps_duck.study.mistakes:describe")


def written_out(given: Block) -> tuple[Block, list[str]]:
    """The blocks that change, with all their codes and items, and the files that were read."""
    study = {key: _plain(given.get(key)) for key in ("cohort", "outcomes", "dimensions", "sensitivity")}
    writer = _Writer(Path(given.get("folder") or ""), study)
    longer = writer.design(study, ())
    if isinstance(entries := study["sensitivity"], dict):
        longer["sensitivity"] = {
            name: own | writer.design(own, ("sensitivity", name)) if isinstance(own, dict) else own
            for name, own in entries.items()
        }
    if writer.problems:
        raise Problems(writer.problems)
    changed = {key: block for key, block in longer.items() if key in writer.changed}
    return changed | writer.negative_controls(_plain(given.get("negative_controls"))), writer.files


def _plain(value: Any) -> Any:
    """Settings that a program has built from the models, as dicts and lists again."""
    value = value.as_given() if isinstance(value, Settings) else value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _at(block: Any, *keys: Any) -> Any:
    """The value under some keys, or None if there is none."""
    for key in keys:
        block = block.get(key) if isinstance(block, dict) else None
    return block


class _Writer:
    """Walks the study's own design, and then the changes of each sensitivity analysis.

    Every method takes some settings and their place in the study file, and returns them written out.
    """

    def __init__(self, folder: Path, study: Block) -> None:
        self.problems: list[Problem] = []
        self.files: list[str] = []
        self.changed: set[str] = set()  # the top-level blocks in which something was written out
        self._folder, self._study = folder, study
        self._reader: Any = None
        self._splits: dict[Location, list[str]] = {}  # the entries that each of the study's own has become

    def design(self, given: Block, at: Location) -> Block:
        steps = {"cohort": self._cohort, "outcomes": self._named_lists, "dimensions": self._dimensions}
        return {
            key: step(given[key], (*at, key))
            for key, step in steps.items()
            if isinstance(given.get(key), dict)
        }

    def negative_controls(self, given: Any) -> Block:
        """The block, if it names an outcome that was split. That name stands for all of its parts."""
        names = as_list(given.get("outcomes") if isinstance(given, dict) else given)
        if not (isinstance(names, list) and any(("outcomes", str(name)) in self._splits for name in names)):
            return {}
        whole = [part for name in names for part in self._splits.get(("outcomes", str(name)), [name])]
        return {"negative_controls": (given if isinstance(given, dict) else {}) | {"outcomes": whole}}

    def _cohort(self, cohort: Block, at: Location) -> Block:
        steps: dict[str, Callable[[Any, Location], Any]] = dict.fromkeys(NAMED_LISTS, self._named_lists)
        steps |= {"study_drugs": self._code_list}
        steps |= {
            "scores": partial(self._each, self._score),
            "categories": partial(self._each, self._category),
        }
        return cohort | {
            key: step(cohort[key], (*at, key))
            for key, step in steps.items()
            if isinstance(cohort.get(key), dict)
        }

    def _dimensions(self, dimensions: Block, at: Location) -> Block:
        return self._each(
            lambda own, place: self._with_codes(own, place, ["exclude"], [place[-1]]), dimensions, at
        )

    def _each(self, step: Callable[[Block, Location], Block], entries: Block, at: Location) -> Block:
        return {
            name: step(own, (*at, name)) if isinstance(own, dict) else own for name, own in entries.items()
        }

    def _named_lists(self, entries: Block, at: Location) -> Block:
        """Code lists by name. One whose file has a `category` becomes an entry for each of its values."""
        longer: Block = {}
        for name, own in entries.items():
            place = (*at, name)
            if _at(own, "codes", "category"):
                split = self._read(own["codes"], (*place, "codes"), self._sources(own, place))
                prefix = "" if at[-1] == "arms" else f"{name}_"
                parts = {prefix + value: own | {"codes": codes} for value, codes in split.items()}
                self._splits.setdefault(place, list(parts))
            else:  # a change to an entry that was split is a change to each of its parts
                parts = dict.fromkeys(self._splits.get(_in_the_study(place), [name]), own)
                self.changed.update(at[:1] if list(parts) != [name] else ())
            for part, block in parts.items():
                if part != name and (part in entries or part in longer):
                    self.problems.append(
                        Problem(
                            place, f"its category gives {part!r}, which is another entry's name. Rename one."
                        )
                    )
                longer[part] = self._code_list(block, place) if isinstance(block, dict) else block
        return longer

    def _code_list(self, given: Block, at: Location, sources: list[str] | None = None) -> Block:
        longer = self._with_codes(given, at, ["codes", "except"], self._sources(given, at) or sources or [])
        if isinstance(parts := given.get("or"), list):
            longer["or"] = [
                self._code_list(own, (*at, "or", place)) if isinstance(own, dict) else own
                for place, own in enumerate(parts)
            ]
        return longer

    def _category(self, given: Block, at: Location) -> Block:
        levels, sources, place = given.get("levels"), self._sources(given, at), (*at, "levels")
        if _is_file(levels):
            file = levels if isinstance(levels, dict) else {"from": levels}
            return given | {"levels": self._read({"category": "category"} | file, place, sources)}
        if not isinstance(levels, dict):
            return given
        blocks = {
            name: {"codes": own} if _is_file(own) or isinstance(own, list) else own
            for name, own in levels.items()
        }
        return given | {"levels": self._each(partial(self._code_list, sources=sources), blocks, place)}

    def _score(self, given: Block, at: Location) -> Block:
        """A score's items are blocks. A ready score has none, and says where the diagnoses are."""
        inherited = _at(self._study, *_in_the_study(at))
        ready = (inherited if _is_ready(inherited) else {}) | given
        if not (_is_ready(ready) and not any(isinstance(item, dict) for item in given.values())):
            return self._named_lists(given, at)
        self.changed.add(at[0])
        if not (score := self._validated(ReadyScore, ready, at)):
            return {}
        try:
            return score_items(score, str(at[-1]), {name: self._dimension(name, at) for name in score.in_})
        except InputError as error:
            self.problems.append(Problem(at, str(error)))
            return {}

    def _with_codes(self, given: Block, at: Location, keys: list[str], sources: list[str]) -> Block:
        """The block, with the codes of any files that these of its keys name."""
        longer = dict(given)
        for key in keys:
            items = (
                [given[key]]
                if _is_file(given.get(key)) and not _names_several(given[key])
                else as_list(given.get(key))
            )
            if isinstance(items, list) and any(map(_is_file, items)):
                lists = [
                    self._whole(item, (*at, key), sources) if _is_file(item) else [item] for item in items
                ]
                longer[key] = list(dict.fromkeys(code for codes in lists for code in codes))
        return longer

    def _whole(self, file: Any, at: Location, sources: list[str]) -> list[str]:
        if _at(file, "category"):
            self.problems.append(Problem(at, _NO_SPLIT))
            return []
        return self._read(file, at, sources).get("", [])

    def _read(self, given: Any, at: Location, sources: list[str]) -> dict[str, list[str]]:
        """The codes of a file by category. Without a `category`, all are under ''."""
        self.changed.add(at[0])
        if not (file := self._validated(ListFile, given if isinstance(given, dict) else {"from": given}, at)):
            return {}
        self.files += [file.from_] if isinstance(file.from_, str) else []
        self._reader = self._reader or _list_reader(self._folder)
        try:
            return self._reader.read(
                file, [str(self._dimension(name, at).get("code", "code")) for name in sources]
            )
        except InputError as error:
            self.problems += [Problem(at, line) for line in str(error).splitlines()]
            return {}

    def _validated(self, model: type[Model], given: Block, at: Location) -> Model | None:
        try:
            return model.model_validate(given)
        except ValidationError as failure:
            self.problems += [
                Problem((*at, *inner), text) for inner, text in _describe(failure.errors(), given)
            ]
            return None

    def _sources(self, given: Block, at: Location) -> list[str]:
        """The dimensions of a code list. A sensitivity analysis may leave them as the study has them."""
        names = as_list(given.get("in") or _at(self._study, *_in_the_study(at), "in"))
        return [str(name) for name in names] if isinstance(names, list) else []

    def _dimension(self, name: str, at: Location) -> Mapping[str, Any]:
        """A dimension's settings, with any changes of the sensitivity analysis that `at` is in."""
        places = [("dimensions", name), *([(*at[:2], "dimensions", name)] if at[0] == "sensitivity" else [])]
        blocks = [block for place in places if isinstance(block := _at(self._study, *place), dict)]
        return {key: value for block in blocks for key, value in block.items()}


def _in_the_study(at: Location) -> Location:
    """The place of the study's own setting that a sensitivity analysis changes."""
    return at[2:] if at[0] == "sensitivity" else at


def _is_file(value: Any) -> bool:
    if isinstance(value, dict):
        return "from" in value and not isinstance(value["from"], dict | list)
    return isinstance(value, os.PathLike) or names_a_file(value)


def _names_several(value: Any) -> bool:
    """Whether some text is a list such as `a.csv, b.csv`, and not one file with a comma in its name."""
    return isinstance(value, str) and sum(map(names_a_file, as_list(value))) > 1


def _is_ready(score: Any) -> bool:
    return isinstance(score, dict) and isinstance(score.get("in"), str | list)
