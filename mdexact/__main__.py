"""`python -m mdexact` is the `mdexact` command."""

from mdexact.cli.app import app

if __name__ == "__main__":
    app(prog_name="mdexact")
