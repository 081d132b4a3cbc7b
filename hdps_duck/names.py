"""Users' text as a name: matched whatever its case and spacing, or made safe for a variable or a file."""

import re
import unicodedata
from collections.abc import Iterable

MAX_VARIABLE = 32  # the longest variable name of SAS and Stata


def normalised_name(name: str) -> str:
    """The form in which `Patient ID`, `PatientId` and `patient_id` are one name."""
    return re.sub(r"[\s_.\-\ufeff\u200b]+", "", unicodedata.normalize("NFKC", name).casefold())


def safe_names(names: Iterable[str], taken: Iterable[str] = (), limit: int = MAX_VARIABLE) -> list[str]:
    """Distinct names of ASCII letters, digits and underscores, valid as variables and as file names.

    A name that is `taken`, or that repeats an earlier one in any case, gets a number at its end.
    """
    seen, safe = {name.lower() for name in taken}, []
    for name in names:
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        stem = re.sub(r"^(?![A-Za-z])", "x", re.sub(r"\W+", "_", letters))
        candidate, repeat = stem[:limit], 1
        while candidate.lower() in seen:
            repeat += 1
            candidate = f"{stem[: limit - 1 - len(str(repeat))]}_{repeat}"
        seen.add(candidate.lower())
        safe.append(candidate)
    return safe
