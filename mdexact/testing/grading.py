"""Scoring a file of answers against an exported suite."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from mdexact.errors import InputError, UndecidedError, unknown
from mdexact.output import user_path
from mdexact.testing.graphs import Fault, one_line, read_answer
from mdexact.testing.judging import judge_case, judge_rate, rate_checks, with_mistakes_named
from mdexact.testing.measures.judging import judge_all
from mdexact.testing.measures.stored import cases_of, stored_values
from mdexact.testing.report import Report, smallest_failure
from mdexact.testing.stored import read_cases, read_json, suite_of

_SHAPE = '{"suite": "...", "answers": [{"id": "...", ...}, ...]}'


def grade(folder: str | os.PathLike[str], answers: str | os.PathLike[str]) -> Report:
    """Judge a file of answers on an exported suite.

    Args:
        folder, answers: Where `export_cases` wrote, and the JSON file (docs/conformance.md).
    Returns: A `Report`.

    >>> import json, pathlib
    >>> blank = {"suite": mx.testing.export_cases("suite")["suite"], "answers": []}
    >>> _ = pathlib.Path("answers.json").write_text(json.dumps(blank))
    >>> mx.testing.grade("suite", "answers.json").passed
    False
    """
    document = read_cases(folder)
    ids = [[it["id"] for it in case["inputs"]] for case in document["cases"]]
    entries = _entries(user_path(answers), document["suite"], [i for s in ids for i in s])
    if "measure" in document["options"]:
        cases = cases_of(document)
        values = {
            case: _answer(id, entries.get(id), partial(stored_values, case=case))
            for case, (id,) in zip(cases, ids, strict=True)
        }
        outcomes = judge_all(values)
        return Report(cases[0].options, tuple(outcomes), smallest_failure(outcomes))
    suite = suite_of(document)
    graph = partial(read_answer, skeleton_only=suite.options.skeleton_only)
    for case in (case for case in suite.cases if case.result.undecided):
        raise UndecidedError(f"The case {case.name} has no proved answer. Export the cases again.")
    given = {
        case: [_answer(id, entries.get(id), partial(graph, nodes=case.net.nodes)) for id in listed]
        for case, listed in zip(suite.cases, ids, strict=True)
    }
    outcomes = with_mistakes_named([judge_case(c, a, suite.tolerance) for c, a in given.items()])
    outcomes += [judge_rate(name, given, suite.options.alpha) for name in rate_checks(suite)]
    return Report(suite.options, tuple(outcomes), smallest_failure(outcomes))


def _entries(path: Path, suite: str, ids: list[str]) -> dict[str, Mapping[str, Any]]:
    document = read_json(path)
    for key in "suite", "answers":
        if not isinstance(document, dict) or key not in document:
            raise InputError(f"{path} has no {key!r}. Answers have the form {_SHAPE}.")
    if document["suite"] != suite:
        raise InputError(
            f"{path} answers another suite: {document['suite']!r}, and not {suite!r}. "
            "Run the implementation on these cases, and copy their 'suite' into the answers."
        )
    if not isinstance(document["answers"], list):
        raise InputError(f"'answers' in {path} must be a list, as in {_SHAPE}.")
    entries: dict[str, Mapping[str, Any]] = {}
    for position, entry in enumerate(document["answers"], 1):
        if not isinstance(entry, dict) or "id" not in entry:
            raise InputError(f"Answer {position} in {path} has no 'id'. The form is {_SHAPE}.")
        if entry["id"] not in ids:
            raise InputError(f"Answer {position} in {path}: {unknown('id', entry['id'], ids)}")
        if entry["id"] in entries:
            raise InputError(f"{path} answers {entry['id']} twice. Keep one.")
        entries[entry["id"]] = entry
    return entries


def _answer(id: str, entry: Mapping[str, Any] | None, read: Callable[[Any], Any]) -> Any:
    """What `read` makes of an entry, or the `Fault` that stands in its place."""
    if entry is None:
        return Fault("unanswered", f"There is none for {id}.")
    if entry.get("error"):
        return Fault("crash", f"{id}: {one_line(entry['error'])}")
    answer = read(entry)
    return Fault(answer.kind, f"{id}: {answer.message}") if isinstance(answer, Fault) else answer
