"""Recognising passwords and tokens in text, so that none is stored or repeated.

A study that holds one is refused before anything else is said about it, and every message and note passes
through `without_passwords`. A password may hold any character, so where its end is in doubt, more is hidden.
"""

import re
from urllib.parse import unquote

HIDDEN = "(hidden)"
PASSWORD_VARIABLE = "HDPS_DUCK_PASSWORD"
USE_THE_ENVIRONMENT = (
    "Put it in the environment: PGPASSWORD or PGPASSFILE for PostgreSQL, "
    f"SPARK_REMOTE or spark-defaults.conf for Spark, {PASSWORD_VARIABLE} for `finish --connection`."
)
NOT_IN_A_STUDY = (
    f"The study is stored with its results, so it may hold no password or token. {USE_THE_ENVIRONMENT}"
)

# A setting or parameter whose name holds one of these words is a secret.
SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase|code)|pwd|secret|token|credential|authorization"
    r"|(?:access|account|api|private|client)[._-]?key)"
)
_REST_OF_NAME = r"s?(?:[._-]?(?:id|key|value)|\d)?"
_PORT = r"\d{1,5}(?:[/\s,;'\"}\]]|$)"
# In each pattern the secret is the only group.
_PATTERNS = (
    # scheme://user:secret@host. What follows a port number is read only as far as the next space.
    rf"\w\w(?::?//|:/|:\\\\)[^\s:/\[]{{0,200}}:((?!{_PORT}).{{0,500}}|\S{{0,500}})(?=@|%40)",
    # The same with its host forgotten, where what follows the colon is no port.
    r"://[^\s:/\[]{1,200}:(?!\d+\b|port\b|[/\\])([^\s@]{1,2000})",
    # https://secret@host
    r"https?://?([^\s:/@]{1,2000})(?=@)",
    # user:secret@host, without a scheme or without its slashes; and Oracle's user/secret@host:port.
    r"\w(?<!mailto):([^\s/\\]\S{0,200})(?=@[\w/\[])",
    r"\w/([^\s/@]{1,200})(?=@(?://|[\w.-]{1,200}:\d))",
    # name=secret in a query, or in a connection string of libpq, ODBC or Spark. PWD = is also plain English.
    rf"(?!pwd\s+=\s){SECRET_NAME}{_REST_OF_NAME}\s{{0,9}}(?:=|%3D)\s*(.+)",
    r"(?:[?&;](?:sig|key|pass|pw|auth|jwt)|[?&;_-]signature|AccessSignature)=(.+)",
    # password: secret, as a setting of its own.
    r"""(?:pass(?:word|wd|phrase)["']?:|authorization["']?:\s*["']?(?:bearer|basic)\b)[ \t]*(\S.*)""",
    rf"{SECRET_NAME}:([^\s/\\].*)",  # the same without a space, which YAML reads as one long key
)
_SECRETS = [re.compile(pattern, re.IGNORECASE) for pattern in _PATTERNS]
# A key such as `token` may also name a dimension or a column, so it is not refused. Its value is not quoted.
_DOUBTFUL = re.compile(
    rf"""(?:{SECRET_NAME}{_REST_OF_NAME}|account\.key\.[\w.]{{1,200}}|\bpass)["']?:[ \t]*(?![{{\[#])(\S.*)""",
    re.IGNORECASE,
)
# Text without any of these signs holds no secret. That is most text, and it skips the slower patterns.
_SIGN = re.compile(r"[@=%]|:\S|pass|bearer|basic", re.IGNORECASE)


def holds_password(text: str) -> bool:
    """Whether a value holds a password or token, even one that is percent-encoded or broken over lines."""
    if not _SIGN.search(text):
        return False
    return any(first_password(form) is not None for form in {text, " ".join(unquote(text).split())})


def first_password(line: str) -> int | None:
    """The position of the first URL or setting in a line that holds a password or token, if any does."""
    found = (pattern.search(line) for pattern in _SECRETS) if _SIGN.search(line) else ()
    return min((match.start() for match in found if match), default=None)


def without_passwords(text: str) -> str:
    """The text with HIDDEN in place of each password or token. It keeps its number of lines."""
    return _hiding(text, _SECRETS) if _SIGN.search(text) else text


def yaml_without_passwords(yaml: str) -> str:
    """The text of a study file without its passwords, or the value of any key that may be one."""
    return "\n".join(_hiding(line, [*_SECRETS, _DOUBTFUL]) for line in yaml.split("\n"))


def _hiding(text: str, patterns: list[re.Pattern[str]]) -> str:
    """Hide what any pattern finds. Two may each find part of one secret, so all search the original text."""
    shown, done = "", 0
    for start, end in sorted(match.span(1) for pattern in patterns for match in pattern.finditer(text)):
        if start > done:
            shown += text[done:start] + HIDDEN
        done = max(done, end)
    return shown + text[done:]
