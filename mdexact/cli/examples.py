"""`mdexact examples`: the built-in models."""

from typing import Annotated

import typer

from mdexact.cli.render import print_text
from mdexact.display import Table
from mdexact.errors import InputError, unknown

Name = Annotated[str | None, typer.Argument(metavar="[NAME]", help="The example to print.")]


def examples(name: Name = None) -> None:
    """List the built-in models, or print one as TOML.

    To start a model of your own: mdexact examples benchmark > mine.toml
    """
    import tomli_w

    from mdexact.model import files
    from mdexact.model.document import versioned

    names = files.examples()
    if name is None:
        nets = {name: files.load(name) for name in names}.items()
        rows = [[n, len(net.nodes), len(net.links), ", ".join(net.parameters)] for n, net in nets]
        print_text(Table(["name", "nodes", "links", "parameters"], rows).text())
    elif name in names:
        print_text(tomli_w.dumps(versioned(files.load(name).to_dict())).rstrip())
    else:
        raise InputError(unknown("example", name, names))
