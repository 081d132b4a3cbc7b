"""Working a result out once for the very same arrays, however many outcomes ask for it.

The outcomes of a comparison often have the same patients, and then their samples hold the same objects. A
result is remembered under the identity of those objects, which costs nothing to compare, and is forgotten as
soon as one of them is gone. Inside `remembering`, neither they nor the result may be changed in place.
"""

import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

_COMPARED_BY_VALUE = (str, int, float, tuple, type(None))
_results: ContextVar[dict[tuple, Any] | None] = ContextVar("results", default=None)


@contextmanager
def remembering() -> Iterator[None]:
    """Outside this block nothing is remembered."""
    results: dict[tuple, Any] = {}
    token = _results.set(results)
    try:
        yield
    finally:
        _results.reset(token)
        results.clear()


def remember(read: Sequence[object], compute: Callable[[], Value]) -> Value:
    """The result of `compute`. `read` has a name for it, and then everything on which it depends."""
    if (results := _results.get()) is None:
        return compute()
    key = tuple((each,) if isinstance(each, _COMPARED_BY_VALUE) else id(each) for each in read)
    if key not in results:
        objects = [each for each in read if not isinstance(each, _COMPARED_BY_VALUE)]
        results[key] = compute(), [weakref.ref(each, lambda _: results.pop(key, None)) for each in objects]
    return results[key][0]


def remembered(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Remember the results of a function that reads nothing but its arguments."""

    @wraps(function)
    def wrapper(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        read = function, tuple(keywords), *arguments, *keywords.values()
        return remember(read, lambda: function(*arguments, **keywords))

    return wrapper
