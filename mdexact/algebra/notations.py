"""Hints for users who write a transfer function in another variable than z."""

from collections.abc import Iterable

_LAPLACE = (
    "the Laplace variable of continuous time. For links and noise filters in s, set continuous = "
    "true and give the parameter sampling_time. Anything else is in z: at steps of 0.1, a dead "
    "time exp(-0.3*s) is z^-3"
)
_FREQUENCY = (
    "the frequency, but functions are written in z = exp(j*{0}): write z^-1 for exp(-j*{0}), "
    "and z + 1/z for 2*cos({0})"
)
_IN_FUNCTIONS = {"s": _LAPLACE} | dict.fromkeys(["w", "omega", "ω", "jw", "iw", "jω"], _FREQUENCY)
_MEANINGS = _IN_FUNCTIONS | {
    "q": "the forward shift, which is z here: write z^-1 or 1/z for the delay q^-1",
    "L": "the lag operator, which is 1/z here: write z^-1 for L, and z^-2 for L^2",
    "B": "the backshift operator, which is 1/z here: write z^-1 for B, and z^-2 for B^2",
}


def other_notation(name: str, arguments: Iterable[str]) -> str | None:
    """A sentence on an unknown name, or on one among its arguments, if it has a usual meaning."""
    name = next((each for each in arguments if each in _IN_FUNCTIONS), name)
    if name not in _MEANINGS:
        return None
    return f"{name} usually stands for {_MEANINGS[name].format(name.lstrip('ij'))}."


def not_in_s(name: str, arguments: Iterable[str]) -> str | None:
    """A sentence on what the links and noise filters of a continuous model cannot hold."""
    if name == "z":
        return "In continuous time, links and noise filters are in s. Only sensors are in z."
    if name in ("exp", "e", "E") and "s" in arguments:
        return (
            "A dead time is no rational function of s. Write a Padé approximation, such as "
            "(1 - T*s/2)/(1 + T*s/2) for exp(-T*s), or delay the node's sensor by whole samples."
        )
    return None
