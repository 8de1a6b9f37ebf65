"""Prediction errors and measures of plants and closed loops, sharing nothing with mdexact.

SymPy reads the model's texts, and everything after that runs in numbers of some 400 digits. A plant
in continuous time is sampled by Van Loan's exponential. A zero of the spectrum is not divided out,
nor even looked for: every sample gets a trace of white noise, and the Kalman recursion is doubled
until it has seen about 10^digits samples. Such errors tend to those of the whole noise-free past,
whatever the spectrum, and by about 1/samples where it vanishes on the circle.
"""

from functools import cache, reduce, wraps
from itertools import product
from typing import NamedTuple

import sympy
from flint import acb, acb_mat, arb, arb_mat, ctx


class System(NamedTuple):
    """x' = A x + B w and y = C x + D w, where x' is the next state or the derivative."""

    A: arb_mat
    B: arb_mat
    C: arb_mat
    D: arb_mat


def _precisely(method):
    @wraps(method)
    def run(self, *arguments):
        with ctx.workprec(45 * self.digits):
            return method(self, *arguments)

    return run


class PlantReference:
    """What is observed of a document with rational numbers, whose noises are given by filters.

    `blur` is about the relative error of all that has been asked so far.
    """

    def __init__(self, document, digits=30):
        self.digits = digits
        self.nodes = [it for it in document["nodes"] if it not in document.get("latent", ())]
        self.blur = 10.0 ** (-3 * digits)
        self._predictor = cache(self._predictor)
        self._error = cache(self._error)
        self._read(document)

    @_precisely
    def _read(self, document):
        """`_noise` is the covariance of B w over D w."""
        system, white = _kept(*_sensed(document, *_sampled(document)), document)
        self._A, self._C = system.A.mid(), system.C.mid()
        both = _blocks([[system.B], [system.D]])
        self._noise = (both * white * both.transpose()).mid()
        self._states = list(range(self._A.nrows()))
        for k in self._places(self.nodes):
            self._noise[k, k] += arb(10) ** (-4 * self.digits)

    def _places(self, nodes):
        return [len(self._states) + self.nodes.index(node) for node in nodes]

    def _predictor(self, pasts):
        """The covariance of the next state over the present nodes, given the pasts of some."""
        x, y = self._states, self._places(sorted(pasts))
        C = _part(self._C, [k - len(x) for k in y], x)
        Q, S, R = _part(self._noise, x, x), _part(self._noise, x, y), _part(self._noise, y, y)
        # P becomes H + A P (I + G P)^-1 A' over one sample, and each round doubles the samples.
        A, H = self._A - S * _solve(R, C), Q - S * _solve(R, S.transpose())
        G, one = C.transpose() * _solve(R, C), _identity(len(x))
        for _ in range(10 * self.digits // 3):
            A, G, H = A.mid(), G.mid(), H.mid()
            if all(abs(entry) < arb(10) ** (-2 * self.digits) for entry in A.entries()):
                break
            carried = _solve(one + H * G, one)
            left, right = A * carried, carried * A
            A, G, H = left * A, G + A.transpose() * G * right, H + left * H * A.transpose()
        else:
            self.blur = 10.0**-self.digits
        P = H + A * _solve(one + G, A.transpose())
        M = _blocks([[self._A], [self._C]])
        return (M * P * M.transpose() + self._noise).mid()

    @_precisely
    def _error(self, target, pasts, presents):
        V, t, given = self._predictor(pasts), self._places([target]), self._places(presents)
        cross = _part(V, given, t)
        return (_part(V, t, t) - cross.transpose() * _solve(_part(V, given, given), cross))[0, 0]

    def error(self, target, pasts, presents=()):
        """Of the target's present. A node in `presents` gives its past too."""
        return self._error(target, frozenset((*pasts, *presents)), frozenset(presents))

    @_precisely
    def margin(self, test, source, target, present, past):
        """1 - error with / error without, for one test of Mixed Delay on one conditioning set."""
        both = self.error(target, [*past, source, target], present)
        if test == "feedthrough":
            return float(1 - self.error(target, [*past, target], [*present, source]) / both)
        return float(1 - both / self.error(target, [*past, target], present))

    def sets(self, source, target):
        """Every (present, past) of the other nodes."""
        others = [node for node in self.nodes if node not in (source, target)]
        for roles in product(range(3), repeat=len(others)):
            chosen = dict(zip(others, roles, strict=True))
            yield tuple(tuple(it for it in others if chosen[it] == role) for role in (0, 1))

    def least_margin(self, test, source, target):
        return min(self.margin(test, source, target, *it) for it in self.sets(source, target))

    @_precisely
    def granger(self, source, target, given):
        without = self.error(target, [*given, target])
        return float((without / self.error(target, [*given, target, source])).log())

    @_precisely
    def instantaneous(self, source, target, given):
        pasts = [*given, source, target]
        return float((self.error(target, pasts) / self.error(target, pasts, [source])).log())

    @_precisely
    def granger_spectrum(self, source, target, given, frequency):
        """Geweke's conditional measure. It is not for a frequency where the spectrum vanishes."""
        nodes, z = [target, *given, source], _on_circle(frequency)
        (full, V), (reduced, W) = self._factor(nodes, z), self._factor(nodes[:-1], z)
        G = _solve(reduced, _part(full, range(len(nodes) - 1), range(len(nodes))))
        return float((W[0, 0] * V[0, 0] / abs((G * acb_mat(V))[0, 0]) ** 2).log())

    def _factor(self, nodes, z):
        """The canonical factor of these nodes at z, and the covariance of their innovations."""
        covariance, x, y = self._predictor(frozenset(nodes)), self._states, self._places(nodes)
        V = _part(covariance, y, y)
        gain = _solve(V, _part(covariance, y, x)).transpose()
        reach = _part(self._reach(z), [k - len(x) for k in y], x)
        return reach * acb_mat(gain) + acb_mat(_identity(len(y))), V

    def _reach(self, z):
        one = acb_mat(_identity(len(self._states)))
        return acb_mat(self._C) * _solve(one * z - acb_mat(self._A), one)

    def _spectrum(self, frequency):
        one = acb_mat(_identity(len(self.nodes)))
        G = _blocks([[self._reach(_on_circle(frequency)), one]])
        return G * acb_mat(self._noise) * G.conjugate().transpose()

    @_precisely
    def spectrum(self, source, target, frequency):
        s, t = map(self.nodes.index, (source, target))
        return complex(self._spectrum(frequency)[t, s])

    @_precisely
    def coherence(self, source, target, frequency):
        M, (s, t) = self._spectrum(frequency), map(self.nodes.index, (source, target))
        return float(abs(M[t, s]) ** 2 / abs(M[t, t] * M[s, s]))


def _value(document, text):
    names = {}
    for name, written in document.get("parameters", {}).items():
        names[name] = sympy.sympify(str(written), locals=names, rational=True)
    return sympy.sympify(str(text), locals=names, rational=True)


def _number(rational):
    return arb(int(rational.p)) / int(rational.q)


def _equations(rows, variable):
    """A matrix of transfer functions, each row in observer form over its least denominator."""
    systems = []
    for row in rows:
        ratios = [[sympy.Poly(p, variable, domain="QQ") for p in sympy.fraction(f)] for f in row]
        ratios = [top.cancel(bottom, include=True) for top, bottom in ratios]
        common = reduce(sympy.Poly.lcm, (bottom for _, bottom in ratios)).monic()
        n, inputs = common.degree(), len(row)
        A, B, C, D = arb_mat(n, n), arb_mat(n, inputs), arb_mat(1, n), arb_mat(1, inputs)
        for k in range(n):
            A[k, n - 1] = -_number(common.nth(k))
            (A if k + 1 < n else C)[(k + 1) % n, k] = 1
        for j, (top, bottom) in enumerate(ratios):
            direct, rest = (top * common.exquo(bottom)).div(common)
            D[0, j] = _number(direct.as_expr())
            for k in range(n):
                B[k, j] = _number(rest.nth(k))
        systems.append(System(A, B, C, D))
    A, B, C, D = zip(*systems, strict=True)
    return System(
        _diagonal(A), _blocks([[it] for it in B]), _diagonal(C), _blocks([[it] for it in D])
    )


def _network(document):
    """The closed loop from the white noises to all nodes, and their covariance."""
    nodes, n = document["nodes"], len(document["nodes"])
    rows, white = sympy.zeros(n, 2 * n), arb_mat(n, n)
    for key, text in document["links"].items():
        source, target = (nodes.index(name.strip()) for name in key.split("->"))
        rows[target, source] = sympy.together(_value(document, text))
    for k, node in enumerate(nodes):
        noise = document.get("noise", {}).get(node, {})
        assert "spectrum" not in noise
        if variance := _value(document, noise.get("variance", 1)):
            white[k, k] = _number(variance)
            rows[k, n + k] = sympy.together(_value(document, noise.get("filter", 1)))
    for key, text in document.get("covariance", {}).items():
        a, b = (nodes.index(name.strip()) for name in key.split("<->"))
        white[a, b] = white[b, a] = _number(_value(document, text))
    variable = sympy.Symbol("s" if document.get("continuous") else "z")
    A, B, C, D = _equations(rows.tolist(), variable)
    x, y, w = range(A.nrows()), range(n), range(n, 2 * n)
    closing, fed = _identity(n) - _part(D, y, y), _part(B, x, y)
    C, D = _solve(closing, C), _solve(closing, _part(D, y, w))
    return System(A + fed * C, _part(B, x, w) + fed * D, C, D), white


def _sampled(document):
    """The network in discrete time. A plant's state is the one of a sample ago."""
    (A, B, C, D), white = system = _network(document)
    if not document.get("continuous"):
        return system
    assert all(entry == 0 for entry in D.entries())
    n, step = A.nrows(), _number(_value(document, "sampling_time"))
    generator = _blocks([[-A, B * white * B.transpose()], [arb_mat(n, n), A.transpose()]])
    exponential, first, second = (generator * step).mid().exp(), range(n), range(n, 2 * n)
    A = _part(exponential, second, second).transpose()
    return System(A, _identity(n), C * A, C), A * _part(exponential, first, second)


def _sensed(document, system, white):
    """The observed nodes behind their sensors, whose noises come last."""
    nodes, sensors = document["nodes"], document.get("sensors", {})
    seen = [node for node in nodes if node not in document.get("latent", ())]
    rows, added = sympy.zeros(len(seen), len(nodes)), arb_mat(len(seen), len(seen))
    for k, node in enumerate(seen):
        sensor = sensors.get(node, {})
        rows[k, nodes.index(node)] = sympy.together(_value(document, sensor.get("filter", 1)))
        added[k, k] = _number(_value(document, sensor.get("variance", 0)))
    (A, B, C, D), after = system, _equations(rows.tolist(), sympy.Symbol("z"))
    n, m = A.nrows(), after.A.nrows()
    return System(
        _blocks([[A, arb_mat(n, m)], [after.B * C, after.A]]),
        _blocks([[B, arb_mat(n, len(seen))], [after.B * D, arb_mat(m, len(seen))]]),
        _blocks([[after.D * C, after.C]]),
        _blocks([[after.D * D, _identity(len(seen))]]),
    ), _diagonal([white, added])


def _kept(system, white, document):
    """One step from a kept sample to the next."""
    every = int(_value(document, document.get("every", 1)))
    A, B, C, D = system
    for _ in range(every - 1):
        A, B = system.A * A, _blocks([[system.A * B, system.B]])
        D = _blocks([[D, system.D * 0]])
    return System(A, B, C, D), _diagonal([white] * every)


def _on_circle(frequency):
    return acb(2 * float(frequency)).exp_pi_i()


def _solve(A, B):
    return A.solve(B, algorithm="approx") if A.nrows() and B.ncols() else B


def _identity(n):
    return arb_mat(n, n, 1)


def _part(M, rows, columns):
    return type(M)(len(rows), len(columns), [M[i, j] for i in rows for j in columns])


def _blocks(rows):
    lines = [[M.tolist() for M in row] for row in rows]
    entries = [x for row in lines for line in zip(*row, strict=True) for it in line for x in it]
    height, width = sum(row[0].nrows() for row in rows), sum(M.ncols() for M in rows[0])
    return type(rows[0][0])(height, width, entries)


def _diagonal(parts):
    return _blocks(
        [
            [M if i == j else arb_mat(M.nrows(), other.ncols()) for j, other in enumerate(parts)]
            for i, M in enumerate(parts)
        ]
    )
