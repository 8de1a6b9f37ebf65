"""A closed form that could not finish is refused before its work, and for its cause."""

import random

import numpy as np
import pytest
from flint import fmpq

import mdexact as mx
from mdexact import limits
from mdexact.algebra.exact.matrices import Matrix
from mdexact.algebra.exact.residues import RationalPencil
from mdexact.algebra.exact.scalars import reverse
from mdexact.algebra.fields import conjugates
from mdexact.spectral.closedforms.normal import Pencil


def moving_average(lags, digits):
    rng = random.Random(lags)
    gains = (f"{rng.randrange(1, 10**digits)}e-{digits + 1}" for _ in range(lags))
    link = " + ".join(f"{gain}/z^{lag}" for lag, gain in enumerate(gains, start=1))
    return mx.LDIM(links={"a -> b": link}, latent=["a"])


@pytest.mark.parametrize(
    "job", [lambda net: mx.wiener(net, "b", "b/z").rounded(3), lambda net: mx.factor(net)]
)
def test_long_decimals_are_refused_where_short_ones_finish(job):
    job(moving_average(5, 2))
    with pytest.raises(mx.LimitError, match="fewer digits"):
        job(moving_average(7, 60))


def test_the_filter_of_five_sampled_masses_is_refused():
    springs = 2 * np.eye(5) - np.eye(5, k=1) - np.eye(5, k=-1) + np.diag(np.arange(5) / 7)
    A = np.block([[np.zeros((5, 5)), np.eye(5)], [-springs, -0.1 * np.eye(5)]])
    net = mx.interop.from_state_space(A, np.eye(10, 5, -5), np.eye(5, 10), dt=0.3, continuous=True)
    with pytest.raises(mx.LimitError, match="fewer digits"):
        mx.wiener(net, "y1", [f"{node}/z" for node in net.observed]).rounded(3)


def test_the_field_of_a_small_var_in_doubles_is_built(monkeypatch):
    """Two channels and six lags give six pairs of roots. The filter would take some ten seconds."""

    class Built(Exception):
        pass

    def stop(rows, thetas):
        raise Built(len(rows))

    monkeypatch.setattr(conjugates, "_partial_fractions", stop)
    net = mx.interop.from_var(np.random.default_rng(8).uniform(-0.075, 0.075, (6, 2, 2)), np.eye(2))
    with pytest.raises(Built, match=str(2**6)):
        mx.wiener(net, "y1", "y1/z").exact()


def test_a_field_beyond_the_limit_is_refused_before_any_mode_is_computed(monkeypatch):
    monkeypatch.setattr(Pencil, "_modes", None)
    with pytest.raises(mx.LimitError, match="number field of degree up to"):
        mx.wiener(moving_average(20, 15), "b", "b/z").exact()


def test_a_long_determinant_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "PENCIL_WORK", 1000)
    with pytest.raises(mx.LimitError, match="matrices of order"):
        mx.wiener(moving_average(3, 15), "b", "b/z").exact()


def test_a_loose_bound_on_the_determinant_refuses_nothing(monkeypatch):
    """Given all pasts, the errors are the noises passed through the feedthrough."""
    monkeypatch.setattr(limits, "PENCIL_WORK", 1e9)
    gains, nodes = np.random.default_rng(0).uniform(0, 0.05, (16, 16)), range(16)
    links = {
        f"y{a} -> y{b}": f"{gains[b, a]:.17f}" + ("" if a < b else "/z")
        for a in nodes
        for b in nodes
    }
    found = mx.wiener(mx.LDIM(links=links), "y15", [f"y{k}/z" for k in nodes]).error_variance
    weights = np.linalg.inv(np.eye(16) - np.tril(gains, -1))[-1]
    assert float(found) == pytest.approx(weights @ weights, rel=1e-12)


def test_a_dense_plant_is_refused_without_fractions(monkeypatch):
    monkeypatch.setattr(Pencil, "_Z", None)
    rng = np.random.default_rng(0)
    A, C = rng.uniform(-0.15, 0.15, (30, 30)), rng.normal(size=(2, 30))
    net = mx.interop.from_state_space(A, np.eye(30), C)
    with pytest.raises(mx.LimitError, match="number field of degree up to"):
        mx.wiener(net, "y1", ["y1/z", "y2/z"]).exact()


@pytest.mark.parametrize("seed", range(5))
def test_the_determinant_from_primes_is_the_rational_one(seed):
    rng = random.Random(seed)

    def drawn():
        entries = [
            [fmpq(rng.randint(-(10**30), 10**30), rng.randint(1, 10**9)) for _ in range(5)]
            for _ in range(5)
        ]
        return Matrix.of(entries, 5)

    T, L = drawn(), drawn()
    found = RationalPencil(T, L).determinant()
    assert found / found[0] == reverse((T.inverse() @ L).charpoly())
    with pytest.raises(ZeroDivisionError):
        RationalPencil(T.take([0, 0, 1, 2, 3]), L).determinant()
