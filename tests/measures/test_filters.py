"""Each enclosure under the measures holds a value of 60 digits, whatever the guess."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from flint import acb, arb

from mdexact.algebra.enclosures import resolvent
from mdexact.algebra.enclosures.arb import precision
from mdexact.algebra.enclosures.balls import DOUBLES, Balls
from mdexact.algebra.enclosures.complexes import (
    complex_balls,
    complex_inverse,
    real_balls,
)
from mdexact.measures.filters import innovation_form
from mdexact.model.process import Process
from mdexact.spectral.riccati.doubling import solve_riccati
from mdexact.spectral.riccati.innovations import selection
from tests.measures import precise
from tests.measures.precise import mp

FREQUENCIES = [0, 1e-7, 0.13, 0.5]
_random = np.random.default_rng(5)
_dense = _random.normal(size=(5, 4, 4))
SYSTEMS = {
    "dense": (_dense[0] / 4, _dense[1], _dense[2, :3], _dense[3, :3], _dense[4] @ _dense[4].T),
    "repeated pole": (
        np.eye(3) / 2 + np.eye(3, k=1),
        [[0, 0], [0, 0], [1, 0]],
        [[1, 0, 0], [0, 0, 1]],
        [[0, 1], [1, 0]],
        np.eye(2),
    ),
    "no direct term": (_dense[1] / 5, _dense[2], _dense[3, :2], np.zeros((2, 4)), np.eye(4)),
    "zero outside": (np.eye(2, k=-1), [[1, 0], [0, 0]], [[3, 0], [1, 1]], np.eye(2), np.eye(2)),
    "sharp": ([[0.999999]], [[0.999999, 0]], [[1], [0.5]], np.eye(2), np.eye(2)),
}


def exact(values):
    values = np.asarray(values, float)
    return Balls(values, np.zeros_like(values))


def floats(name):
    A, B, C, D, S = (np.asarray(part, float) for part in SYSTEMS[name])
    return Process(A, B, C, D, (S + S.T) / 2)


def points(frequencies, bits=53):
    balls = np.array([acb(2 * float(f)).exp_pi_i() for f in frequencies], object)
    if bits > 53:
        return balls
    return Balls(balls.astype(complex), np.full(len(balls), 2.0**-51))


@cache
def truth(name):
    """K, V, P, Ψ, its inverse and the cascade, without the first past. Each by definition."""
    system = floats(name).map(precise.matrix)
    size = system.C.rows
    (full, _, _), (K, V, P) = (precise.predictor(system, range(first, size)) for first in (0, 1))
    colour, whole = ([precise.colouring(system, k, f) for f in FREQUENCIES] for k in (K, full))
    white = [value**-1 for value in colour]
    cascade = [a * b for a, b in zip(white, whole, strict=True)]
    lists = [[value.tolist() for value in values] for values in (colour, white, cascade)]
    return [np.array(values, object) for values in (K.tolist(), V.tolist(), P.tolist(), *lists)]


def enclosures(process, arithmetic, guess=None):
    outputs, z = np.arange(process.C.shape[0]), points(FREQUENCIES, arithmetic.bits)
    full = innovation_form(process, outputs >= 0, arithmetic)
    form = innovation_form(process, outputs >= 1, arithmetic, guess)
    filters = form.colouring(), form.whitening(), form.whitening_of(full)
    with np.errstate(all="ignore"):
        return [*map(complex_balls, (form.K, form.V, form.P)), *(each.at(z) for each in filters)]


def widest(balls, values):
    """The largest radius over the largest value or 1, once each ball is seen to hold its value."""
    assert balls.shape == values.shape
    radii = []
    for index, value in np.ndenumerate(values):
        ball = balls[index]
        if isinstance(ball, Balls):
            radius = float(ball.rad) if np.isfinite(ball.rad) else np.inf
            assert radius == np.inf or precise.holds(ball.mid, radius, value)
        else:
            true = acb(*(arb(str(part), 1e-48) for part in (value.real, value.imag)))
            radius = float(ball.rad()) if ball.is_finite() else np.inf
            assert radius == np.inf or ball.overlaps(true)
        radii.append(radius)
    return max(radii) / max(1, float(np.abs(values).max()))


def width(process, arithmetic, name, guess=None):
    return max(map(widest, enclosures(process, arithmetic, guess), truth(name)))


@pytest.mark.parametrize("name", SYSTEMS)
def test_doubles_hold_the_true_values(name):
    assert width(floats(name).map(exact), DOUBLES, name) < (1e-7 if name == "sharp" else 1e-9)


@pytest.mark.parametrize("name", SYSTEMS)
def test_arb_holds_them_to_many_digits(name):
    with precision(128) as arithmetic:
        assert width(floats(name).map(arithmetic.exactly), arithmetic, name) < 1e-26


@pytest.mark.parametrize("name", SYSTEMS)
@pytest.mark.parametrize("part", ["P", "K", "X"])
@pytest.mark.parametrize("error", [1e-11, 1e-6, 1e-3, 0.5, np.nan])
def test_a_spoilt_guess_only_widens_them(name, part, error):
    rough = floats(name)
    kept = selection(np.arange(len(rough.C)) >= 1)
    guess = solve_riccati(rough.map(exact), kept, DOUBLES)
    noise = np.random.default_rng(1).normal(size=getattr(guess, part).shape)
    noise = noise @ kept if part == "K" else noise + noise.T
    guess = replace(guess, **{part: getattr(guess, part) + error * noise})
    widths = [width(rough.map(exact), DOUBLES, name, guess)]
    with precision(128) as arithmetic:
        lifted = type(guess)(*(arithmetic.exactly(m) for m in (guess.P, guess.K, guess.X)))
        widths.append(width(rough.map(arithmetic.exactly), arithmetic, name, lifted))
    if error == 1e-11:
        assert max(widths) < 1e-3
    if np.isnan(error):
        assert min(widths) == np.inf


@pytest.mark.parametrize("name", SYSTEMS)
@pytest.mark.parametrize("error", [1e-9, 1e-3, 0.3])
def test_a_spoilt_schur_form_only_widens_them(monkeypatch, name, error):
    schur, random = resolvent._schur, np.random.default_rng(2)
    monkeypatch.setattr(
        resolvent, "_schur", lambda A: [m + error * random.normal(size=m.shape) for m in schur(A)]
    )
    assert width(floats(name).map(exact), DOUBLES, name) < np.inf


@pytest.mark.parametrize("name", SYSTEMS)
def test_they_cover_every_process_in_the_balls(name):
    random = np.random.default_rng(3)

    def moved(values):
        return Balls(
            values + 1e-10 * random.choice([-1, 1], values.shape), np.full(values.shape, 1.01e-10)
        )

    assert width(floats(name).map(moved), DOUBLES, name) < 0.1


def test_a_stack_of_sets_and_a_choice_of_entries():
    process, z = floats("dense").map(exact), points(FREQUENCIES)
    forms = innovation_form(process, ~np.eye(3, dtype=bool)[::-1])
    part = forms.whitening().at(z, rows=[2, 0], columns=[2])
    assert widest(part[2], truth("dense")[4][:, [2, 0]][..., [2]]) < 1e-9


@pytest.mark.parametrize(("pole", "states"), [(0, 300), (0.25, 200)])
def test_a_long_chain_of_equal_poles_stays_tight(pole, states):
    A = pole * np.eye(states) + (1 - pole) * np.eye(states, k=-1)
    B, C = (1 - pole) * np.eye(states, 1), np.eye(1, states, states - 1)
    values = [[[((1 - pole) / (precise.point(f) - pole)) ** states]] for f in FREQUENCIES]
    balls = resolvent.response(exact(A), exact(B), exact(C), points(FREQUENCIES))
    assert widest(balls, np.array(values, object)) < 1e-11


@pytest.mark.parametrize("bits", [128, 256])
@pytest.mark.parametrize("error", [0, 1e-7, 0.1])
def test_refinement_in_arb_reaches_the_precision_from_any_schur_form(monkeypatch, bits, error):
    schur, states = resolvent._schur, 60
    monkeypatch.setattr(resolvent, "_schur", lambda A: [m + error for m in schur(A)])
    A = np.eye(states) / 4 + 0.75 * np.eye(states, k=-1)
    with precision(bits) as arithmetic:
        z = points(FREQUENCIES, bits)
        system = map(arithmetic.exactly, (A, np.eye(states, 2), np.eye(states)[-3:]))
        balls = resolvent.response(*system, z)
    with precision(600):
        z = points(FREQUENCIES, 600)
        for (at, row, column), ball in np.ndenumerate(balls):
            steps = states - 3 + row - column
            assert ball.contains(arb(0.75) ** steps / (z[at] - 0.25) ** (steps + 1))
            assert ball.rad() < 2.0 ** (30 - bits)


def test_a_pole_on_the_circle_proves_nothing():
    one = np.ones((1, 1))
    assert np.isinf(resolvent.response(*[exact(one)] * 3, points([0])).rad).all()
    with precision(128) as arithmetic:
        ball = resolvent.response(*[arithmetic.exactly(one)] * 3, points([0], 128))
        assert np.isinf(real_balls(ball).rad).all()


OPERATIONS = {
    "sum": lambda a, b: (a + b).sum(0),
    "difference": lambda a, b: 1 - a - b.mT,
    "product": lambda a, b: a * b,
    "quotient": lambda a, b: a / b,
    "matrix product": lambda a, b: a @ b,
    "square": lambda a, b: a * a.conj(),
    "inverse": lambda a, b: complex_inverse(a),
}


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
@pytest.mark.parametrize("radius", [0, 1e-4])
def test_discs_hold_what_arb_computes_from_their_rims(operation, radius):
    random = np.random.default_rng(4)
    for _ in range(20):
        mids = random.normal(size=(2, 3, 3)) + 1j * random.normal(size=(2, 3, 3))
        rims = mids + 0.999 * radius * np.exp(7j * random.random(mids.shape))
        balls = operation(*(Balls(mid, np.full((3, 3), radius)) for mid in mids))
        with precision(200):
            values = operation(*np.vectorize(acb, otypes=[object])(rims))
            for index, value in np.ndenumerate(values):
                assert abs(value - complex(balls.mid[index])) < float(balls.rad[index]) < 1


def test_the_reference_meets_a_closed_form():
    system = [precise.matrix(m) for m in ([[0]], [[1]], [[3]], [[1]], [[1]])]
    K, V, _ = precise.predictor(system, [0])
    assert abs(V[0, 0] - 9) + abs(K[0, 0] - mp.mpf(1) / 9) < 1e-50
