"""pydantic's errors as messages for whoever wrote the study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from re import findall
from typing import Any

from hdps_duck.study.yaml_text import Location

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
_BOUNDS = {"gt": "above {}", "ge": "of at least {}", "lt": "below {}", "le": "of at most {}"}


@dataclass(frozen=True)
class Problem:
    """One thing wrong with a study."""

    at: Location
    text: str

    def message(self, origin: str, lines: Mapping[Location, int]) -> str:
        """With the file, the line of the nearest key that has one, and the path of keys."""
        known = (self.at[:length] for length in range(len(self.at), 0, -1))
        line = next((f", line {lines[at]}" for at in known if at in lines), "")
        key = ".".join(part for part in self.at if isinstance(part, str))
        return f"{origin}{line}: {key}: {self.text}" if key else f"{origin}{line}: {self.text}"


def locate(error: Mapping[str, Any], given: Any) -> Location:
    """The error's path in the study as it was written, without pydantic's names for the parts of a union."""
    at = []
    for part in error["loc"][:-1] if error["type"] == "missing" else error["loc"]:
        is_item = isinstance(given, list) and isinstance(part, int) and part < len(given)
        if is_item or (isinstance(given, dict) and part in given):
            at.append(part)
            given = given[part]
    return tuple(at)


def describe(errors: Sequence[Mapping[str, Any]], given: Any) -> list[Problem]:
    """One problem for each place and cause. The failed alternatives of a union make one."""
    by_place: dict[Location, list[Mapping[str, Any]]] = {}
    for error in errors:
        by_place.setdefault(locate(error, given), []).append(error)
    parents = {at[:length] for at in by_place for length in range(len(at))}
    problems: list[Problem] = []
    for at, found in by_place.items():
        texts = list(dict.fromkeys(filter(None, map(_own_words, found))))
        if not texts and at not in parents:
            texts = [_wrong_value(found)]
        problems.extend(Problem(at, text) for text in texts)
    return problems


def _own_words(error: Mapping[str, Any]) -> str | None:
    if error["type"] == "missing":
        return f"`{error['loc'][-1]}` is missing. Add it."
    if error["type"] == "too_short":
        least = error["ctx"]["min_length"]
        return "it is empty. Give at least one entry." if least == 1 else f"give at least {least} entries."
    return str(error["ctx"]["error"]) if error["type"] in {"value_error", "assertion_error"} else None


def _wrong_value(errors: Sequence[Mapping[str, Any]]) -> str:
    value = errors[0]["input"]
    expected = " or ".join(dict.fromkeys(map(_expected, errors)))
    if value is None:
        return f"it has no value. Give {expected}, or remove the key."
    shown = (
        "a block" if isinstance(value, dict) else "a list" if isinstance(value, list) else f"{value!r:.80}"
    )
    choices = [word for error in errors if error["type"] == "literal_error" for word in _words(error)]
    nearest = _nearest(value.lower(), choices) if isinstance(value, str) else []
    return f"{shown} is not allowed here. Give {expected}." + "".join(
        f" Did you mean {word!r}?" for word in nearest
    )


def _nearest(word: str, choices: list[str]) -> list[str]:
    known = _ALSO_CALLED.get(word.replace("-", "_").replace(" ", "_"), "")
    return [known] if known in choices else get_close_matches(word, choices, n=1)


def _expected(error: Mapping[str, Any]) -> str:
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


def _words(error: Mapping[str, Any]) -> list[str]:
    return findall(r"'([^']*)'", error["ctx"]["expected"])
