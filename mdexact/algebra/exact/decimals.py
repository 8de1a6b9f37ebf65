"""The decimal that a binary float stands for: the shortest that rounds to it at its precision."""

import sys
from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np


def exact_text(value: Any) -> str:
    """Text for a number or a SymPy expression. `str` would cut many floats to 15 digits."""
    if isinstance(value, float):
        return repr(float(value))
    if isinstance(value, np.floating):
        return str(Decimal(np.format_float_scientific(value, trim="-")))
    if hasattr(value, "free_symbols"):
        return str(_printer().doprint(value))
    if hasattr(value, "_mpf_"):
        return _shortest(value._mpf_, max(value.context.prec, value.bc))
    return str(value)


@cache
def _printer() -> Any:
    from sympy.printing.str import StrPrinter

    class Printer(StrPrinter):
        def _print_Float(self, number: Any) -> str:
            return _shortest(number._mpf_, number._prec)

    return Printer()


def _shortest(number: Any, bits: int) -> str:
    from mpmath import libmp  # type: ignore[import-untyped]

    double = libmp.to_float(number)
    if bits == sys.float_info.mant_dig and libmp.from_float(double) == number:
        return repr(double)
    texts = (str(libmp.to_str(number, n)) for n in range(1, libmp.repr_dps(bits) + 3))
    return next(text for text in texts if libmp.from_str(text, bits, "n") == number)
