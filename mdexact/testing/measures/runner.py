"""`check_measure`: a function of a VAR against the exact measure."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from mdexact.model.ldim import LDIM
from mdexact.progress import track
from mdexact.testing.graphs import Fault
from mdexact.testing.measures.judging import judge_all, judge_values, read_values
from mdexact.testing.measures.mistakes import Values
from mdexact.testing.measures.suite import MeasureCase, MeasureOptions, build_cases
from mdexact.testing.report import Outcome, Report, require_model_path
from mdexact.testing.runner import SHRINK_STEPS, crash, reported, require_function, shrunk


def check_measure(
    function: Callable[[Any, Any, Any], object],
    name: str,
    *,
    conditional: bool = True,
    in_time: bool = False,
    tolerance: float = 1e-6,
    seed: int | None = 0,
    shrink: bool = True,
    out: str | os.PathLike[str] | None = None,
) -> Report:
    """Whether `function` computes a measure as `mx.measure` defines it, and if not, what it does.

    Args:
        function: Gets coefs[lag - 1, target, source], the covariance of the innovations, and
            frequencies in cycles a sample. It returns [source, target, frequency].
        name, conditional: As for `mx.measure`.
        in_time: Whether it gets None for the frequencies, and returns [source, target]. That is
            always so for "instantaneous".
        tolerance: The error allowed. It is relative for values above 1.
        seed: Fixes the random VARs. None draws a new one.
        shrink, out: Whether to shrink a failure, and where to save it.
    Returns: A `Report`.

    >>> def squared(coefs, covariance, frequencies):
    ...     net = mx.interop.from_var(coefs, covariance)
    ...     return mx.measure(net, "pdc", frequencies).values ** 2
    >>> mx.testing.check_measure(squared, "pdc").mistakes
    ['squared']
    """
    require_function(function)
    options = MeasureOptions.of(name, conditional, in_time, tolerance, seed)
    if out is not None:
        require_model_path(out)

    def answer(case: MeasureCase) -> Values | Fault:
        arguments = case.arguments()
        try:
            returned = function(*arguments)
        except (Exception, SystemExit) as error:
            return crash(error)
        return read_values(returned, case)

    def smaller(failure: Outcome) -> Outcome:
        def judge(net: LDIM) -> Outcome | None:
            case = MeasureCase(failure.name, net, options)
            if not _is_fair(case):
                return None
            outcome = judge_values(case, answer(case))
            if outcome.mistake == "unnamed" and failure.mistake not in ("crash", "malformed"):
                return replace(outcome, mistake=failure.mistake)
            return outcome

        return shrunk(failure, judge, SHRINK_STEPS["model"])

    outcomes = judge_all({case: answer(case) for case in track(build_cases(options), "Checking")})
    return reported(options, outcomes, smaller if shrink else None, out)


def _is_fair(case: MeasureCase) -> bool:
    """Whether it is a VAR as it stands, with values that are known to within the tolerance."""
    if len(case.net.nodes) < 2 or not all(link.delay for link in case.net.links.values()):
        return False
    return bool((case.exact.radius[case.judged] < case.options.tolerance).all())
