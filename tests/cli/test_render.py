import io
import sys

from mdexact.cli.render import print_text


def test_an_output_that_is_not_unicode_gets_escapes(monkeypatch):
    written = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written, encoding="cp1252"))
    print_text("θ1")
    assert written.getvalue().splitlines()[-1] == rb"\u03b81"
