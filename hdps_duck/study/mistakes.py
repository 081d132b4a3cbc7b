"""Explaining a study that cannot be read: each message gives the line, the key, the value and the remedy.

A valid study never loads this module.
"""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import reduce
from operator import getitem
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAMLError
from ruamel.yaml.reader import ReaderError

from hdps_duck.study.settings import Location, Problem, Problems, UnknownKeys
from hdps_duck.study.study import Study

Error = Mapping[str, Any]  # one of pydantic's

MAX_PROBLEMS = 30

# What a line that is not YAML may look like, each with its remedy.
_HINTS = (
    (r"^ *```", "Remove the lines of ``` that were copied with the text."),
    (r"[\u201c\u201d\u2018\u201e]", "Use straight quotes, not curly ones."),
    (r"(: +|[\[,] *|- +)[*%@`&!]|: +[,|>]", "Put a value that starts with a symbol in quotes, as in '*'."),
    (r"\"[^\"]*\\", "Put text with a backslash in single quotes."),
    (r"^ *\w+ *=", "Write `key: value`, with a colon."),
    (r"^ *\w+:[^\s\\/]", "Put a space after the colon."),
    (r"^[^\[{#]*: [^\[{#]*:( |$)", "Put a value that holds a colon in quotes."),
)
# What to give instead, by the first word of the type of pydantic's error.
_BLOCK = "a block of `key: value` settings"
_EXPECTED = {
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "bool": "true or false",
    "string": "one piece of text",
    "list": "a list, as in [a, b]",
    "tuple": "a list, as in [a, b]",
    "dict": _BLOCK,
    "model": _BLOCK,
    "path": "a path",
    "date": "a date, as in 2015-01-31",
    "byte": "a size, as in 2GB",
    "none": "none",
}
# The field's own names for values. By spelling alone, iptw would be nearest to aipw, another estimator.
_ALSO_CALLED = {
    **dict.fromkeys(("iptw", "ipw", "ipt", "smr", "smrw", "overlap"), "weighting"),
    "psm": "matching",
    **dict.fromkeys(("deciles", "quintiles"), "strata"),
    "itt": "intention_to_treat",
    **dict.fromkeys(("on_treatment", "per_protocol"), "as_treated"),
    "ato": "overlap",
}
_WITH_THOUSANDS = re.compile(r"\d+(,\d{3})+")
_BOUNDS = {"gt": "above {}", "ge": "of at least {}", "lt": "below {}", "le": "of at most {}"}


def explain_yaml(error: Exception, text: str, origin: str) -> str:
    """The message for a text that is not YAML."""
    if isinstance(error, AssertionError):  # the parser's way of refusing a version such as `%YAML 1.3`
        return f"{origin}: its version of YAML is unknown. Remove the line that starts with `%YAML`."
    if not isinstance(error, YAMLError):  # the parser fails on an escape such as \U99999999
        return f"{origin}: put text with a backslash in single quotes."
    if isinstance(error, ReaderError):
        line = text.count("\n", 0, error.position) + 1
        return (
            f"{origin}, line {line}: it holds a control character. Save the study file as plain UTF-8 text."
        )
    lines = text.split("\n")
    number, hint = _line_and_hint(error, lines)
    return f"{origin}, line {number + 1}: {lines[number].strip()!r:.100} cannot be read as YAML. {hint}"


def _line_and_hint(error: YAMLError, lines: list[str]) -> tuple[int, str]:
    """The parser often stops after the fault. Of the lines near there, one with a known slip is chosen."""
    marks = [getattr(error, name, None) for name in ("problem_mark", "context_mark")]
    numbers = [min(mark.line, len(lines) - 1) for mark in marks if mark] or [0]
    if re.search("flow|quoted|simple key", getattr(error, "context", None) or ""):
        numbers.reverse()  # the fault is where the bracket, quote or key began
        general = "Check that its brackets and quotes close, and that each key has a colon and a space."
    else:
        general = "Check that the keys of a block are indented alike, each with a colon and a space."
    for number in (*numbers, max(numbers[0] - 1, 0)):
        for sign, hint in _HINTS:
            if re.search(sign, lines[number][:500]):
                return number, hint
    return numbers[0], general


def explain_study(
    errors: Sequence[Error], given: dict[str, Any], origin: str, lines: Mapping[Location, int]
) -> str:
    """The message for settings that pydantic refused: a line for each problem, in the order of the file."""
    problems = sorted(problems_in(errors, given), key=lambda problem: problem.line(lines))
    messages = list(dict.fromkeys(problem.message(origin, lines) for problem in problems))
    if len(messages) > MAX_PROBLEMS:
        messages[MAX_PROBLEMS:] = [f"... and {len(messages) - MAX_PROBLEMS} more."]
    return "\n".join(messages)


def problems_in(errors: Sequence[Error], given: dict[str, Any]) -> list[Problem]:
    """Every problem of some settings. An unknown key hides its block's other problems, so those
    are looked for again without it.
    """
    problems: list[Problem] = []
    meant: set[Location] = set()
    while removed := _remove_unknown_keys(errors, given):
        problems += [Problem((*at, key), unknown.describe(key)) for at, key, unknown in removed]
        meant |= {(*at, unknown.nearest[key]) for at, key, unknown in removed}
        try:
            Study.model_validate(given)
            return problems
        except ValidationError as failure:
            errors = failure.errors()
    return problems + describe([error for error in errors if not _follows_from(error, meant)], given)


def _remove_unknown_keys(errors: Sequence[Error], given: Any) -> list[tuple[Location, str, UnknownKeys]]:
    """Take the unknown keys out of `given`, and return the block, the key and the error of each."""
    removed = []
    for error in errors:
        if isinstance(unknown := _cause(error), UnknownKeys):
            block = reduce(getitem, at := _locate(error, given), given)
            for key in [key for key in unknown.nearest if isinstance(block, dict) and key in block]:
                removed.append((at, key, unknown))
                del block[key]
    return removed


def _follows_from(error: Error, meant: set[Location]) -> bool:
    """Whether an error may be no more than the absence of a key that was misspelt."""
    if error["type"] == "missing":
        return error["loc"] in meant
    return error["type"] == "value_error" and any(at[:-1] == error["loc"] for at in meant)


def _cause(error: Error) -> Exception | None:
    """The exception that one of our own validators raised, if the error comes from one."""
    return error.get("ctx", {}).get("error")


def _locate(error: Error, given: Any) -> Location:
    """The error's path in the study as it was written, without pydantic's names for the parts of a union."""
    at = []
    for part in error["loc"][:-1] if error["type"] == "missing" else error["loc"]:
        is_item = isinstance(given, list) and isinstance(part, int) and part < len(given)
        if is_item or (isinstance(given, dict) and part in given):
            at.append(part)
            given = given[part]
    return tuple(at)


def describe(errors: Sequence[Error], given: Any) -> list[Problem]:
    """One problem for each place and cause. A value that fits no part of a union is one problem."""
    problems: list[Problem] = []
    by_place: dict[Location, list[Error]] = {}
    for error in errors:
        if isinstance(cause := _cause(error), Problems):
            problems += cause.found
        else:
            by_place.setdefault(_locate(error, given), []).append(error)
    parents = {at[:length] for at in by_place for length in range(len(at))}
    for at, found in by_place.items():
        texts = list(dict.fromkeys(filter(None, map(_own_words, found))))
        if not texts and at not in parents:
            texts = [_wrong_value(found)]
        problems.extend(Problem(at, text) for text in texts)
    return problems


def _own_words(error: Error) -> str | None:
    """The text of an error that is not about the type or range of a value."""
    if error["type"] == "missing":
        return f"`{error['loc'][-1]}` is missing. Add it."
    if error["type"] == "too_short":
        least = error["ctx"]["min_length"]
        return "it is empty. Give at least one entry." if least == 1 else f"give at least {least} entries."
    return str(_cause(error)) if error["type"] in {"value_error", "assertion_error"} else None


def _wrong_value(errors: Sequence[Error]) -> str:
    value = errors[0]["input"]
    expected = " or ".join(dict.fromkeys(map(_expected, errors)))
    if value is None:
        return f"it has no value. Give {expected}, or remove the key."
    shown = (
        "a block" if isinstance(value, dict) else "a list" if isinstance(value, list) else f"{value!r:.80}"
    )
    if isinstance(value, str) and _WITH_THOUSANDS.fullmatch(value) and "number" in expected:
        one, several = value.replace(",", ""), value.replace(",", ", ")
        in_list = f", or {several} for several" * isinstance(errors[0]["loc"][-1], int)
        return f"is {shown} one number? Write {one}{in_list}."
    choices = [word for error in errors if error["type"] == "literal_error" for word in _choices(error)]
    nearest = _nearest(value.lower(), choices) if isinstance(value, str) else []
    return f"{shown} is not allowed here. Give {expected}." + "".join(
        f" Did you mean {word!r}?" for word in nearest
    )


def _nearest(word: str, choices: list[str]) -> list[str]:
    known = _ALSO_CALLED.get(word.replace("-", "_").replace(" ", "_"), "")
    return [known] if known in choices else get_close_matches(word, choices, n=1)


def _expected(error: Error) -> str:
    """What would have been accepted, in words that can follow "Give"."""
    context = error.get("ctx", {})
    if error["type"] == "literal_error":
        return str(context["expected"])
    if bounds := [
        wording.format(f"{context[name]:g}") for name, wording in _BOUNDS.items() if name in context
    ]:
        return f"a number {bounds[0]}"
    if "max_length" in context:
        return f"at most {context['max_length']} {'characters' if 'string' in error['type'] else 'entries'}"
    return _EXPECTED.get(error["type"].split("_")[0], "another value")


def _choices(error: Error) -> list[str]:
    return re.findall(r"'([^']*)'", error["ctx"]["expected"])
