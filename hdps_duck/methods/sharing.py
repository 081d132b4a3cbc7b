"""Fitting each propensity model once, however many analyses and outcomes use it.

A model is remembered under a digest of the very numbers that it was fitted to, and not under the name of its
sample or outcome. So a change to any row or column leads to a new fit. propensity.py makes the keys.
"""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Model = TypeVar("Model")

# Beyond this size, the models that were used longest ago are forgotten, though never the last few.
MOST_BYTES = 2**26
FEWEST_MODELS = 8

_remembered: ContextVar[OrderedDict[Hashable, tuple[Any, int]] | None] = ContextVar(
    "remembered", default=None
)


@contextmanager
def shared_scores(enabled: bool = True) -> Iterator[None]:
    """Share fitted models inside this block, and forget them after it. An inner block joins an outer one."""
    outer = _remembered.get()
    token = _remembered.set((OrderedDict() if outer is None else outer) if enabled else None)
    try:
        yield
    finally:
        _remembered.reset(token)


def fit_once(key: Callable[[], Hashable], fit: Callable[[], Model], size: int) -> Model:
    """The model that is remembered under the key, or else a new one, which takes about `size` bytes.

    Outside `shared_scores` the model is always new, and no key is worked out.
    """
    if (remembered := _remembered.get()) is None:
        return fit()
    if (found := key()) not in remembered:
        remembered[found] = fit(), size
    remembered.move_to_end(found)
    while len(remembered) > FEWEST_MODELS and sum(size for _, size in remembered.values()) > MOST_BYTES:
        remembered.popitem(last=False)
    return remembered[found][0]
