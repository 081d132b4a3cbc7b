"""Which of a sample's analyses the further checks are about."""

from collections.abc import Sequence

from hdps_duck.fit import Fit
from hdps_duck.study.study import CRUDE, PREDEFINED, PRIMARY

BUILT_IN = (CRUDE, PREDEFINED, PRIMARY)


def primary_fit(fits: Sequence[Fit]) -> Fit:
    """The hdPS analysis or, in a study without dimensions, the most adjusted built-in one."""
    return [fit for fit in fits if fit.name in BUILT_IN][-1]
