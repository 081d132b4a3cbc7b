"""Reading the files into which one table was split by a single pattern, which must match no other file."""

import filecmp
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from glob import escape
from itertools import takewhile
from pathlib import Path

from hdps_duck.drafting.data_tables import DataTable, DataTables, Unused, stem_of
from hdps_duck.sources.paths import find_files

# The number of a part stands by itself or after one of these words. That of `icd9` is no such number.
_PART_NUMBER = re.compile(r"(?:(?<![^\W_])|(?<=part)|(?<=set)|(?<=chunk)|(?<=sample))\d+[a-z]?(?![^\W_])")


def join_parts(found: DataTables, tables: list[DataTable]) -> list[DataTable]:
    """The tables, with files that differ only in their numbers, such as dx_2015 and dx_2016, as one."""
    families: dict[tuple, list[DataTable]] = {}
    for table in sorted(tables, key=lambda table: table.source):
        families.setdefault((_PART_NUMBER.sub("#", table.source.lower()), table.header), []).append(table)
    joined = []
    for parts in families.values():
        whole = as_one_table(found, parts) if len(parts) > 1 else None
        name = re.sub(r"[_ .-]+", "_", _PART_NUMBER.sub("", stem_of(parts[0].source))).strip("_")
        joined += [replace(whole, name=name or whole.name)] if whole else parts
    return joined


def as_one_table(found: DataTables, parts: list[DataTable]) -> DataTable | None:
    """The parts as one table, or None if no pattern reads just these. A part that repeats one is left out."""
    repeats = _repeats(found.folder, parts)
    kept = [part for part in parts if part.source not in repeats]
    sources = [part.source for part in kept]
    if not (pattern := sources[0] if len(kept) == 1 else _exact_pattern(found.folder, sources)):
        return None
    found.unused += [Unused(copy, f"It is a copy of {original}.") for copy, original in repeats.items()]
    return replace(kept[0], source=pattern, encoding=next(filter(None, (own.encoding for own in kept)), None))


def _repeats(folder: Path, parts: list[DataTable]) -> dict[str, str]:
    """Each file that has the very content of one with a shorter name, as a second download has."""
    by_size: dict[int, list[str]] = {}
    repeats = {}
    for source in sorted((part.source for part in parts if (folder / part.source).is_file()), key=len):
        alike = by_size.setdefault((folder / source).stat().st_size, [])
        if same := [other for other in alike if filecmp.cmp(folder / other, folder / source, shallow=False)]:
            repeats[source] = same[0]
        else:
            alike.append(source)
    return repeats


def _exact_pattern(folder: Path, sources: list[str]) -> str | None:
    files = {file for source in sources for file in find_files(source, folder)}
    if len({file.suffix.lower() for file in files}) != 1:
        return None
    return next((each for each in _patterns(sources) if set(find_files(each, folder)) == files), None)


def _patterns(sources: list[str]) -> Iterator[str]:
    """Patterns that fit all the names, the most readable first."""
    pieces = [re.split(r"(\d+)", source) for source in sources]
    if len({tuple(own[::2]) for own in pieces}) == 1:
        yield "".join(
            escape(each[0]) if len(set(each)) == 1 else "[0-9]*" for each in zip(*pieces, strict=True)
        )
    steps = [source.split("/") for source in sources]
    if len(set(map(len, steps))) == 1:
        yield "/".join(_around_a_star(names) for names in zip(*steps, strict=True))
    if len(set(map(len, sources))) == 1:
        letters = ["".join(sorted(set(each))) for each in zip(*sources, strict=True)]
        yield "".join(escape(each) if len(each) == 1 else f"[{each}]" for each in letters)


def _around_a_star(names: Sequence[str]) -> str:
    """What the names begin and end with, and a star for the rest."""
    if len(set(names)) == 1:
        return escape(names[0])
    start = _common_start(names)
    end = _common_start([name[len(start) :][::-1] for name in names])[::-1]
    return f"{escape(start)}*{escape(end)}"


def _common_start(texts: Sequence[str]) -> str:
    return "".join(each[0] for each in takewhile(lambda each: len(set(each)) == 1, zip(*texts, strict=False)))
