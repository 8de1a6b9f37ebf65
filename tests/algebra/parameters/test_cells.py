from mdexact.algebra.parameters.cells import resultant, sample_points
from mdexact.algebra.parameters.parametric import Z, ring

_, z, a, b = ring(("a", "b")).gens()


def test_an_interpolated_resultant_is_the_direct_one():
    p, q = a * z**5 + (a * a - 3) * z**2 + z / 7 + 1, (a - 1) * z**4 + a * z + 2
    assert resultant(p, q, Z) == p.resultant(q, str(z))


def test_every_region_of_the_plane_has_a_sample():
    curves = [a**2 + b**2 - 1, a * b - 1, a - b]
    signs = {tuple(f(0, 0, *point) > 0 for f in curves) for point in sample_points(curves, 2)}
    assert len(signs) == 6  # Nothing inside the circle is beyond the hyperbola.
