"""The families of networks: ordinary ones, and motifs set inside ordinary ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from mdexact.errors import InputError, unknown
from mdexact.strategies import motifs
from mdexact.strategies.choices import Choices
from mdexact.strategies.control import control_loop
from mdexact.strategies.measuring import measured
from mdexact.strategies.motifs import Motif
from mdexact.strategies.networks import Document, Parts, Sketch, among, density
from mdexact.strategies.options import Options
from mdexact.strategies.plants import ContinuousParts

_Group = Mapping[str, Motif]

_GROUPS: dict[str, tuple[_Group, ...]] = {
    "ldims": (),
    "cancellations": (motifs.CANCELLATIONS,),
    "near_cancellations": (motifs.NEAR_CANCELLATIONS,),
    "near_circle": (motifs.NEAR_CIRCLE,),
    "troublesome": (motifs.CANCELLATIONS, motifs.NEAR_CANCELLATIONS, motifs.NEAR_CIRCLE),
    "broken": (motifs.BROKEN,),
    "refused": (motifs.REFUSED,),
}
NAMES = tuple(_GROUPS)
MOTIF_OPTIONS = ("min_nodes", "max_nodes", "density")


@dataclass(frozen=True)
class Family:
    options: Options
    groups: tuple[_Group, ...]
    """A draw takes one group, and one motif of it. With no group, it is an ordinary network."""

    @classmethod
    def of(cls, name: str, /, kind: str | None = None, **given: Any) -> "Family":
        """The family of that name, cut down to one `kind` of motif if one is named."""
        options, groups = Options.of(**given), _GROUPS[name]
        if kind is not None:
            known = list(dict.fromkeys(each for group in groups for each in group))
            if kind not in known:
                raise InputError(unknown(f"kind of {name}", kind, known))
            groups = tuple({kind: group[kind]} for group in groups if kind in group)
        if not groups:
            return cls(options, ())
        for option, value in given.items():
            if value is not None and option not in MOTIF_OPTIONS:
                raise InputError(
                    f"{name} chooses its own links and noises, so it cannot take {option}. "
                    f"Its options are kind, {', '.join(MOTIF_OPTIONS)}."
                )
        least = min(motif.size for group in groups for motif in group.values())
        if least > options.max_nodes:
            raise InputError(
                f"{kind or name} needs at least {least} nodes, but max_nodes is "
                f"{options.max_nodes}. Raise max_nodes."
            )
        return cls(replace(options, min_nodes=max(least, options.min_nodes)), groups)

    def document(self, choose: Choices, size: int | None = None) -> Document:
        options = self.options
        size = size or choose.pick(options.sizes)
        parts = (ContinuousParts if options.continuous else Parts)(choose, options)
        if self.groups:
            fitting = [[it for it in group.values() if it.size <= size] for group in self.groups]
            motif = choose.pick(choose.pick([group for group in fitting if group]))
            inputs = [0] if motif.takes_input else []
            return _embedded(parts, motif.build(choose), inputs, size).document(choose)
        may_loop = options.continuous and options.feedback and options.density is None and size > 1
        if options.integrators or (may_loop and choose.chance(0.25)):
            loop = control_loop(parts, size)
            sketch = _embedded(parts, loop, range(loop.size), size)
        else:
            sketch = among(parts, Sketch(size), range(size))
        return measured(choose, sketch.document(choose, options.continuous), options)


def _embedded(parts: Parts, motif: Sketch, inputs: Sequence[int], size: int) -> Sketch:
    """The motif, with an ordinary network downstream of it and another feeding its `inputs`.

    No new loop passes through the motif, so what it cancels, breaks or stabilises stays as it is.
    """
    choose, sketch = parts.choose, replace(motif, size=size)
    core, others = range(motif.size), range(motif.size, size)
    cut = choose.below(len(others) + 1) if inputs else 0
    before, after = others[:cut], others[cut:]
    for nodes in before, after:
        among(parts, sketch, nodes)
    joins = [*product(core, after), *product(before, [*inputs, *after])]
    share = min(1.0, 1.5 * density(choose, size, parts.options))
    sketch.links |= choose.some(joins, share, lambda pair: parts.link(pair[1]).function)
    return sketch
