"""python-control's transfer functions and state-space systems. Powers of z, or s, descend."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from mdexact.algebra.exact.parser import as_text, parse
from mdexact.algebra.exact.rational import ZERO, RationalFunction, Z
from mdexact.errors import InputError, LimitError, ModelError, require_known
from mdexact.interop.control.statespace import realization, transfer_functions
from mdexact.interop.plants import from_state_space, time_base
from mdexact.interop.shared.assembly import (
    Links,
    assemble,
    exportable,
    in_order,
    named_nodes,
    node_names,
    numerical,
    significant,
    unused_names,
)
from mdexact.interop.shared.numbers import number, to_float
from mdexact.model.document import SAMPLING_TIME, endpoints, naming, normalised
from mdexact.model.ldim import LDIM
from mdexact.model.selection import moved
from mdexact.model.signals import read_signal
from mdexact.spectral.wiener import WienerFilter

_SAME_TIME = 1e-12
"""The relative difference between two sampling times that is put down to rounding."""
_DT = "dt=, the time between two samples"
_ROLES = ("links", "plant")
_DEFAULT_LABEL = re.compile(r"[uy]\[\d+\]")
_DOT = "\N{ONE DOT LEADER}"
"""Stands for a dot in a signal's name, since python-control reserves the real one."""


def from_control(
    system: Any,
    *,
    role: str | None = None,
    nodes: Iterable[str] | None = None,
    noise: Any = None,
    threshold: float | None = None,
    dt: float | None = None,
) -> LDIM:
    """The model of a python-control system.

    Args:
        system: A `TransferFunction` or `StateSpace`. H may also be a list of rows, or a table
            {"a -> b": link}, of SISO systems, numbers or text.
        role: "links" if it is H: input a to output b is a -> b. "plant" if it is G in y = G w, with
            w white. Inputs and outputs that have the same names imply "links".
        nodes, noise, threshold: As for `from_lags`. A plant's `noise` lists its inputs' variances.
        dt: The time between two samples of a system in continuous time. The model then has its
            links and noise filters in s, and so must any text in `system` and `noise`.

    >>> import control
    >>> mx.interop.from_control({"a -> b": control.tf([1], [1, 0], True)}).nodes
    ('a', 'b')
    """
    if role is not None:
        require_known("role", role, _ROLES)
    if isinstance(system, Mapping):
        names = normalised({"nodes": nodes, "links": dict.fromkeys(system, 0)})["nodes"]
        index = {name: k for k, name in enumerate(names)}
        parts = {(index[a], index[b]): system[key] for key in system for a, b in [endpoints(key)]}
    elif isinstance(system, list | tuple):
        if not all(isinstance(row, list | tuple) and len(row) == len(system) for row in system):
            raise ModelError(f"H must be square: give {len(system)} rows of that many entries.")
        names = node_names(nodes, len(system))
        parts = {(j, i): part for i, row in enumerate(system) for j, part in enumerate(row)}
    elif role == "plant":
        return _from_plant(system, nodes, noise, threshold, dt)
    else:
        return _from_system(system, role, nodes, noise, threshold, dt)
    if role == "plant":
        raise InputError("Rows and tables hold links. Give a plant as one python-control system.")
    links, continuous = {}, dt is not None
    for (source, target), part in parts.items():
        with naming(f"Link {names[source]} -> {names[target]}"):
            links[source, target] = (
                _single(part, continuous)
                if hasattr(part, "dt")
                else parse(as_text(part), None, "s" if continuous else "z")
            )
    parameters = _time_base(parts.values(), dt)
    return assemble(names, links, noise, threshold, parameters, continuous=continuous)


def link(system: Any, *, threshold: float | None = None, continuous: bool = False) -> str:
    """A SISO system as exact text, for a link or a noise filter of `LDIM`.

    Args:
        system, threshold: The system, and the size below which numerator coefficients are dropped.
        continuous: Whether it is in s, for a continuous model. In others s may be a parameter.

    >>> import control
    >>> mx.interop.link(control.tf([0.5], [1, -0.2], dt=0.1))
    '0.5/(z - 0.2)'
    """
    function = _single(system, continuous, option="continuous=True")
    text = RationalFunction.in_s if continuous else str
    return text(significant({text(function): function}, threshold).get(text(function), ZERO))


def to_control(subject: Any, dt: Any = None, *, taps: int | None = None) -> Any:
    """A `TransferFunction` for a model's H, a Wiener filter, a factor's Ψ, or an expression in z.

    Args:
        subject: One of those. A filter gets one input for each of its signals.
        dt: A sampling time, or a model that has one. By default the subject's, or else True.
            The H of a continuous model is a system in s, and takes none.
        taps: Cuts a filter to so many terms of its impulse response, which needs no closed form.

    >>> mx.interop.to_control(mx.LDIM(links={"a -> b": "1/z"}), dt=0.1).input_labels
    ['a', 'b']
    """
    import control

    from mdexact.spectral.factor import Factorization, ParametricFactorization

    net: LDIM | None
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    in_s = False
    if isinstance(subject, WienerFilter):
        net, inputs, outputs = numerical(subject.net), subject.signals, [subject.target]
        rows = [_components(subject, taps)]
    elif taps is not None:
        raise InputError("taps cuts off a Wiener filter. Leave it out for anything else.")
    elif isinstance(subject, ParametricFactorization):
        raise InputError("This factor has free parameters. Give the model values for them first.")
    elif isinstance(subject, Factorization):
        net, rows = subject.net, subject.exact_factor
        inputs = outputs = subject.nodes
    elif hasattr(subject, "free_symbols"):
        table = subject.tolist() if hasattr(subject, "tolist") else [[subject]]
        net, rows = None, [[parse(as_text(entry)) for entry in row] for row in table]
    else:
        net = exportable(subject, "to_control", carried=("continuous",))
        in_s = net.continuous
        inputs = outputs = net.nodes
        indices = range(len(net.nodes))
        rows = [[net.links.get((j, i), ZERO) for j in indices] for i in indices]
    top = [[_floats(function.numerator) for function in row] for row in rows]
    bottom = [[_floats(function.denominator) for function in row] for row in rows]
    return control.tf(top, bottom, _dt(dt, net, in_s), **_labels(inputs, outputs))


def to_state_space(model: Any, dt: Any = None) -> Any:
    """A model's H as a `StateSpace` in which each link has its own states. It needs no slycot.

    Args:
        model, dt: The model, and a sampling time as for `to_control`.

    >>> mx.interop.to_state_space(mx.LDIM(links={"a -> b": "1/z"})).nstates
    1
    """
    import control

    net = exportable(model, "to_state_space", carried=("continuous",))
    matrices = realization(net.links, len(net.nodes))
    return control.ss(*matrices, _dt(dt, net, net.continuous), **_labels(net.nodes, net.nodes))


def _from_system(system: Any, role: Any, nodes: Any, noise: Any, threshold: Any, dt: Any) -> LDIM:
    entries = _read(system, continuous := dt is not None)
    if system.ninputs != system.noutputs:
        raise ModelError(
            f"The system must be square, but it has {system.noutputs} outputs and "
            f"{system.ninputs} inputs. Give it one input and one output for each node."
        )
    inputs, outputs = _signals(system)
    if set(inputs) == set(outputs):
        entries = {(outputs.index(inputs[j]), i): entry for (j, i), entry in entries.items()}
    elif role is None:
        raise InputError(
            "The system's inputs and outputs have different names, so it may mean two networks. "
            'Pass role="links" if it is H in y = H y + e, or role="plant" if it is G in y = G w, '
            "driven by white noise w."
        )
    elif wrong := moved(inputs, outputs):
        raise ModelError(
            f"{wrong[0]} is an input and an output in different places, and other signals have "
            "no match. Give the inputs the names of the outputs."
        )
    known = next((side for side in (outputs, inputs) if _is_named(side)), None)
    names, order = named_nodes(nodes, known, len(outputs))
    entries = {(order.index(j), order.index(i)): entry for (j, i), entry in entries.items()}
    listed, parameters = [names[k] for k in order], _time_base([system], dt)
    return assemble(listed, entries, noise, threshold, parameters, continuous=continuous)


def _from_plant(system: Any, nodes: Any, noise: Any, threshold: Any, dt: float | None) -> LDIM:
    """The states of a `StateSpace` are nodes. A transfer matrix has none, and keeps its zeros."""
    import control

    has_states = isinstance(system, control.StateSpace)
    entries = {} if has_states else _fractions(system)
    inputs, outputs = _signals(system)
    names, order = named_nodes(nodes, outputs if _is_named(outputs) else None, len(outputs))
    powers = np.ones(len(inputs), int) if noise is None else in_order(noise, inputs)
    if powers.shape != (len(inputs),):
        raise InputError(f"For a plant, noise must list the variances of its {len(inputs)} inputs.")
    continuous, listed = dt is not None, [names[k] for k in order]
    _require_time(system, system.nstates > 0 if has_states else _is_dynamic(entries), continuous)
    if has_states:
        A, B, C, D = system.A, system.B, system.C[order], system.D[order]
        spread = [[p if i == j else 0 for j in range(len(powers))] for i, p in enumerate(powers)]
        step = dt if continuous else system.dt
        return from_state_space(A, B, C, D, spread, listed, step, continuous, threshold=threshold)
    if not all(function.is_causal for function in entries.values()):
        raise ModelError("The plant is not causal: an entry has more zeros than poles.")
    names = [*listed, *unused_names([f"w{k + 1}" for k in range(len(inputs))], listed)]
    links = {(len(listed) + j, order.index(i)): entry for (j, i), entry in entries.items()}
    variances, parameters = [*[0] * len(listed), *powers], _time_base([system], dt)
    with naming("The plant"):
        if continuous:
            return _filtered_noises(names, len(listed), links, variances, threshold, parameters)
        return assemble(names, links, variances, threshold, parameters, latent=names[len(listed) :])


def _filtered_noises(
    names: list[str], size: int, links: Links, variances: list[Any], threshold: Any, parameters: Any
) -> LDIM:
    """The first `size` signals, which the links in s drive from the others: white noises.

    Those have no samples, and cannot be nodes. So each entry is the noise filter of a node: of its
    output if it has no other, or else of a latent term of it. Those of one input share their noise.
    """
    keys = {f"{names[j]} -> {names[i]}": (j, i) for j, i in sorted(links) if variances[j] != 0}
    filters = significant({key: links[at] for key, at in keys.items()}, threshold)
    noise: dict[str, dict[str, Any]] = {name: {"variance": 0} for name in names[:size]}
    sums, shared = {}, {}
    for output in range(size):
        terms = {keys[key][0]: entry for key, entry in filters.items() if keys[key][1] == output}
        for source, entry in terms.items():
            node = names[output]
            if len(terms) > 1:
                (node,) = unused_names([f"{node} from {names[source]}"], list(noise))
                sums[f"{node} -> {names[output]}"] = 1
            noise[node] = {"filter": entry.in_s(), "variance": variances[source]}
            shared[node] = source
    covariance = {
        f"{a} <-> {b}": variances[shared[a]]
        for a, b in combinations(shared, 2)
        if shared[a] == shared[b]
    }
    latent = list(noise)[size:]
    return LDIM(
        list(noise), parameters, sums, noise, latent=latent, covariance=covariance, continuous=True
    )


def _is_named(labels: list[str]) -> bool:
    return not all(map(_DEFAULT_LABEL.fullmatch, labels))


def _signals(system: Any) -> tuple[list[str], list[str]]:
    """The names of the inputs, and of the outputs."""
    inputs, outputs = (
        [label.replace(_DOT, ".") for label in side]
        for side in (system.input_labels, system.output_labels)
    )
    if (len(inputs), len(outputs)) != (system.ninputs, system.noutputs):
        raise ModelError("Two inputs, or two outputs, share a name. Give each its own.")
    return inputs, outputs


def _components(w: WienerFilter, taps: int | None) -> list[RationalFunction]:
    if not w.signals:
        raise InputError("This filter is given no signal, so it has no transfer function.")
    if taps is not None:
        return [
            RationalFunction.from_delay_form([number(weight, label) for weight in weights])
            for label, weights in w.impulse_response(taps).items()
        ]
    try:
        components = w.exact().components
    except LimitError as error:
        raise LimitError(f"{error} Pass taps= to export so many of them.") from None
    signals = [read_signal(w.net.observed, label) for label in w.signals]
    return [components[node] * Z**delay for node, delay in signals]


def _read(system: Any, continuous: bool, option: str = _DT) -> Links:
    import control

    if isinstance(system, control.StateSpace):
        _require_time(system, system.nstates > 0, continuous, option)
        return transfer_functions(system.A, system.B, system.C, system.D)
    links = _fractions(system)
    _require_time(system, _is_dynamic(links), continuous, option)
    return links


def _is_dynamic(links: Links) -> bool:
    return any(function.degree for function in links.values())


def _fractions(system: Any) -> Links:
    """The nonzero entries of a `TransferFunction`, in its own variable."""
    import control

    if not isinstance(system, control.TransferFunction):
        raise ModelError(
            "Expected a linear system of python-control, a TransferFunction or a StateSpace, but "
            f"got a {type(system).__name__}."
        )
    pairs = [(j, i) for i, j in np.ndindex(system.noutputs, system.ninputs)]
    top, bottom = system.num, system.den
    return {
        (j, i): RationalFunction.from_coefficients(
            [number(c, f"num[{i}][{j}]") for c in top[i][j][::-1]],
            [number(c, f"den[{i}][{j}]") for c in bottom[i][j][::-1]],
        )
        for j, i in pairs
        if top[i][j].any()
    }


def _single(system: Any, continuous: bool, option: str = _DT) -> RationalFunction:
    links = _read(system, continuous, option)
    if not system.issiso():
        raise ModelError(
            f"A link has one input and one output, but this system has {system.ninputs} and "
            f"{system.noutputs}. Choose an entry, system[output, input]."
        )
    return links.get((0, 0), ZERO)


def _require_time(system: Any, dynamic: bool, continuous: bool, option: str = _DT) -> None:
    """Refuse a system whose variable is not the one that the caller's `option` says."""
    if dynamic and system.dt is None:
        raise ModelError(
            "The system has no time base. Build it with dt=True if its variable is z, or with "
            "dt=0 if it is s."
        )
    if system.dt == 0 and not continuous:
        raise ModelError(f"The system is continuous-time, so it needs {option}.")
    if system.dt and continuous:
        raise ModelError(f"The system is discrete-time. Leave out {option}.")


def _time_base(systems: Iterable[Any], dt: Any) -> dict[str, object]:
    if dt is not None:
        return time_base(dt, continuous=True)
    steps = (getattr(system, "dt", None) for system in systems)
    times = sorted({step for step in steps if step and step is not True})
    if times and not math.isclose(times[0], times[-1], rel_tol=_SAME_TIME):
        raise ModelError(
            f"The links have different sampling times, {times[0]} and {times[-1]}. Give them one."
        )
    return {SAMPLING_TIME: min(times, key=lambda time: len(str(time)))} if times else {}


def _dt(dt: Any, net: LDIM | None, in_s: bool) -> Any:
    if in_s:
        if dt is not None:
            raise InputError("This model's H is in s. Leave out dt, or export net.rounded.")
        return 0
    if isinstance(dt, LDIM):
        dt, net = None, dt
    if dt is None:
        kept = net.parameters.get(SAMPLING_TIME) if net else None
        dt = True if net is None or kept is None else to_float(kept * net.every)
    if dt is not True and not (isinstance(dt, int | float) and 0 < dt < np.inf):
        raise InputError(f"dt must be a positive sampling time, True or a model, not {dt!r}.")
    return dt


def _floats(polynomial: Any) -> list[float]:
    return [to_float(c) for c in reversed(polynomial.coeffs())] or [0.0]


def _labels(inputs: Sequence[str], outputs: Sequence[str]) -> dict[str, list[str]]:
    sides = {"inputs": inputs, "outputs": outputs}
    return {side: [n.replace(".", _DOT) for n in names] for side, names in sides.items() if names}
