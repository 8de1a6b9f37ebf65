import io
import sys

from mdexact.cli.render import print_table


def test_cells_stay_text_and_stay_whole(capsys):
    print_table(["[b]name", "value"], [["[/x] :smile:" + "y" * 200, -0.0], ["z", None]])
    header, _, first, second = capsys.readouterr().out.splitlines()
    assert header.split() == ["[b]name", "value"]
    assert first.split() == ["[/x]", ":smile:" + "y" * 200, "0"]
    assert second.split() == ["z", "-"]


def test_an_output_that_is_not_unicode_gets_escapes(monkeypatch):
    written = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written, encoding="cp1252"))
    print_table(["node"], [["θ1"]])
    assert written.getvalue().splitlines()[-1] == rb"\u03b81"
