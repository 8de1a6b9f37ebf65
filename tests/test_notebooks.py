"""The notebooks run from top to bottom. Their own cells assert what their stories rest on."""

import re

import nbformat
import pytest

from notebooks.__main__ import NOTEBOOKS, execute

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def kinds_of_output(notebook):
    """For each cell, the streams and formats that it shows."""
    return [
        [output.get("name") or sorted(output.get("data", ())) for output in cell.outputs]
        for cell in code_cells(notebook)
    ]


@each_notebook
def test_a_notebook_runs_and_shows_what_was_saved(path):
    saved = nbformat.read(path, as_version=4)
    assert kinds_of_output(execute(path)) == kinds_of_output(saved), "Run: python -m notebooks"


@each_notebook
def test_a_notebook_is_saved_clean(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    cells = code_cells(notebook)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert not any(cell.metadata for cell in cells)
    assert any("assert " in cell.source for cell in cells)
    for output in (output for cell in cells for output in cell.outputs):
        assert output.output_type != "error" and output.get("name") != "stderr"
        text = output.get("text") or output.data["text/plain"]
        assert not re.search(r"(?<![\w)])/\w+/\w+/| at 0x", text)
    assert path.stat().st_size < 400_000
