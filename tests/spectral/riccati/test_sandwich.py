"""Enclosures hold the true covariance, however poor the guess."""

from dataclasses import replace

import mpmath
import numpy as np
import pytest
from flint import arb, ctx

import mdexact as mx
from mdexact.model.nodesets import indicators, members
from mdexact.model.realization import wire
from mdexact.model.signals import Signal
from mdexact.spectral.riccati.innovations import balanced, enclose_innovations, guess_predictors
from mdexact.spectral.riccati.predictor import PrecisePredictor, predictor
from mdexact.spectral.riccati.sandwich import sandwich
from tests.networks import random_document


def pasts(mask):
    return frozenset(Signal(node, 1) for node in members(mask))


def assert_encloses(net, innovations, exponents):
    """(1 - slack) V <= truth <= (1 + slack) V for each subset, against 256-bit values."""
    for mask in np.flatnonzero(np.isfinite(innovations.slack)):
        precise = PrecisePredictor(wire(net), pasts(mask), 256)
        assert precise.slack < 1e-60
        units = 2.0 ** (precise.exponents - exponents)
        truth = np.asarray(precise.bounds.V) * np.outer(units, units)
        V = innovations.V[mask]
        assert (
            np.abs(np.linalg.eigvals(np.linalg.solve(V, truth - V))).max()
            <= innovations.slack[mask]
        )


@pytest.mark.parametrize("seed", range(6))
def test_every_subset_is_enclosed_tightly(seed):
    net = mx.LDIM(**random_document(4, seed, iir=0.7))
    system, exponents = balanced(wire(net))
    innovations = enclose_innovations(system, indicators(range(16), 4))
    assert innovations.slack.max() < 1e-9
    assert_encloses(net, innovations, exponents)


@pytest.mark.parametrize("size", [1e-12, 1e-8, 1e-6, 1e-4, 1e-1, 10.0])
@pytest.mark.parametrize("spoilt", ["P", "K", "X"])
def test_a_spoilt_guess_gives_a_wider_enclosure_or_none(spoilt, size):
    net = mx.LDIM(**random_document(4, 11, iir=0.7))
    system, exponents = balanced(wire(net))
    observed = indicators(range(16), 4)
    guess = guess_predictors(system, observed)
    noise = np.random.default_rng(0).normal(0, size, getattr(guess, spoilt).shape)
    noise = noise * observed[:, None, :] if spoilt == "K" else noise + noise.mT
    guess = replace(guess, **{spoilt: getattr(guess, spoilt) + noise})
    innovations = enclose_innovations(system, observed, guess)
    assert_encloses(net, innovations, exponents)
    if size <= 1e-8:
        assert np.isfinite(innovations.slack).all()
    if size >= 10:
        assert np.isinf(innovations.slack[1:]).all()


def test_the_solution_that_is_not_stabilising_is_rejected():
    """For the noise 1 - 2/z, P = 0 is a solution too, and would claim an error of 1, not 4."""
    system, _ = balanced(wire(mx.LDIM(noise={"y": {"filter": "1 - 2/z"}})))
    observed = np.ones((1, 1), bool)
    guess = guess_predictors(system, observed)
    K = (system.B.mid / system.D.mid)[None]
    F = system.A.mid - K * system.C.mid
    for X in guess.X, 1 / (1 - F * F):
        wrong = replace(guess, P=0 * guess.P, K=K, X=X)
        assert np.isinf(enclose_innovations(system, observed, wrong).slack).all()


def test_a_spoilt_guess_in_ball_arithmetic_widens_the_enclosure():
    solved = PrecisePredictor(wire(mx.LDIM(noise={"y": {"filter": "1 - 2/z"}})), pasts(1), 128)
    one = solved.arithmetic.identity(1)
    with ctx.workprec(128):
        guess = replace(solved.guess, P=solved.arithmetic.approximate(solved.guess.P + one * 1e-9))
        bounds = sandwich(solved.process, one, guess, solved.arithmetic)
        assert bounds.proved
        assert 1e-10 < abs(bounds.V.flint[0, 0] - 4.0 ** (1 - solved.exponents[0])) < bounds.spread


@pytest.mark.parametrize("bits", [53, 128, 1024])
def test_errors_hold_a_closed_form(bits):
    """Barnett and Seth's minimal VAR: (3 + sqrt 5)/4 from the own past alone."""
    net = mx.LDIM(links={"x -> x": "0.3/z", "y -> x": "0.5/z", "y -> y": "0.5/z"})
    error = predictor(wire(net), pasts(1), bits).error(Signal(0), [])
    with ctx.workprec(2000):
        assert error.contains((3 + arb(5).sqrt()) / 4)
    assert error.rad() < arb(2) ** (20 - bits)


def test_errors_agree_with_kolmogorovs_formula_near_the_circle():
    net = mx.LDIM(links={"a -> b": "1 - 0.999/z"}, noise={"b": {"variance": "1e-6"}})
    with mpmath.workdps(40):
        zero, floor = mpmath.mpf("0.999"), mpmath.mpf("1e-6")
        mean = mpmath.quad(
            lambda w: mpmath.log(1 + zero**2 - 2 * zero * mpmath.cos(w) + floor),
            [0, 0.001, 0.01, 0.1, mpmath.pi],
        )
        expected = mpmath.nstr(mpmath.exp(mean / mpmath.pi), 35)
    with ctx.workprec(128):
        error = predictor(wire(net), pasts(2), 128).error(Signal(1), [])
        assert abs(error - arb(expected)) < 1e-25
