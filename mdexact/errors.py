"""Every refusal that mdexact makes. Each message names its cause and, where it can, the remedy."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

_LISTED = 12
"""Known names that a message lists."""


class Error(Exception):
    """Base class of every refusal.

    >>> issubclass(mx.ModelError, mx.Error)
    True
    """


class InputError(Error, ValueError):
    """An argument, option or file that cannot be used.

    >>> mx.simulate("fig4", samples=-1)
    Traceback (most recent call last):
    InputError: ...
    """


class ModelError(InputError):
    """A model that is malformed, or that defines no stationary process of full rank.

    >>> mx.LDIM(links={"a -> a": "2/z"})
    Traceback (most recent call last):
    ModelError: ...
    """


class LimitError(Error):
    """A job beyond one of the stated limits.

    >>> mx.reconstruct(mx.LDIM(links={f"y{k} -> y{k + 1}": "1/z" for k in range(40)}))
    Traceback (most recent call last):
    LimitError: ...
    """


class UndecidedError(Error):
    """An undecided verdict was used as true or false.

    >>> verdict = mx.separated("fig4", "y2", "y1/z")
    >>> bool(mx.Verdict(None, verdict.evidence, 0.0))
    Traceback (most recent call last):
    UndecidedError: ...
    """


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """The message for a name that is not among `known`, with the nearest one as a hint."""
    choices = list(known)
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1)
    hint = f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
    shown = abridged([repr(choice) if "," in choice else choice for choice in choices])
    return f"Unknown {kind} {name!r}.{hint} Known: {shown or 'none'}."


def abridged(names: list[str], most: int = _LISTED) -> str:
    """The first names, and a count of the rest."""
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def require_known(kind: str, name: object, known: Collection[str]) -> None:
    """Refuse anything but one of the names in `known`."""
    if not isinstance(name, str) or name not in known:
        raise InputError(unknown(kind, name, known))


def whole_number(name: str, value: object, least: int = 1, most: int | None = None) -> int:
    """`value` as an int, or a refusal that names it."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        value = number = int(value)
        if most is not None and number > most:
            raise LimitError(f"{name} is {number}, beyond the limit of {most}. Lower it.")
        if number >= least:
            return number
    raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def probability(name: str, value: object) -> float:
    """`value` as a float strictly between 0 and 1, or a refusal that names it."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must lie strictly between 0 and 1, and not be {value!r}.")
    return float(value)


def listed(entries: object) -> list[Any]:
    """An argument that may be nothing, one item or many, as a list. Text is one item."""
    if isinstance(entries, Iterable) and not isinstance(entries, str):
        return list(entries)
    return [] if entries is None else [entries]
