"""Margins of a first-order vector autoregression to some 40 digits, sharing nothing with mdexact.

The model is y = H0 y + H1 y/z + e. The plain Kalman recursion runs in 400-bit numbers until it
stands still, and the two-sided margins come from the trapezoid rule, which converges geometrically.
"""

import random
from functools import cache
from itertools import combinations, permutations, product

from flint import acb, acb_mat, arb, arb_mat, ctx


def weak_model(seed):
    """(size, {(source, target, lag): gain}, variances), with gains of 1e-4 to 1e-8 among others."""
    draw = random.Random(seed)
    size = draw.choice([3, 4, 4])
    pairs = draw.sample(list(permutations(range(size), 2)), size + 1)
    gains = {(node, node, 1): f"{draw.randint(-40, 40) or 1}e-2" for node in range(size)}
    for k, (i, j) in enumerate(pairs):
        power = draw.randint(6, 9) if k == 0 or draw.random() < 0.5 else 2
        digits = draw.randint(10, 99 if power > 2 else 30) * draw.choice([-1, 1])
        gains[i, j, int(i > j or draw.random() < 0.5)] = f"{digits}e-{power}"
    return size, gains, [draw.randint(1, 9) for _ in range(size)]


def document(size, gains, variances):
    """Each self-loop goes into its node's noise and incoming links."""
    own = [f"(1 - ({gains[k, k, 1]})/z)" for k in range(size)]
    return {
        "nodes": [f"y{k}" for k in range(size)],
        "links": {
            f"y{i} -> y{j}": f"{gain}/z^{lag}/{own[j]}"
            for (i, j, lag), gain in gains.items()
            if i != j
        },
        "noise": {
            f"y{k}": {"variance": variances[k], "filter": f"1/{own[k]}"} for k in range(size)
        },
    }


def _matrices(size, gains, variances):
    now, before, noise = arb_mat(size, size, 1), arb_mat(size, size), arb_mat(size, size)
    for (i, j, lag), gain in gains.items():
        (before if lag else now)[j, i] = arb(gain) if lag else -arb(gain)
    for k, variance in enumerate(variances):
        noise[k, k] = variance
    return now, before, noise


def _given(V, nodes):
    for k in nodes:
        column = arb_mat([[V[i, k]] for i in range(V.nrows())])
        V = (V - column * column.transpose() / V[k, k]).mid()
    return V


def least_margins(size, gains, variances):
    """{(test, source, target): least margin over all sets}, with Test 1 for source < target."""
    with ctx.workprec(400):
        now, before, noise = _matrices(size, gains, variances)
        A, Q = now.inv() * before, now.inv() * noise * now.inv().transpose()

        @cache
        def covariance(pasts):
            V = Q
            while True:
                V, last = (A * _given(V, pasts) * A.transpose() + Q).mid(), V
                if all(abs(entry) < 1e-100 for entry in (V - last).entries()):
                    return V

        def error(target, pasts, presents):
            return _given(covariance(frozenset(pasts)), presents)[target, target]

        least = {}
        for i, j in permutations(range(size), 2):
            others = [k for k in range(size) if k not in (i, j)]
            for roles in product(range(3), repeat=size - 2):
                pasts, presents = (
                    [k for k, role in zip(others, roles, strict=True) if role > n] for n in (0, 1)
                )
                both = error(j, [*pasts, i, j], presents)
                ratios = {"delayed": both / error(j, [*pasts, j], presents)}
                if i < j:
                    ratios["feedthrough"] = error(j, [*pasts, i, j], [*presents, i]) / both
                for test, ratio in ratios.items():
                    key = test, f"y{i}", f"y{j}"
                    least[key] = min(least.get(key, 1), float(1 - ratio))
        return least


def two_sided_margins(size, gains, variances, points=128):
    with ctx.workprec(400):
        now, before, noise = map(acb_mat, _matrices(size, gains, variances))
        means = {("feedthrough", f"y{i}", f"y{j}"): 0 for i, j in combinations(range(size), 2)}
        for k in range(points):
            rows = now - before * (acb(2 * k) / points).exp_pi_i()
            K = rows.conjugate().transpose() * noise.inv() * rows
            for key, (i, j) in zip(means, combinations(range(size), 2), strict=True):
                means[key] += float((K[i, j] * K[j, i] / K[i, i] / K[j, j]).real) / points
        return means
