"""The methods of a study, and the calling of those that users bring."""

import reprlib
from collections.abc import Callable, Collection, Mapping
from time import perf_counter
from typing import Any, NamedTuple

from mdexact.arrays import Floats
from mdexact.display import one_line
from mdexact.errors import InputError, listed, require_known

Method = str | Callable[[Any], Any]
"""The name of a built-in method, or a function of a DataFrame."""


class Attempt(NamedTuple):
    answer: Any
    seconds: float
    failure: str | None


def read_methods(methods: Any, built_in: Collection[str]) -> dict[str, Method]:
    """From a dict of methods by name, a list of them, or a single one."""
    if isinstance(methods, Mapping):
        entries = list(methods.items())
    else:
        entries = [
            (each if isinstance(each, str) else getattr(each, "__name__", "function"), each)
            for each in listed(methods)
        ]
    if not entries:
        raise InputError("methods is empty. Give one or more.")
    named: dict[str, Method] = {}
    for name, method in entries:
        if isinstance(method, str):
            require_known("method", method, built_in)
        elif not callable(method):
            raise InputError(
                "A method is a function of a DataFrame, or the name of a built-in one, "
                f"and not {reprlib.repr(method)}."
            )
        if named.setdefault(str(name), method) != method:
            raise InputError(f"Two methods are called {name!r}. Give a dict that names each.")
    return named


def attempt(
    function: Callable[[Any], Any],
    data: Floats,
    nodes: tuple[str, ...],
    read: Callable[[Any, tuple[str, ...]], Any],
) -> Attempt:
    """Call a function on its own copy of the data, and `read` what it returns."""
    import pandas as pd

    frame, stage = pd.DataFrame(data, columns=list(nodes), copy=True), "It raised"
    start = perf_counter()
    try:
        answer = function(frame)
        seconds, stage = perf_counter() - start, "Its answer is unusable."
        return Attempt(read(answer, nodes), seconds, None)
    except (Exception, SystemExit) as error:
        reason = f"{stage} {type(error).__name__}: {one_line(error)}"
        return Attempt(None, perf_counter() - start, reason)
