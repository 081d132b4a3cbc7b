"""What editors and typists do to YAML: mended where the meaning is plain, and explained where it is not."""

import re

import yaml

from hdps_duck.errors import InputError

_OPENING, _CLOSING = "\u201c\u201e\u2018\u201a\u00ab\u201d", "\u201d\u201c\u2019\u2018\u00bb"
_PATH_IN_DOUBLE_QUOTES = re.compile(r"""(\b(?:from|database|folder|omop|scratch): +)"([^"\n]*\\[^"\n]*)\"""")
_MEANT_ESCAPE = re.compile(r"\\(\\|/|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|U[0-9a-fA-F]{8})")
_HINTS = (
    (r"[\u201c\u201d\u2018\u201e]", "Use straight quotes, not curly ones."),
    (r"(: +|[\[,] *|- +)[*%@`&!]|: +[,|>]", "Put a value that starts with a symbol in quotes, as in '*'."),
    (r"\"[^\"]*\\", "Put text with a backslash in single quotes."),
    (r"^ *\w+ *=", "Write `key: value`, with a colon."),
    (r"^ *\w+:[^\s\\/]", "Put a space after the colon."),
    (r"^[^\[{#]*: [^\[{#]*:( |$)", "Put a value that holds a colon in quotes."),
)


def mend_slips(text: str, origin: str) -> str:
    """The text with the same lines, but spaces for tabs and no-break spaces, and Windows paths made safe."""
    lines = re.split(r"\r\n|\r|\n", text)
    _refuse_mixed_indents(lines, origin)
    text = "\n".join(map(_with_spaces, lines))
    return _PATH_IN_DOUBLE_QUOTES.sub(_single_quoted, text)


def without_curly_quotes(text: str) -> str | None:
    """An unquoted value without a word processor's quotes around it. None if they only open."""
    if not text.startswith(tuple(_OPENING)):
        return text
    if len(text) > 1 and text[-1] in _CLOSING:
        return text[1:-1]
    return text if any(mark in text[1:] for mark in _CLOSING) else None


def explain(error: yaml.YAMLError, text: str, origin: str) -> str:
    """A message for YAML that does not parse."""
    if isinstance(error, yaml.reader.ReaderError):
        line = text.count("\n", 0, error.position) + 1
        return (
            f"{origin}, line {line}: it holds a control character. Save the study file as plain UTF-8 text."
        )
    marks = [getattr(error, name, None) for name in ("problem_mark", "context_mark")]
    lines = text.split("\n")
    numbers = [min(mark.line, len(lines) - 1) for mark in marks if mark] or [0]
    if re.search("flow|quoted|simple key", getattr(error, "context", None) or ""):
        numbers.reverse()  # the fault is where the bracket, quote or key began
        hint = "Check that its brackets and quotes close, and that each key has a colon and a space."
    else:
        hint = "Check that the keys of a block are indented alike, each with a colon and a space."
    shown = numbers[0]
    for number in (*numbers, max(shown - 1, 0)):
        if found := next((own for sign, own in _HINTS if re.search(sign, lines[number][:500])), None):
            shown, hint = number, found
            break
    return f"{origin}, line {shown + 1}: {lines[shown].strip()!r:.100} cannot be read as YAML. {hint}"


def _refuse_mixed_indents(lines: list[str], origin: str) -> None:
    """Tabs can stand for spaces only where no line is indented with both, or each with another."""
    keys = [(number, line) for number, line in enumerate(lines, 1) if re.match(r"\s+[^\s#:][^:]*:", line)]
    tabbed = [number for number, line in keys if re.match(r" *\t", line)]
    if tabbed and any(line.startswith(" ") for _, line in keys):
        raise InputError(
            f"{origin}, line {tabbed[0]}: it is indented with a tab, and others with spaces. Use spaces."
        )


def _with_spaces(line: str) -> str:
    body = line.lstrip(" \t\xa0")
    indent = line[: len(line) - len(body)].replace("\t", "  ").replace("\xa0", " ")
    # A tab alone between quotes is a separator. Any other is layout.
    body = re.sub(r"""(?<!["'])\t|\t(?!["'])|(?<=[:,\-])\xa0|\xa0(?=#)""", " ", body)
    return indent + body.rstrip(" \xa0")


def _single_quoted(found: re.Match[str]) -> str:
    key, path = found.groups()
    if "\\" not in _MEANT_ESCAPE.sub("", path):
        return found[0]
    return key + "'" + path.replace("'", "''") + "'"
