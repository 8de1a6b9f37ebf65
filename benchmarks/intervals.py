"""How often the bootstrap intervals of a measure hold its exact value.

python benchmarks/intervals.py [DATASETS] [RUNS]
"""

import sys

import numpy as np

import mdexact as mx

EPOCHS, LENGTH, SETTLING = 20, 50, 50
FREQUENCIES = [0.05, 0.15, 0.25, 0.4]
QUESTIONS = [("granger", None), ("granger", FREQUENCIES), ("pdc", FREQUENCIES)]
COEFS = np.array(
    [
        [[0.9, 0, 0, 0.1], [0.5, 0.3, 0, 0], [0, 0.25, -0.4, 0], [0.1, 0, 0.3, 0.5]],
        [[-0.6, 0, 0, 0], [0, 0, 0.1, 0], [0, 0.1, 0, 0], [0, 0, -0.2, 0]],
    ]
)
MIXING = np.eye(4) + 0.4 * np.eye(4, k=-1)


def epochs(seed, changing):
    """Changing noise has 9 times the variance in a fifth of each epoch, 4 times in half of them."""
    variance = np.ones((EPOCHS, SETTLING + LENGTH, 1))
    if changing:
        variance[:, -20:-10] *= 9
        variance[::2] *= 4
    variance /= variance[:, SETTLING + len(COEFS) :].mean()
    white = np.random.default_rng(seed).normal(size=(EPOCHS, SETTLING + LENGTH, len(MIXING)))
    y = np.sqrt(variance) * white @ MIXING.T
    for t in range(len(COEFS), y.shape[1]):
        y[:, t] += sum(y[:, t - lag] @ A.T for lag, A in enumerate(COEFS, 1))
    return list(y[:, SETTLING:])


def main(datasets=200, runs=200):
    net = mx.interop.from_var(COEFS, MIXING @ MIXING.T)
    for changing in False, True:
        fits = [mx.fit(epochs(seed, changing), "full", len(COEFS)) for seed in range(datasets)]
        for name, frequencies in QUESTIONS:
            truth = mx.measure(net, name, frequencies).values
            found = [
                fit.measure(name, frequencies, runs=runs, seed=seed, jobs=1)
                for seed, fit in enumerate(fits)
            ]
            held = np.mean([(each.low <= truth) & (truth <= each.high) for each in found], axis=0)
            print(
                f"{'changing' if changing else 'steady'} variance, {name}",
                "by frequency:" if frequencies else "in time:",
                f"nonzero {held[truth > 0].mean():.1%} (least {held[truth > 0].min():.1%}),",
                f"zero {held[truth == 0].mean():.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
