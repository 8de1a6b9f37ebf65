"""Exact Wiener filters against `sympy.solve` on the Riccati equation.

A moving average of order m, seen in white noise, is predicted from its own past. The filter lies in
a field of degree 2^m. Run with `python -m benchmarks.closed_forms`.
"""

import multiprocessing
from functools import partial

import sympy

import mdexact as mx
from benchmarks.harness import print_machine, print_table, timed
from mdexact.spectral.wiener import WienerFilter

TAPS = (3, 1, -1, 2, 1, -2, 1)
PATIENCE = 120
"""SymPy is stopped after so many times our time, or after 10 s if that is later."""


def exact_filter(order: int) -> WienerFilter:
    link = " + ".join(f"({tap})/z^{lag}" for lag, tap in enumerate(TAPS[: order + 1]))
    return mx.wiener(mx.LDIM(links={"x -> y": link}), "y", ["y/z"])


def as_sympy(w: WienerFilter) -> tuple[sympy.Expr, sympy.Expr]:
    return w["y/z"], w.error_variance


def riccati_solutions(order: int) -> int:
    """All solutions. Picking the stabilising one and forming the filter are not charged."""
    A = sympy.Matrix(order, order, lambda i, j: int(i == j + 1))
    B, C = sympy.eye(order)[:, 0], sympy.Matrix([TAPS[1 : order + 1]])
    P = sympy.Matrix(order, order, lambda i, j: sympy.Symbol(f"p{min(i, j)}{max(i, j)}"))
    G, V = A * P * C.T + B * TAPS[0], (C * P * C.T)[0] + TAPS[0] ** 2 + 1
    equations = ((A * P * A.T + B * B.T - P) * V - G * G.T).expand()
    return len(sympy.solve(list(set(equations)), sorted(P.free_symbols, key=str), dict=True))


def sympy_seconds(order: int, limit: float) -> tuple[float, str]:
    with multiprocessing.Pool(1) as pool:
        job = pool.apply_async(timed, [partial(riccati_solutions, order)])
        try:
            seconds, solutions = job.get(limit)
        except multiprocessing.TimeoutError:
            return limit, "stopped: a lower bound"
    return seconds, f"{solutions} solutions"


def main() -> None:
    print_machine()
    as_sympy(exact_filter(1))  # imports
    rows = []
    for order in range(1, len(TAPS)):
        w = exact_filter(order)
        solving, exact = timed(w.exact)
        total = solving + timed(partial(as_sympy, w)).seconds
        seconds, outcome = sympy_seconds(order, max(10.0, PATIENCE * total))
        degree = exact.error_variance.field.degree
        rows.append([order, degree, solving, total, seconds, outcome, seconds / total])
    columns = ["order", "degree", "exact, s", "as SymPy, s", "sympy.solve, s", "outcome", "ratio"]
    print_table("One filter and its error variance", columns, rows)


if __name__ == "__main__":
    main()
