"""What a report says of each mistake: those in graphs, and those in measures."""

from mdexact.testing.mistakes import DESCRIPTIONS as _OF_GRAPHS

DESCRIPTIONS = _OF_GRAPHS | {
    "bits": "The values are in bits. Nats take the natural logarithm.",
    "log10": "The logarithms are to base 10. Nats take the natural logarithm.",
    "no-logarithm": "The values are ratios, without their logarithm.",
    "factor-of-two": "A factor of 2 is amiss. Transfer entropy is half of Granger causality.",
    "noise-correlation-ignored": "The correlation of the noises looks ignored, or mishandled.",
    "noise-variance-ignored": "All noises are taken to have variance 1.",
    "not-conditional": "The values are not conditional: the other nodes are not given.",
    "not-pairwise": "The other nodes are given, though each pair is to be taken on its own.",
    "submatrix": "A pair's rows and columns of the VAR are taken for the model of that pair.",
    "finite-order": (
        "A reduced model looks cut at finite order. Without a node, a VAR has infinitely many "
        "lags, and the values are wrong only where those matter."
    ),
    "squared": "The values are the squares of the measure.",
    "unsquared": "The values are magnitudes, and the measure is their square.",
    "normalization": "The norm is wrong. PDC has that of a source, and the DTF that of a target.",
    "other-measure": "The values are those of another of pdc, gpdc and dtf.",
    "diagonal": "The diagonal is zero, but has a meaning in this measure.",
    "magnitude": "The values are magnitudes, and the spectrum is complex.",
    "density-scale": "The spectrum is one-sided or per radian. Its mean must be the covariance.",
    "frequency-units": "Frequencies are not read as cycles a sample: z = exp(2πif).",
    "coefficient-sign": "The coefficients have the wrong sign: y(t) = Σ coefs y(t - lag) + u(t).",
    "lags": "Only the first lag is used, or the lags are in reverse order.",
    "unnamed": "The values are wrong, and the kit cannot name the mistake.",
}
