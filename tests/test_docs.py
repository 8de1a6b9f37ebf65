"""The manual's examples run, its links lead somewhere, and it leaves nothing out.

On each page, the Python blocks and the `mdexact` commands in shell blocks and tables run in order,
in an empty folder. A command must exit with 0, or with N if it ends in `# exit status N`. It is
only parsed if it ends in `# slow`, or if its block has run another program before it.
"""

import re
import shlex
import tomllib
from pathlib import Path

import nbformat
import pytest
import typer
from markdown_it import MarkdownIt
from PIL import Image
from typer.testing import CliRunner

import mdexact as mx
from docs.figures.__main__ import main as draw_figures
from mdexact.cli.app import app
from notebooks.__main__ import NOTEBOOKS

ROOT = Path(__file__).parent.parent
README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = sorted(DOCS.glob("*.md"))
PROGRAM = typer.main.get_command(app)


def name(path):
    return path.relative_to(ROOT).as_posix()


def text(path):
    if path.suffix == ".ipynb":
        cells = nbformat.read(path, as_version=4).cells
        return "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    return path.read_text(encoding="utf-8")


def tokens(path):
    """Each token of a page, those within lines too, with the block that opens just before it."""
    blocks = MarkdownIt().enable("table").parse(text(path))
    for before, block in zip([None, *blocks], blocks, strict=False):
        for token in [block, *(block.children or ())]:
            yield token, before and before.type


def links(path):
    targets = (token.attrGet("href") or token.attrGet("src") for token, _ in tokens(path))
    return [target for target in targets if target and "://" not in target]


def anchors(path):
    titles = (t.content for t, at in tokens(path) if (t.type, at) == ("inline", "heading_open"))
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def run_commands(block):
    lines = block.splitlines()
    prompted = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
    runnable = True
    for line in filter(None, prompted or lines):
        program, *words = shlex.split(line, comments=True) or ["#"]
        if program != "mdexact":
            runnable &= program == "#"
            continue
        words, output = (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)
        if line.endswith("# slow") or not runnable:
            PROGRAM.commands[words[0]].make_context(words[0], words[1:])
            continue
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        status = re.search(r"# exit status (\d)$", line)
        assert result.exit_code == (int(status[1]) if status else 0), f"{line}\n{result.output}"
        if output:
            Path(output).write_text(result.stdout, encoding="utf-8")


@pytest.mark.parametrize("page", [README, *PAGES], ids=name)
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for token, within in tokens(page):
        if token.type == "fence" and token.info == "python":
            lines_above = "\n" * (token.map[0] + 1)
            exec(compile(lines_above + token.content, page, "exec"), namespace)
        elif token.type == "fence" and token.info == "toml":
            mx.LDIM(**tomllib.loads(token.content))
        elif token.type == "fence":
            assert token.info, f"The block at line {token.map[0] + 1} names no language."
            if token.info in ("sh", "console"):
                run_commands(token.content)
        elif token.markup == "`" and within == "td_open" and token.content.startswith("mdexact "):
            run_commands(token.content)


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *PAGES, *NOTEBOOKS], ids=name)
def test_links_and_images_resolve(page):
    for link in links(page):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page_and_notebook():
    listed = {token.attrGet("href") for token, within in tokens(README) if within == "td_open"}
    assert not {name(path) for path in [*PAGES, *NOTEBOOKS]} - listed


@pytest.mark.parametrize("command", PROGRAM.commands)
def test_every_command_is_listed_with_exactly_its_options(command):
    page = text(DOCS / "commands.md")
    (row,) = re.findall(rf"^\| `{command}[ `].*", page, re.MULTILINE)
    options = [p.opts + p.secondary_opts for p in PROGRAM.commands[command].params]
    flags = {flag for spellings in options for flag in spellings if flag.startswith("--")}
    assert set(re.findall(r"--[a-z][a-z-]*", row)) == flags


def test_every_public_name_is_in_the_api_page():
    public = {*mx.__all__, *mx.interop.__all__, *mx.strategies.__all__, *mx.testing.__all__}
    assert not public - set(re.findall(r"`(?:mx\.)?(\w+)", text(DOCS / "api.md")))


def test_every_name_and_module_that_the_manual_mentions_exists():
    manual = "\n".join(map(text, [README, *PAGES]))
    for public in {*mx.__all__, *re.findall(r"\bmx\.(\w+)", manual)}:
        assert hasattr(mx, public), public
    for module in re.findall(r"`([\w/]+\.pyi?)`", manual):
        assert (ROOT / "mdexact" / module).exists() or (ROOT / module).exists(), module


def test_every_page_that_the_code_mentions_exists():
    code = [
        file for top in ("mdexact", "benchmarks", "tests") for file in (ROOT / top).rglob("*.py")
    ]
    for file in [ROOT / "pyproject.toml", *code]:
        for page in re.findall(r"\bdocs/[\w-]+\.md", text(file)):
            assert (ROOT / page).exists(), name(file)


def test_the_changelog_and_the_citation_have_this_version():
    assert f"\n## {mx.__version__}\n" in text(ROOT / "CHANGELOG.md")
    assert f"\nversion: {mx.__version__}\n" in text(ROOT / "CITATION.cff")


def test_every_committed_figure_is_still_drawn(tmp_path):
    draw_figures(tmp_path)
    drawn = {path.name for path in tmp_path.iterdir()}
    assert drawn == {path.name for path in (DOCS / "figures").glob("*.png")}
    for file in drawn:
        with Image.open(tmp_path / file) as new, Image.open(DOCS / "figures" / file) as old:
            assert new.size == pytest.approx(old.size, rel=0.05), "Run: python -m docs.figures"
