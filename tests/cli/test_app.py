import json
import subprocess
import sys

import pytest

import mdexact as mx

EVERY_HELP = """
import json, sys
import typer.main
from mdexact.cli.app import app
for words in [[], *([name] for name in typer.main.get_command(app).commands)]:
    assert app([*words, "--help"], standalone_mode=False) == 0
print(json.dumps(list(sys.modules)))
"""


@pytest.fixture
def python(pytestconfig):
    return lambda *words: subprocess.check_output(
        [sys.executable, *words], text=True, cwd=pytestconfig.rootpath
    )


def test_help_imports_nothing_heavy(python):
    output = python("-c", EVERY_HELP)
    assert "--given" in output
    imported = set(json.loads(output.splitlines()[-1]))
    assert not imported & {"numpy", "scipy", "sympy", "flint", "networkx", "pandas", "rich"}


def test_the_package_runs_as_a_module(python):
    assert python("-m", "mdexact", "--version") == f"mdexact {mx.__version__}\n"


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["reconstrct"], "reconstruct"), (["reconstruct"], "MODEL"), (["wiener", "--tap"], "--taps")],
)
def test_a_mistyped_command_line_is_refused(run, words, cause):
    result = run(*words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
