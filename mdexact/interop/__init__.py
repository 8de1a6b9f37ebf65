"""Adapters between mdexact and other libraries, in both directions.

tigramite, lingam and statsmodels are never imported: their objects are read as plain data.
"""

from mdexact.interop.control.systems import from_control, link, to_control, to_state_space
from mdexact.interop.graphviz import to_dot
from mdexact.interop.lingam import from_lags, from_lingam, to_lags
from mdexact.interop.networkx import from_networkx, to_networkx
from mdexact.interop.plants import from_state_space
from mdexact.interop.shared.assembly import variances
from mdexact.interop.statsmodels import from_statsmodels, from_var, to_var
from mdexact.interop.tigramite.graphs import from_tigramite_graph, to_tigramite_graph
from mdexact.interop.tigramite.links import from_tigramite, to_tigramite

__all__ = [
    "from_control",
    "from_lags",
    "from_lingam",
    "from_networkx",
    "from_state_space",
    "from_statsmodels",
    "from_tigramite",
    "from_tigramite_graph",
    "from_var",
    "link",
    "to_control",
    "to_dot",
    "to_lags",
    "to_networkx",
    "to_state_space",
    "to_tigramite",
    "to_tigramite_graph",
    "to_var",
    "variances",
]
