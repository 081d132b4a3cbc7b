"""The two ways in which a study stops without it being a bug."""

from hdps_duck.passwords import without_passwords


class InputError(ValueError):
    """A mistake in the study or its data. The message gives the file or key, the value and the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(without_passwords(message))


class NotEstimable(Exception):
    """One analysis has no answer. The message becomes its `status`, and the other analyses go on."""


def missing_extra(need: str, extra: str) -> InputError:
    """The error for an optional package that is not installed. Its command's quotes work in every shell."""
    return InputError(f'{need}. Run: pip install "hdps-duck[{extra}]"')
