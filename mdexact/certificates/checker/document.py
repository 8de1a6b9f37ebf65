"""The shape of a certificate. A file of any other shape is refused, not judged."""

import hashlib
import json
import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

from mdexact.algebra.exact.parser import excerpt
from mdexact.errors import InputError, LimitError
from mdexact.model.ldim import LDIM

FORMAT, VERSIONS = "mdexact certificate", (1, 2, 3)
MEASURED_KEYS = ("latent", "covariance", "sensors", "every")
"""The keys of a model that format 1 may not hold."""
METHODS = ("md", "delayed-only", "granger")
SEARCHES = ("exhaustive", "blanket", "full-past", "local")

CHARACTERS = 200_000_000
"""Size of a certificate."""
NODES = 100
"""Nodes of its model."""
BITS = 16_384
"""Precision of one enclosure."""

_INTEGER = re.compile(r"-?[0-9]{1,20000}")
_FRACTION = re.compile(r"-?[0-9]{1,20000}(/[1-9][0-9]{0,19999})?")
_MATRIX = {"exponent": range(-4 * BITS, 4 * BITS), "rows": [[_INTEGER]]}
_POLYNOMIAL = [[_FRACTION]]
_WITNESS = {
    "field": (None, {"modulus": [_INTEGER], "low": _FRACTION, "high": _FRACTION}),
    "denominator": _POLYNOMIAL,
    "numerators": {str: _POLYNOMIAL},
}
_TEST = {
    "test": ("feedthrough", "delayed"),
    "source": str,
    "target": str,
    "link": (None, bool),
    "margin": (int, float),
    "present": [str],
    "past": [str],
    "evidence": ("structure", "enclosure", "algebra"),
    "witness": (None, _WITNESS),
}
_EQUATION = {
    "pasts": [str],
    "bits": range(1, BITS + 1),
    "gain": _MATRIX,
    "lower": _MATRIX,
    "upper": _MATRIX,
}
_CERTIFICATE = {
    "format": FORMAT,
    "version": int,
    "model": {str: (int, str, [str], {str: (str, {str: str})})},
    "model_sha256": str,
    "method": METHODS,
    "search": (None, *SEARCHES),
    "max_set": (None, range(2**63)),
    "complete": bool,
    "feedthrough": [[str]],
    "delayed": [[str]],
    "undecided": [[str]],
    "tests": [_TEST],
    "equations": [_EQUATION],
}
_KINDS = {str: "text", int: "a number", float: "a number", bool: "true or false"}


class Rejected(Exception):
    """A well-formed certificate does not prove what it claims."""


def digest(model: dict[str, Any]) -> str:
    """The SHA-256 of a model as compact ASCII JSON with sorted keys."""
    text = json.dumps(model, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def least_version(model: dict[str, Any], net: LDIM) -> int:
    """The oldest format that can hold a model, given as it is written and as it is read."""
    return 1 if net.is_directly_observed and model.keys().isdisjoint(MEASURED_KEYS) else 2


def require_model(model: dict[str, Any]) -> None:
    """Refuse a model, as `LDIM.to_dict` gives it, that no certificate can be about."""
    if len(model["nodes"]) > NODES:
        raise LimitError(
            f"The model has {len(model['nodes'])} nodes, and a certificate's limit is {NODES}."
        )
    for name, value in model.get("parameters", {}).items():
        if value == "free":
            raise InputError(f"A certificate needs numbers, and {name} is free. Give it a value.")


def read(certificate: Any) -> dict[str, Any]:
    """A well-formed certificate, from a path or from its decoded JSON."""
    try:
        if isinstance(certificate, str | os.PathLike):
            text = _text(certificate)
        else:
            text = json.dumps(certificate)
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise _damaged("it is nested too deeply") from None
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise _damaged(f"it is not valid JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(
            "This is not a certificate. Write one with: "
            "mdexact reconstruct MODEL --certificate FILE"
        )
    if type(version := document.get("version")) is int and version not in VERSIONS:
        raise InputError(
            f"The certificate has format version {version}, and this mdexact reads versions "
            f"up to {VERSIONS[-1]}. Upgrade mdexact."
        )
    _require_shape(document, _CERTIFICATE, "certificate")
    return document


def _text(path: str | os.PathLike[str]) -> str:
    file = Path(os.path.expanduser(path))
    try:
        if file.exists() and not file.is_file():
            raise InputError(f"Cannot read {path}: it is not a regular file.")
        with file.open(encoding="utf-8-sig") as stream:
            text = stream.read(CHARACTERS + 1)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(text) > CHARACTERS:
        raise LimitError(f"{path} is beyond a certificate's limit of {CHARACTERS:,} characters.")
    return text


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise _damaged(f"the key {excerpt(key)} is given twice")
    return table


def _require_shape(value: Any, shape: Any, place: str) -> None:
    """A shape is a table of shapes, a list of one, a tuple of choices, or describes a leaf."""
    choices = shape if isinstance(shape, tuple) else (shape,)
    for choice in choices:
        if isinstance(choice, dict) and isinstance(value, dict):
            if str in choice:  # Any keys, each of one shape.
                choice = dict.fromkeys(value, choice[str])
            for key in sorted(choice.keys() ^ value.keys()):
                fault = "lacks the" if key in choice else "has the unknown"
                raise _damaged(f"{place} {fault} key {excerpt(key)}")
            for key, part in choice.items():
                _require_shape(value[key], part, f"{place}.{key}")
            return
        if isinstance(choice, list) and isinstance(value, list):
            for index, entry in enumerate(value):
                if not _is_leaf(entry, choice[0]):
                    _require_shape(entry, choice[0], f"{place}[{index}]")
            return
        if _is_leaf(value, choice):
            return
    raise _damaged(f"{place} must be {' or '.join(dict.fromkeys(map(_describe, choices)))}")


def _is_leaf(value: Any, shape: Any) -> bool:
    if isinstance(shape, re.Pattern):
        return isinstance(value, str) and bool(shape.fullmatch(value))
    if isinstance(shape, range):
        return type(value) is int and value in shape
    if isinstance(shape, type):
        return type(value) is shape
    return isinstance(shape, str | None) and value == shape


def _describe(shape: Any) -> str:
    if isinstance(shape, re.Pattern):
        return "an exact number in quotes, of at most 20,000 digits"
    if isinstance(shape, range):
        return f"a whole number from {shape[0]} to {shape[-1]}"
    if isinstance(shape, dict | list):
        return "a list" if isinstance(shape, list) else "an object"
    return _KINDS.get(shape) or json.dumps(shape)


def _damaged(fault: str) -> InputError:
    return InputError(f"The certificate is damaged: {fault}. Write it again with --certificate.")
