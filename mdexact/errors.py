"""Every refusal that mdexact makes. Each message names its cause and, where it can, the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class Error(Exception):
    """Base class of every refusal."""


class InputError(Error, ValueError):
    """An argument, option or file that cannot be used."""


class ModelError(InputError):
    """A model that is malformed, or that defines no stationary process of full rank."""


class LimitError(Error):
    """A job beyond one of the stated limits."""


class UndecidedError(Error):
    """An undecided verdict was used as true or false."""


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """The message for a name that is not among `known`, with the nearest one as a hint."""
    choices = list(known)
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1)
    hint = f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(choices[:12]) + (", ..." if len(choices) > 12 else "")
    return f"Unknown {kind} {name!r}.{hint} Known: {listed or 'none'}."
