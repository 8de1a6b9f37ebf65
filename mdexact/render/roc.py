"""The ROC curves of an experiment, laid out as the paper's Fig. 6."""

from itertools import cycle
from string import ascii_lowercase

from matplotlib.figure import Figure

from mdexact.display import shortened
from mdexact.render import style
from mdexact.studies.roc.experiment import Experiment
from mdexact.studies.roc.runs import PAPER

_COLUMNS = 3


def plot_roc(experiment: Experiment) -> Figure:
    """One panel for each method, and one curve for each sample size.

    The paper's own procedure, which is MD again, has a panel only if "md" has none.
    """
    methods = [m for m in experiment.methods if m != PAPER or "md" not in experiment.methods]
    figure, axes = style.panels(-(-len(methods) // _COLUMNS), min(len(methods), _COLUMNS))
    for panel, method, letter in zip(axes, methods, cycle(ascii_lowercase), strict=False):
        panel.plot([0, 1], [0, 1], color=style.GUIDE, linewidth=0.8)
        for index, samples in enumerate(experiment.samples):
            label = f"{samples:,}: {experiment.auc(method, samples):.4f}"
            panel.plot(*experiment.curve(method, samples), label=label, **style.line(index))
        panel.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), aspect="equal")
        panel.set(xlabel="False positive rate", ylabel="True positive rate")
        panel.set_title(f"({letter}) {shortened(method, 30)}", loc="left", **style.LITERAL)
        panel.legend(
            title="Samples: AUC",
            loc="lower right",
            fontsize="small",
            title_fontsize="small",
            handlelength=3,
            markerfirst=False,
        )
    for panel in axes[len(methods) :]:
        panel.remove()
    return figure
