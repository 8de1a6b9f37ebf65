import io
import sys
import threading

import pytest

from mdexact import progress
from mdexact.cli import bar


class Screen(io.StringIO):
    def __init__(self, terminal):
        super().__init__()
        self.isatty = lambda: terminal
        self.drawn = threading.Event()

    def write(self, text):
        if "[red]Solving" in text:
            self.drawn.set()
        return super().write(text)


@pytest.fixture
def screen(monkeypatch):
    def attach(terminal, patience):
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(bar, "PATIENCE", patience)
        monkeypatch.setattr(sys, "stderr", Screen(terminal))
        return sys.stderr

    return attach


def test_long_work_shows_a_bar_and_gives_the_cursor_back_when_interrupted(screen):
    terminal = screen(terminal=True, patience=0)
    with pytest.raises(KeyboardInterrupt), bar.progress_bar():
        progress.report("[red]Solving", 1, 4)
        assert terminal.drawn.wait(30)
        raise KeyboardInterrupt
    assert "25%" in terminal.getvalue()
    assert "\x1b[?25h" in terminal.getvalue()


@pytest.mark.parametrize(("terminal", "patience"), [(True, 3600), (False, 0)])
def test_short_work_and_redirected_work_show_nothing(screen, terminal, patience):
    output = screen(terminal, patience)
    with bar.progress_bar():
        progress.report("Solving", 1, 4)
    assert output.getvalue() == ""
