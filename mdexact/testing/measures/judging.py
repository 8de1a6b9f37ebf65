"""The verdict on the arrays that an implementation of a measure gives."""

import reprlib
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mdexact.measures.result import Measure
from mdexact.testing.graphs import Fault, one_line
from mdexact.testing.measures.mistakes import Values, name_mistakes
from mdexact.testing.measures.suite import MeasureCase
from mdexact.testing.report import Outcome


def read_values(answer: object, case: MeasureCase) -> Values | Fault:
    """A copy of the numbers in an array, nested lists or a `Measure`. None stands for NaN."""
    shape = case.exact.values.shape
    layout = "[source, target, frequency]" if len(shape) == 3 else "[source, target]"
    try:
        values = np.array(answer.values if isinstance(answer, Measure) else answer, complex)
    except (TypeError, ValueError, OverflowError):
        values = None
    if values is None or not values.ndim:
        given = one_line(reprlib.repr(answer))
        return Fault("malformed", f"It must be an array of numbers, {layout}, not {given}.")
    if values.shape != shape:
        hint = " A measure in time has an option of its own." * (values.shape == shape[:2])
        return Fault("malformed", f"Its shape is {values.shape}, but {layout} is {shape}.{hint}")
    return values


def judge_values(case: MeasureCase, answer: Values | Fault) -> Outcome:
    outcome = Outcome(case.name, None, "", case.net, code=case.as_code())
    if isinstance(answer, Fault):
        return replace(outcome, mistake=answer.kind, detail=answer.message, error=answer.error)
    exact = case.exact
    excess = case.excess(answer, exact.values)
    if excess.max() <= 1:
        largest = abs(answer[case.judged] - exact.values[case.judged]).max()
        return replace(outcome, detail=f"The largest error is {largest:.2g}.")
    worst = tuple(map(int, np.unravel_index(excess.argmax(), excess.shape)))
    where = f"From {exact.nodes[worst[0]]} to {exact.nodes[worst[1]]}"
    if case.options.frequencies:
        where += f" at frequency {case.options.frequencies[worst[2]]:g}"
    given, right = (f"{z if z.imag else z.real:.10g}" for z in (answer[worst], exact.values[worst]))
    return replace(outcome, mistake="unnamed", detail=f"{where} it gives {given}, not {right}.")


def judge_all(answers: Mapping[MeasureCase, Values | Fault]) -> list[Outcome]:
    """The outcomes, where wrong values bear the names of the mistakes that account for all."""
    outcomes = [judge_values(case, answer) for case, answer in answers.items()]
    if all(it.mistake != "unnamed" for it in outcomes):
        return outcomes
    arrays = {case: it for case, it in answers.items() if not isinstance(it, Fault)}
    first, *others = name_mistakes(arrays) or ["unnamed"]
    return [
        replace(it, mistake=first, also=tuple(others)) if it.mistake == "unnamed" else it
        for it in outcomes
    ]
