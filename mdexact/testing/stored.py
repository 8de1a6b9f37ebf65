"""The stored form of a suite, and its identity. Its formats are in docs/conformance.md."""

import json
import os
from collections import Counter
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from mdexact.errors import InputError, LimitError
from mdexact.model.ldim import LDIM
from mdexact.output import user_path
from mdexact.testing.suite import Case, Options, Suite

FORMAT = "mdexact-cases"
GRAPHS, MEASURES = 1, 2
"""The versions. An export is written in the oldest that holds it."""
CASES_FILE = "cases.json"
MOST_BYTES = 50_000_000
"""Size of a file of cases or of answers."""


def identity(document: Mapping[str, Any]) -> str:
    """A digest of all that grading depends on."""
    graded = [
        {key: case[key] for key in ("name", "model", "samples", "inputs")}
        for case in document["cases"]
    ]
    text = json.dumps([document["options"], graded], sort_keys=True)
    return sha256(text.encode()).hexdigest()[:16]


def read_cases(folder: str | os.PathLike[str]) -> dict[str, Any]:
    """The document that `mdexact cases` wrote into `folder`, if it is as it was written."""
    path = user_path(folder)
    path = path if path.is_file() else path / CASES_FILE
    if not path.exists():
        raise InputError(f"There is no {path}. Give the folder that `mdexact cases` wrote.")
    document = read_json(path)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} was not written by `mdexact cases`. Give the folder that was.")
    if document.get("version") not in (GRAPHS, MEASURES):
        raise InputError(
            f"{path} has format version {document.get('version')!r}, and this mdexact reads "
            f"versions {GRAPHS} and {MEASURES}. Upgrade mdexact."
        )
    try:
        whole = identity(document) == document["suite"]
        whole &= document["version"] == MEASURES or "measure" not in document["options"]
    except (KeyError, TypeError):
        whole = False
    if not whole:
        raise InputError(f"{path} has been changed since it was written. Export the cases again.")
    return document


def suite_of(document: Mapping[str, Any]) -> Suite:
    """The suite as it was stored, whatever networks would be chosen today."""
    options, entries = Options.of(**document["options"]), document["cases"]
    cases = (Case(it["name"], LDIM(**it["model"]), options, it["samples"]) for it in entries)
    return Suite(options, tuple(cases), len(entries[0]["inputs"]))


def read_json(path: Path) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).most_common(1):
            if count > 1:
                raise InputError(f"{path} gives the key {key!r} twice. Keep one.")
        return dict(pairs)

    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise LimitError(f"{path} is beyond the limit of {MOST_BYTES:,} bytes.")
        return json.loads(content, object_pairs_hook=without_repeats)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give a JSON file.") from None
    except InputError:
        raise
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
