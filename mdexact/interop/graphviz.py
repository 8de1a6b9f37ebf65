"""Models and reconstructions as Graphviz DOT."""

from typing import Any

from mdexact.algebra.exact.scalars import to_text
from mdexact.display import shortened
from mdexact.interop.networkx import to_networkx
from mdexact.interop.shared.reconstructions import is_reconstruction
from mdexact.model.document import SAMPLING_TIME
from mdexact.model.files import load
from mdexact.model.ldim import LDIM

LABEL_LENGTH = 80
"""Characters of a transfer function that a drawing shows."""
_STYLES = {
    "feedthrough": "arrowhead=normal",
    "delayed": "arrowhead=normalnormal",
    "hidden": "arrowhead=normalnormal, style=dashed",
    "undecided": 'arrowhead=normalnormal, style=dotted, color=gray40, label="?"',
}
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def to_dot(subject: Any, *, labels: bool = False) -> str:
    """DOT text, with one arrowhead for a feedthrough and two for a delayed link.

    Args:
        subject: A model, a reconstruction or its dict.
        labels: Whether a model's edges show their transfer functions.

    >>> mx.interop.to_dot(mx.LDIM(links={"a -> b": "1/z"})).startswith("digraph")
    True
    """
    subject = subject if is_reconstruction(subject) else load(subject)
    graph = to_networkx(subject)
    lines = [f"{_quoted(node)} [label={_quoted(node)}]" for node in graph]
    drawn = set()
    for source, target, edge in graph.edges(data=True):
        style = f"class={edge['kind']}, {_STYLES[edge['kind']]}"
        if not edge["oriented"]:
            if (target, source) in drawn:
                continue
            drawn.add((source, target))
            style += ", dir=none"
        if labels and "transfer" in edge:
            style += f", label={_quoted(shortened(edge['transfer'], LABEL_LENGTH))}"
        lines.append(f"{_quoted(source)} -> {_quoted(target)} [{style}]")
    if isinstance(subject, LDIM):
        lines += _measurement(subject, labels)
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _measurement(net: LDIM, labels: bool) -> list[str]:
    """Statements for latent nodes, sensors, correlated noises and sampling."""
    names = list(map(_quoted, net.nodes))
    lines = [f"{_quoted(name)} [class=latent, style=dashed]" for name in net.latent]
    for node, sensor in net.sensors.items():
        text = f"sensor {sensor.filter}, variance {to_text(sensor.variance)}"
        label = _quoted(shortened(text, LABEL_LENGTH) if labels else "sensor")
        lines.append(f"{names[node]} [class=sensor, peripheries=2, xlabel={label}]")
    for (i, j), value in net.covariance.items():
        label = f", label={_quoted(shortened(to_text(value), LABEL_LENGTH))}" * labels
        style = "class=covariance, dir=both, style=dashed, constraint=false"
        lines.append(f"{names[i]} -> {names[j]} [{style}{label}]")
    timing = [f"every = {net.every}"] * (net.every != 1)
    if net.continuous:
        timing.insert(0, f"continuous, {SAMPLING_TIME} = {to_text(net.parameters[SAMPLING_TIME])}")
    return lines + [f"graph [label={_quoted(', '.join(timing))}]"] * bool(timing)


def _quoted(text: object) -> str:
    """In a label, Graphviz expands backslash escapes and HTML entities."""
    return f'"{str(text).translate(_ESCAPES)}"'
