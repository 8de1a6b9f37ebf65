"""Named networks with known answers: counterexamples, hard numerics and published models."""

import json
from functools import cache
from pathlib import Path

from mdexact.model.ldim import LDIM

CASES = {
    entry["name"]: entry
    for entry in json.loads(
        Path(__file__).with_name("named_networks.json").read_text(encoding="utf-8")
    )
}


@cache
def network(name):
    return LDIM(**CASES[name]["model"])
