"""Recognising ids and codes that have lost their last digits, from the pattern that rounding leaves."""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection
from typing import NamedTuple

import pyarrow as pa

from hdps_duck.sources.reader import Request

IDS_AND_CODES = {"id", "integer", "code", "text", "group"}  # the kinds of column that hold them
# So many rows show whether a column has numbers long enough to have been rounded.
FIRST_ROWS = 20_000
MANY_IDS, ONE_IN = 200, 16  # with so many ids in those rows, a large table is judged by this share of its ids
# Scientific notation, as spreadsheets and as Java write it. Codes like 1E10 and E11.9 do not fit.
SCIENTIFIC_PATTERN = r"[0-9]([.,][0-9]+)?[eE]\+[0-9]+|[0-9][.,][0-9]+[eE][0-9]+"
SCIENTIFIC = (
    "a number that has lost its last digits, or may have. A spreadsheet shortens long numbers, a 4-byte "
    "float is exact only up to 16,777,216, a double up to 16 digits, and a short SAS number less far. "
    "Export the column again from its source, as text."
)
FRACTION = (
    "a code that is stored as a number, so any zeros at its ends are lost: 038.9 has become 38.9, and 250.10 "
    "is 250.1. Read or export the column from its source as text, as with `dtype=str` in pandas. "
    "If no code had such zeros, set `exact_numbers: true`."
)
_BY_PATTERN = (
    "and like many others it {}, so the column has lost its last digits. Export it again from its source, "
    "as text. If these numbers are as they should be, set `exact_numbers: true`."
)


class Rounded(NamedTuple):
    """A value that shows its column to be rounded, and what to say of it."""

    column: str
    value: str
    explanation: str


def find_rounded(
    request: Request, ask: Callable[..., pa.Table], *, on_server: bool, plentiful: Collection[str] = ()
) -> Rounded | None:
    """The first sign of rounding in a staged table. `ask` runs a query of sql/sources on that table.

    Searching a whole column takes a scan, so it is done only if the first rows have numbers of twelve digits.
    The `plentiful` columns hold the integer ids of so many patients that a fair share of them is enough.
    """
    if not (columns := may_be_rounded(request)):
        return None
    first_rows = ask(
        "ids_and_codes.first_long_numbers", columns=columns, scientific=SCIENTIFIC_PATTERN, rows=FIRST_ROWS
    )
    for column, first in zip(columns, first_rows.columns, strict=True):
        values = set(first.drop_null().unique().to_pylist())
        if any(len(value) >= 12 and value.isdecimal() for value in values):
            is_thinned = column in plentiful and len(values) >= MANY_IDS
            whole = ask(
                "ids_and_codes.long_numbers",
                column=column,
                scientific=SCIENTIFIC_PATTERN,
                on_server=on_server,
                one_in=ONE_IN if is_thinned else 1,
            )
            sampled = set(whole["long_value"].drop_null().to_pylist())
            values = (
                sampled if is_thinned else values | sampled
            )  # the first rows would outweigh a thin sample
        is_code = request.columns[column] != "id"
        if found := _sign_of_rounding(values, is_code=is_code, exact=request.source.exact_numbers):
            return Rounded(column, *found)
    return None


def may_be_rounded(request: Request) -> list[str]:
    """The columns of ids and codes, less a CDM's many columns of concepts, whose numbers are short."""
    return [
        name for name, kind in request.columns.items() if kind in IDS_AND_CODES and "concept_id" not in name
    ]


def _sign_of_rounding(values: Collection[str], *, is_code: bool, exact: bool) -> tuple[str, str] | None:
    """A value and its explanation. If the user vouches that numbers are `exact`, no pattern counts."""
    if shortened := sorted(filter(re.compile(SCIENTIFIC_PATTERN).fullmatch, values)):
        return shortened[0], SCIENTIFIC
    if exact:
        return None
    numbers = sorted({int(value) for value in values if value.isdecimal() and len(value) < 40})
    if found := _ends_in_zeros(numbers, fewest=4 if is_code else 2):
        return str(found), _BY_PATTERN.format("has only zeros after the 15 digits that a spreadsheet keeps")
    for bits, name in ((24, "4-byte float"), (53, "double")):
        if found := _fits_a_float(numbers, bits):
            return str(found), _BY_PATTERN.format(
                f"is one of the few numbers of its size that a {name} holds"
            )
    return None


def _ends_in_zeros(numbers: list[int], fewest: int) -> int | None:
    """One of the long numbers that end in zeros, if all do, or far more than the tenth that do by chance."""
    long = [number for number in numbers if number >= 10**15]
    ending = [number for number in long if not str(number)[15:].strip("0")]
    by_chance = len(long) / 10
    is_beyond_chance = len(ending) == len(long) >= fewest or len(ending) > by_chance + 6 * by_chance**0.5 + 3
    return ending[0] if is_beyond_chance else None


def _fits_a_float(numbers: list[int], bits: int) -> int | None:
    """The first of the sorted numbers that is too long for a float, if all such look as if rounded to one.

    They do if their surplus bits are all zero, and those are too many for chance. Multiples of 100 or 1,000
    also end in zero bits, but have few different last digits.
    """
    long = numbers[bisect_left(numbers, 2**bits) :]
    if any(number % 2 ** (number.bit_length() - bits) for number in long):
        return None
    is_beyond_chance = sum(number.bit_length() - bits for number in long) >= 30
    return long[0] if is_beyond_chance and len({number % 10 for number in long}) >= 3 else None
