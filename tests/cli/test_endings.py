import errno
import os
import signal
import subprocess
import sys
import time
import warnings

import pytest
import typer
from typer.testing import CliRunner

import mdexact as mx
from mdexact.cli.endings import CleanEndings


def run_as_command(work):
    app = typer.Typer(cls=CleanEndings)
    app.callback()(lambda: None)
    app.command("work")(work)
    return CliRunner().invoke(app, ["work"], catch_exceptions=False)


@pytest.mark.parametrize(
    ("accident", "status", "message"),
    [
        (mx.ModelError("No [/bold] :smile: link."), 2, "Error: No [/bold] :smile: link.\n"),
        (
            PermissionError(errno.EACCES, "Permission denied", "out/a.csv"),
            2,
            "Error: Cannot use out/a.csv: Permission denied.\n",
        ),
        (MemoryError(), 2, "Error: Out of memory. Try a smaller model or a smaller search.\n"),
        (KeyboardInterrupt(), 130, "Interrupted.\n"),
    ],
)
def test_an_accident_ends_in_one_message(accident, status, message):
    def work():
        raise accident

    result = run_as_command(work)
    assert (result.exit_code, result.stdout, result.stderr) == (status, "", message)


def test_a_bug_is_not_passed_off_as_refused_input():
    with pytest.raises(ZeroDivisionError):
        run_as_command(lambda: 1 / 0)


@pytest.mark.filterwarnings("default")
def test_a_warning_is_one_line():
    result = run_as_command(lambda: warnings.warn("Few\n  samples.", stacklevel=1))
    assert (result.exit_code, result.stdout, result.stderr) == (0, "", "Warning: Few samples.\n")


def test_a_closed_pipe_ends_in_silence(pytestconfig):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        result = subprocess.run(
            [sys.executable, "-m", "mdexact", "examples"],
            stdout=pipe,
            stderr=subprocess.PIPE,
            cwd=pytestconfig.rootpath,
        )
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
@pytest.mark.parametrize("words", ["--help", "--version", "infer --help"])
def test_a_full_device_ends_in_one_message(pytestconfig, words):
    with open("/dev/full", "wb") as full:
        result = subprocess.run(
            [sys.executable, "-m", "mdexact", *words.split()],
            stdout=full,
            stderr=subprocess.PIPE,
            cwd=pytestconfig.rootpath,
        )
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize(("words", "status"), [("--version >&-", 0), ("reconstruct no 2>&-", 2)])
def test_a_closed_stream_is_no_failure(pytestconfig, words, status):
    command = ["sh", "-c", f'"$0" -m mdexact {words}', sys.executable]
    result = subprocess.run(command, capture_output=True, cwd=pytestconfig.rootpath)
    assert (result.returncode, result.stdout, result.stderr) == (status, b"", b"")


LONG_OUTPUT = [sys.executable, "-m", "mdexact", "simulate", "fig4", "--samples", "5000"]
UNBUFFERED = os.environ | {"PYTHONUNBUFFERED": "1"}
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and signals")


@posix
def test_unbuffered_output_that_outgrows_the_disk_is_an_error(pytestconfig, tmp_path):
    with open(tmp_path / "out.csv", "wb") as file:
        result = subprocess.run(
            ["sh", "-c", 'ulimit -f 16; exec "$@"', "sh", *LONG_OUTPUT],
            stdout=file,
            stderr=subprocess.PIPE,
            env=UNBUFFERED | {"PYTHONDONTWRITEBYTECODE": "1"},
            cwd=pytestconfig.rootpath,
        )
    assert result.returncode == 2
    assert result.stderr.startswith(b"Error: Cannot write the output")


@posix
def test_unbuffered_output_that_its_reader_leaves_is_no_success(pytestconfig):
    with subprocess.Popen(
        LONG_OUTPUT, stdout=subprocess.PIPE, env=UNBUFFERED, cwd=pytestconfig.rootpath
    ) as process:
        process.stdout.read(1000)
        process.stdout.close()
    assert process.returncode == 141


@posix
@pytest.mark.parametrize(("name", "status"), [("SIGTERM", 143), ("SIGHUP", 129)])
def test_a_signal_to_end_leaves_only_the_old_file(pytestconfig, tmp_path, name, status):
    if signal.getsignal(getattr(signal, name)) == signal.SIG_IGN:
        pytest.skip("the signal is ignored, as under nohup")
    (out := tmp_path / "out.csv").write_text("old")
    command = [*LONG_OUTPUT[:-1], "10000000", "--out", out]
    with subprocess.Popen(command, cwd=pytestconfig.rootpath) as process:
        while process.poll() is None and not list(tmp_path.glob(".*/out.csv")):
            time.sleep(0.01)
        process.send_signal(getattr(signal, name))
    assert (process.returncode, list(tmp_path.iterdir()), out.read_text()) == (status, [out], "old")
