"""Run every notebook from top to bottom, and save it with its outputs: `python -m notebooks`."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

from mdexact.output import replacing

FOLDER = Path(__file__).parent
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))


def execute(path: Path) -> nbformat.NotebookNode:
    """The notebook with fresh outputs, and no record of the time or the Python that ran it."""
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(notebook, timeout=300, record_timing=False, coalesce_streams=True)
    client.execute(cwd=FOLDER.parent)  # From there the kernel imports this checkout.
    notebook.metadata.language_info = {"name": "python"}
    return notebook


if __name__ == "__main__":
    for path in NOTEBOOKS:
        notebook = execute(path)
        with replacing(path) as scratch:
            nbformat.write(notebook, scratch)
        print(path.name)
