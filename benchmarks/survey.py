"""Every public function and command, on a small and a large input, then awkward shapes.

Give words on the command line to run only the rows whose names hold one of them.
"""

import json
import resource
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import mdexact as mx
from benchmarks.harness import print_machine, print_table, timed
from tests import shapes


def local(net, **options):
    return mx.reconstruct(net, search="local", **options)


def pasts(net):
    return [f"{node}/z" for node in net.nodes]


def on_model(work):
    """A row's preparation takes a new model, and returns the work to time."""
    return lambda net: partial(work, net)


def on_data(work):
    return lambda net: partial(work, mx.simulate(net, 2000, seed=0))


def method(name):
    return on_model(lambda net: mx.reconstruct(net, name))


def search(name):
    return on_model(lambda net: mx.reconstruct(net, search=name))


def swept(net):
    document = net.to_dict()
    key = next(iter(document["links"]))
    document["links"][key] = f"a*({document['links'][key]})"
    return partial(mx.sweep, mx.LDIM(**document, parameters={"a": 1}), "a", -1, 1)


SMALL = 4
FUNCTIONS = {
    "LDIM": (3000, lambda net: partial(mx.LDIM, **net.to_dict())),
    "hypotheses": (3000, on_model(lambda net: net.hypotheses)),
    "wiener, floats": (
        3000,
        on_model(lambda net: mx.wiener(net, "y2", pasts(net)).impulse_response(20)),
    ),
    "wiener, exact": (1000, on_model(lambda net: mx.wiener(net, "y2", pasts(net))["y2/z"])),
    "separated": (1000, on_model(lambda net: mx.separated(net, "y2", "y2/z", pasts(net)[2:]))),
    "strictly_causal": (
        1000,
        on_model(lambda net: mx.strictly_causal(net, "y2", "y1", pasts(net)[1:])),
    ),
    "factor": (8, on_model(lambda net: mx.factor(net, net.nodes).factor)),
    "reconstruct, exhaustive": (12, search("exhaustive")),
    "reconstruct, blanket": (12, search("blanket")),
    "reconstruct, full-past": (16, search("full-past")),
    "reconstruct, local": (3000, search("local")),
    "reconstruct, orient": (1000, on_model(partial(local, orient=True))),
    "reconstruct, grid": (30, on_model(partial(local, engine="grid"))),
    "reconstruct, granger": (1000, method("granger")),
    "reconstruct, extended-granger": (50, method("extended-granger")),
    "reconstruct, directed-information": (50, method("directed-information")),
    "reconstruct, two-step": (20, method("two-step")),
    "reconstruct, wiener": (1000, method("wiener")),
    "to_dict": (1000, lambda net: local(net).to_dict),
    "compare": (1000, lambda net: partial(mx.compare, net, local(net))),
    "verify": (6, on_model(mx.verify)),
    "certify": (6, on_model(mx.certify)),
    "recheck": (6, lambda net: partial(mx.recheck, mx.certify(net))),
    "sweep": (5, swept),
    "simulate": (1000, on_model(lambda net: mx.simulate(net, 2000, seed=0))),
    "f_test": (50, on_data(lambda data: mx.f_test(data, "y2", "y1/z", ["y2/z"], lags=3))),
    "infer": (50, on_data(mx.infer)),
    "calibrate": (8, on_model(lambda net: mx.calibrate(net, runs=100))),
    "roc": (8, on_model(lambda net: mx.roc(net, 20, 500, "md", jobs=1))),
}
COMMANDS = {
    "--help": SMALL,
    "reconstruct model.json --search local --json": 1000,
    "wiener model.json y2 --given y2/z,y1": 1000,
    "factor model.json": 8,
    "verify model.json": 6,
    "sweep benchmark --parameter a41 --from -2 --to 2": SMALL,
    "reconstruct model.json --certificate proof.json": 6,
    "recheck proof.json": 6,
    "simulate model.json --samples 2000 --seed 0 --out data.csv": 50,
    "infer data.csv --json": 50,
    "calibrate model.json --runs 100": 8,
    "roc model.json --runs 20 --samples 500 --methods md --out results": 8,
    "cases suite": SMALL,
}
SHAPES = {
    "complete DAG, 16 nodes": (partial(shapes.complete_dag, 16), "local"),
    "dense VAR(1), 12 nodes": (partial(shapes.dense_var, 12), "local"),
    "dense VAR(3), 20 nodes": (partial(shapes.dense_var, 20, order=3), "local"),
    "dense VAR(1), 70 nodes": (partial(shapes.dense_var, 70), "local"),
    "hub, 500 nodes": (partial(shapes.hub, 500), "local"),
    "feedthrough chain, 500 nodes": (partial(shapes.chain, 500), "local"),
    "delays to 50, 6 nodes": (partial(shapes.long_delays, 6, 50), "exhaustive"),
    "delays to 200, 5 nodes": (partial(shapes.long_delays, 5, 200), "exhaustive"),
    "order 30, 4 nodes": (partial(shapes.high_order, 4, 30), "exhaustive"),
    "a gain of 1e-8, 10 nodes": (partial(shapes.weak_links, 10, 1), "exhaustive"),
    "variances 1e±12, 6 nodes": (partial(shapes.mixed_variances, 6), "exhaustive"),
    "variances 1e±12, 50 nodes": (partial(shapes.mixed_variances, 50), "local"),
}


def function_seconds(prepare, nodes: int, seed: int = 7) -> float | str:
    try:
        return timed(prepare(mx.LDIM(**shapes.sparse(nodes, seed)))).seconds
    except mx.LimitError:
        return "refused"


def command_seconds(command: str, nodes: int, folder: Path) -> float | str:
    """Processor time, with start-up. Each size has its folder, for commands that read another's."""
    (folder := folder / str(nodes)).mkdir(exist_ok=True)
    (folder / "model.json").write_text(json.dumps(shapes.sparse(nodes)))
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    arguments = [sys.executable, "-m", "mdexact", *command.split()]
    status = subprocess.run(arguments, cwd=folder, capture_output=True, check=False).returncode
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return f"exit {status}" if status else seconds


def small_and_large(name: str, seconds, large: int) -> list:
    return [name, seconds(SMALL), *([large, seconds(large)] if large > SMALL else ["", ""])]


def function_row(name: str, large: int, prepare) -> list:
    function_seconds(prepare, SMALL, seed=8)  # Imports what it needs.
    return small_and_large(name, partial(function_seconds, prepare), large)


def shape_row(name: str, build, search: str) -> list:
    loading, net = timed(partial(mx.LDIM, **build()))
    checking, hypotheses = timed(lambda: net.hypotheses)
    seconds, result = timed(partial(mx.reconstruct, net, search=search))
    posed = hypotheses.well_posed.holds
    return [name, loading, checking, posed, search, seconds, len(result.undecided)]


def main(words: list[str]) -> None:
    def chosen(rows: dict) -> list:
        return [row for row in rows.items() if not words or any(w in row[0] for w in words)]

    print_machine()
    sizes = [f"{SMALL} nodes", "large: nodes", "large"]
    rows = [function_row(name, *row) for name, row in chosen(FUNCTIONS)]
    print_table("Seconds on sparse IIR networks", ["function", *sizes], rows)
    with TemporaryDirectory() as folder:
        rows = [
            small_and_large(line, partial(command_seconds, line, folder=Path(folder)), large)
            for line, large in chosen(COMMANDS)
        ]
    print_table("Seconds from the command line", ["command", *sizes], rows)
    columns = ["shape", "LDIM", "hypotheses", "well posed", "search", "reconstruct", "undecided"]
    print_table("Seconds on awkward shapes", columns, [shape_row(n, *r) for n, r in chosen(SHAPES)])


if __name__ == "__main__":
    main(sys.argv[1:])
