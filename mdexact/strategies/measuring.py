"""Latent nodes, correlated noise, sensors and subsampling, added to an ordinary network.

The observed spectrum stays positive by construction. Every subnetwork is well posed, so any set of
nodes is of full rank in its own noises, whose covariance is diagonally dominant. An observed node
loses its noise only if a noisy sensor reads it, or a latent node drives it in the noise's place.
A sensor's filter vanishes on the circle only if it is noisy. Subsampling averages positive spectra.
Only the marginal poles of a control loop may make it singular, at their own frequencies.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations

from flint import fmpq

from mdexact.model.document import endpoints
from mdexact.strategies.choices import Choices, Item, Value
from mdexact.strategies.networks import INSIDE, VARIANCES, Document, link, shaping
from mdexact.strategies.options import LEAST_OBSERVED, Options

_STRIDES = (2, 3, 4)


def measured(choose: Choices, document: Document, options: Options) -> Document:
    """`document` with the keys that `options` asks for. Without any, no choice is made."""
    nodes = document["nodes"]
    silent = [node for node, noise in document["noise"].items() if noise.get("variance") == "0"]
    latent = _latent(choose, nodes, silent) if options.latent else []
    observed = [node for node in nodes if node not in latent]
    sensors = {}
    if options.sensors:
        sensors = _one_or_more(choose, observed, 0.4, lambda _: _sensor(choose, options))
    exact = [node for node in observed if "variance" not in sensors.get(node, {})]
    spare = [node for node in nodes if node not in exact + silent]
    links = document["links"]
    may_rewire = not (options.continuous or options.integrators)  # a control loop needs its links
    if latent and exact and may_rewire and choose.chance(0.15):
        driver, driven = choose.pick(latent), choose.pick(exact)
        links = {key: text for key, text in links.items() if driver not in endpoints(key)}
        links[f"{driver} -> {driven}"] = "1/z" if options.max_order else "1"
        spare.remove(driver)
        silent.append(driven)
    for node in spare:
        if len(nodes) - len(silent) > 2 and choose.chance(0.2):  # two noises stay, to correlate
            silent.append(node)
    noise = document["noise"] | {node: {"variance": "0"} for node in silent}
    variances = {node: fmpq(noise.get(node, {}).get("variance", "1")) for node in nodes}
    keys = {
        "latent": latent,
        "covariance": options.covariance and _covariance(choose, variances),
        "sensors": sensors,
        "every": choose.pick(_STRIDES) if options.every is True else options.every,
    }
    return document | {"links": links, "noise": noise} | {k: v for k, v in keys.items() if v}


def _latent(choose: Choices, nodes: Sequence[str], silent: Sequence[str]) -> list[str]:
    """At most half of the nodes, and among them a controller that was drawn without noise."""
    most = min(len(nodes) // 2, len(nodes) - LEAST_OBSERVED)
    if most < 1:
        return []
    order = sorted(choose.shuffled(nodes), key=silent.__contains__)
    chosen = order[-1 - choose.below(most) :]
    return [node for node in nodes if node in chosen]


def _sensor(choose: Choices, options: Options) -> dict[str, str]:
    """Noisy, with any stable filter or none; or else exact, with an invertible spectrum."""
    if options.max_order and choose.chance(0.25):
        return {"filter": str(shaping(choose, options.max_order))}
    noise = {"variance": str(choose.pick(VARIANCES))}
    return {"filter": str(link(choose, options).function)} | noise if choose.chance(0.4) else noise


def _covariance(choose: Choices, variances: dict[str, fmpq]) -> dict[str, str]:
    noisy = [node for node, variance in variances.items() if variance]
    pairs = list(combinations(noisy, 2))
    shares = _one_or_more(choose, pairs, 0.8 / len(noisy), lambda _: choose.pick(INSIDE))
    partners = Counter(node for pair in shares for node in pair)
    return {
        " <-> ".join(pair): str(share * min(variances[node] / partners[node] for node in pair))
        for pair, share in shares.items()
    }


def _one_or_more(
    choose: Choices, items: Sequence[Item], share: float, value: Callable[[Item], Value]
) -> dict[Item, Value]:
    """A value for one item, if there is any, and for each other with probability `share`."""
    if not items:
        return {}
    first = choose.pick(items)
    others = [item for item in items if item != first]
    chosen = {first: value(first)} | choose.some(others, share, value)
    return {item: chosen[item] for item in items if item in chosen}
