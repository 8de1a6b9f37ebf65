import pytest
from typer.testing import CliRunner

from mdexact.cli.app import app


@pytest.fixture
def run():
    """Run `mdexact` in this process. An exception that would be a traceback fails the test."""
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def model_file(tmp_path):
    """Write the text of a model, and give its path."""

    def write(text, name="model.toml"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write
