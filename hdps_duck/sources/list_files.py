"""Reading a code list from a file, as OpenCodelists, HDR UK and CPRD's browsers write them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb

from hdps_duck.errors import InputError
from hdps_duck.names import normalised_name
from hdps_duck.sources.paths import find_files
from hdps_duck.sources.reader import Kind, source_sql
from hdps_duck.sources.table import column_names, place_of, stage_table
from hdps_duck.study.code_list import ListFile, refuse_shorthand

MAX_BYTES = 64 * 2**20
MAX_CATEGORIES = 1_000
_KEY = "list"  # the readers begin each message with a key, which the study's own then replaces

# These patterns are of normalised names.
_CODES = re.compile(
    r"(original|cleansed|dx|diag(nosis)?|drug|product|gemscript|multilex)?"
    r"(codes?|(med|prod)code(id)?|conceptid|id"
    r"|(read(v?[23])?|ctv3|snomed(ct)?|sct|dmd|icd(9|10|11)?(cm|pcs)?"
    r"|opcs4?|bnf|atc|ndc|loinc|cpt4?|hcpcs|icpc2?)"
    r"(concept)?(codes?|ids?)?)"
)
_MIXED = {
    r"(cod(e|ing))?system(name)?|terminology|vocabulary(id)?|codetype|icd(version|revision)": (
        "One code can mean two things in two systems"
    ),
    r"(is)?(in|ex)clu(de|ded|sion)": "Not every row is meant",
}

Row = dict[str, str]


class ListReader:
    """Reads the list files of one study. A file that several lists name in one way is read once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._connection = duckdb.connect(
            config={"threads": 1, "temp_directory": "", "autoinstall_known_extensions": False}
        )
        self._rows: dict[tuple, list[Row]] = {}

    def read(self, file: ListFile, code_columns: Sequence[str]) -> dict[str, list[str]]:
        """The codes by category, or all under '' without one. `code_columns` are those of its dimensions."""
        with _without_key():
            self._refuse_large_files(file)
            header = column_names(self._connection, file, folder=self._folder, key=_KEY)
            column, first_code = self._code_column(file, header, code_columns)
            rows = self._kept_rows(file, header, column)
            # Where a file has several kinds of code, a term may well lack one of them.
            if sum(map(_holds_codes, header)) > 1:
                rows = [row for row in rows if row[column]]
            lists: dict[str, list[str]] = {"": [first_code]} if first_code else {}
            for row in rows:
                lists.setdefault(self._category(file, row, lists), []).append(self._code(file, row, column))
            if not lists:
                raise self._problem(file, "it has no codes below its header. Export the list again", line=2)
        return {
            name: list(dict.fromkeys(_as_prefixes(codes) if file.prefixes else codes))
            for name, codes in lists.items()
        }

    def _refuse_large_files(self, file: ListFile) -> None:
        files = find_files(file.from_, self._folder) if isinstance(file.from_, str) else []
        if sum(each.stat().st_size for each in files) > MAX_BYTES:
            raise self._problem(file, f"a list may have {MAX_BYTES >> 20} MB. Is this a table of records")

    def _code_column(
        self, file: ListFile, header: list[str], preferred: Sequence[str]
    ) -> tuple[str, str | None]:
        """The column of codes. A file of bare codes has no header, so its first code comes along."""
        if file.column:
            return file.column, None
        if not header:
            raise self._problem(file, "it is empty. A header and the codes below it are expected", line=1)
        by_name = {normalised_name(name): name for name in header}
        for name in map(normalised_name, (*preferred, "code")):
            if name in by_name:
                return by_name[name], None
        if len(likely := list(filter(_holds_codes, header))) == 1:
            return likely[0], None
        if len(header) == 1 and not file.category and re.fullmatch(r"[^\s_]*\d[^\s_]*", header[0]):
            if "code" in header[0].lower():
                return header[0], None
            self._refuse_shorthand(file, header[0], header[0])
            return header[0], header[0]
        if likely:
            text = (
                f"the codes could be in {' or '.join(map(repr, likely))}. Name the one that the records use"
            )
        else:
            text = (
                f"no column is known to hold codes among {', '.join(map(repr, header[:20]))}. "
                "Add a header such as `code`, or name it"
            )
        raise self._problem(file, f"{text}, as in `{{from: FILE, column: NAME}}`", line=1)

    def _kept_rows(self, file: ListFile, header: list[str], column: str) -> list[Row]:
        """The rows that pass the filter. Other columns are read too, so that a row without a code is seen."""
        named = [column, *filter(None, (file.category, file.system)), *file.filter]
        taken = list(map(normalised_name, named))
        others = [
            name
            for name in header
            if [*taken, *map(normalised_name, header)].count(normalised_name(name)) == 1
        ]
        kinds: dict[str, Kind] = dict.fromkeys([*named, *others[:50]], "label")
        rows = self._all_rows(file, kinds | {column: "code"})
        for name, values in file.filter.items():
            present = dict.fromkeys(row[name] for row in rows)
            for value in (value for value in values if value not in present):
                raise self._problem(
                    file, f"no row has {value!r} in {name!r}, which holds {_some(present)}. Correct `filter`"
                )
            rows = [row for row in rows if row[name] in values]
        for name in others[:50]:
            self._refuse_mixed_rows(file, name, dict.fromkeys(row[name] for row in rows))
        return rows

    def _refuse_mixed_rows(self, file: ListFile, column: str, values: dict[str, None]) -> None:
        """Some columns say that the rows do not form one list, unless they have a single value."""
        for pattern, reason in _MIXED.items():
            if len(values) > 1 and re.fullmatch(pattern, normalised_name(column)):
                remedy = f"pick rows with `{{from: FILE, filter: {{{column}: VALUE}}}}`"
                text = f"{column!r} holds {_some(values)}. {reason}, so {remedy}"
                raise self._problem(file, text, at=(column, list(values)[1]))

    def _all_rows(self, file: ListFile, columns: dict[str, Kind]) -> list[Row]:
        settings = file.model_dump(exclude={"from_", "filter", "prefixes"})
        key = (file.from_ if isinstance(file.from_, str) else id(file.from_), str(settings), *columns)
        if key not in self._rows:
            name = f"hdps_list_{len(self._rows)}"
            stage_table(
                self._connection,
                file.model_copy(update={"filter": {}}),
                columns,
                folder=self._folder,
                key=_KEY,
                name=name,
            )
            rows = (
                self._connection.sql(source_sql("tables.all_rows", relation=name))
                .to_arrow_table()
                .to_pylist()
            )
            cells = ({column: str(value or "").strip() for column, value in row.items()} for row in rows)
            self._rows[key] = [row for row in cells if any(row.values())]
        return self._rows[key]

    def _category(self, file: ListFile, row: Row, earlier: dict[str, list[str]]) -> str:
        if not file.category or (value := row[file.category]) in earlier:
            return row[file.category] if file.category else ""
        at = file.category, value
        if not value:
            raise self._problem(
                file, f"a code has no {file.category!r}. Give it one, or remove the row", at=at
            )
        for other in (other for other in earlier if other.casefold() == value.casefold()):
            raise self._problem(
                file, f"the category {value!r} is also spelt {other!r}. Use one spelling", at=at
            )
        if len(earlier) == MAX_CATEGORIES:
            raise self._problem(
                file, f"{file.category!r} has over {MAX_CATEGORIES:,} values. Check `category`", at=at
            )
        return value

    def _code(self, file: ListFile, row: Row, column: str) -> str:
        code = row[column]
        if not code:
            raise self._problem(
                file, f"a row has no code in {column!r}. Give it one, or remove the row", at=(column, "")
            )
        if normalised_name(code) == normalised_name(column):
            raise self._problem(
                file, "its header comes again among the codes. Remove the second", at=(column, code)
            )
        if len(code) > 200 or re.search(r"[,;\t\n\0]", code):
            raise self._problem(
                file, f"{code!r:.60} is not one code. Give each its own row", at=(column, code)
            )
        self._refuse_shorthand(file, column, code)
        return f"{row[file.system]}:{code}" if file.system and row[file.system] else code

    def _refuse_shorthand(self, file: ListFile, column: str, code: str) -> None:
        try:
            refuse_shorthand(code)
        except ValueError as error:
            text = str(error).removesuffix(".")
            if code == column:
                raise self._problem(file, text, line=1) from None
            raise self._problem(file, text, at=(column, code)) from None

    def _problem(
        self, file: ListFile, text: str, *, line: int | None = None, at: tuple[str, str] | None = None
    ) -> InputError:
        """An error that names the file, and the `line` or the line `at` which a column first has a value."""
        place = file.from_ if isinstance(file.from_, str) else "the table"
        if at:
            place = place_of(
                self._connection, file.model_copy(update={"filter": {}}), *at, folder=self._folder, key=_KEY
            )
        return InputError(f"{place}{f', line {line}' if line else ''}: {text}.")


def _holds_codes(column: str) -> bool:
    return _CODES.fullmatch(normalised_name(column)) is not None


def _as_prefixes(codes: list[str]) -> list[str]:
    return [code if code.endswith("*") else f"{code}*" for code in codes]


def _some(values: dict[str, None]) -> str:
    return ", ".join(map(repr, list(values)[:10])) + ", ..." * (len(values) > 10)


@contextmanager
def _without_key() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(re.sub(rf"(?m)^{_KEY}: ", "", str(error))) from None
