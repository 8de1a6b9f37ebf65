"""Causal Wiener filters (Proposition II.2 and Definition 6)."""

from collections.abc import Iterable
from functools import cached_property
from numbers import Integral

from mdexact import limits
from mdexact.errors import InputError, LimitError
from mdexact.model.files import load
from mdexact.model.ldim import LDIM
from mdexact.model.signals import Prediction, Signal, read_signal, read_signals
from mdexact.spectral.predictor import Predictor, precisions, predictor, wire_prediction

_ACCURACY = 1e-9
"""The widest enclosure from which floats are reported. It decides no verdict."""


class WienerFilter:
    """The best causal linear estimate of `target` from `signals`."""

    def __init__(self, net: LDIM, target: Signal, given: list[Signal]) -> None:
        self.net = net
        self.target = target.label(net.nodes)
        self._given = {signal.label(net.nodes): signal for signal in given}
        self.signals = tuple(self._given)
        self.prediction = Prediction.of(target, given)

    @cached_property
    def error(self) -> float:
        """The variance of the estimate's error, as a float."""
        if self.prediction.is_perfect:
            return 0.0
        return float(self._predictor.error(self.prediction.target, self.prediction.presents))

    def impulse_response(self, taps: int) -> dict[str, list[float]]:
        """The first `taps` weights on each signal. Entry k delays the signal by k more steps."""
        if not isinstance(taps, Integral) or not 0 <= taps <= limits.TAPS:
            raise InputError(f"The number of taps must be from 0 to {limits.TAPS}, not {taps!r}.")
        target = self.prediction.target
        if self.prediction.is_perfect:
            return {
                label: [float((node, delay + lag) == target) for lag in range(taps)]
                for label, (node, delay) in self._given.items()
            }
        weights = self._predictor.impulse_responses(target, self.prediction.presents, taps + 1)
        row = self._predictor.row
        return {
            label: (
                weights[1:, row[signal.later()]] if signal.delay else weights[:-1, row[signal]]
            ).tolist()
            for label, signal in self._given.items()
        }

    @cached_property
    def _predictor(self) -> Predictor:
        wiring = wire_prediction(self.net, self.prediction)
        tried = precisions(wiring)
        for bits in tried:
            solved = predictor(wiring, self.prediction.pasts, bits)
            if solved.slack < _ACCURACY or (bits == tried[-1] and solved.slack < 1):
                return solved
        raise LimitError(
            f"The filter for {self.target} is too ill-conditioned for {tried[-1]} bits, the most "
            f"that is tried at {wiring.states} states."
        )

    def __repr__(self) -> str:
        return f"<WienerFilter of {self.target} from {', '.join(self.signals) or 'nothing'}>"


def wiener(net: LDIM, target: str, given: str | Iterable[str] = ()) -> WienerFilter:
    """The causal Wiener filter that estimates `target` from exactly the signals `given`."""
    net = load(net)
    return WienerFilter(net, read_signal(net, target), read_signals(net, given))
