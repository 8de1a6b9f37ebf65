"""HTML for notebooks. All text is escaped here, and all of it is kept short."""

from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any

ROWS, COLUMNS, CHARACTERS = 40, 12, 400
"""The most that one table, or one cell or paragraph, shows."""
_LEFT = ' style="text-align: left"'


def document(title: str, *parts: str) -> str:
    """The classes keep MathJax from reading `$` and backslashes in names."""
    heading = f"<p><strong>{_text(title)}</strong></p>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{"".join(parts)}</div>'


def paragraphs(texts: Iterable[str]) -> str:
    listed = list(texts)
    return "".join(f"<p>{_text(text)}</p>" for text in listed[:ROWS]) + _more(len(listed) - ROWS)


def code(text: str) -> str:
    return f"<pre>{_text(text, 10 * CHARACTERS)}</pre>"


def table(
    columns: Sequence[str],
    items: Sequence[Any],
    row: Callable[[Any], Sequence[object]] = tuple,
) -> str:
    """The rows of the first `items`, or nothing if there are none."""
    if not items:
        return ""
    body = "".join(_row("td", row(item)) for item in items[:ROWS])
    whole = f"<table><thead>{_row('th', columns)}</thead><tbody>{body}</tbody></table>"
    return whole + _more(len(items) - ROWS)


def _row(tag: str, cells: Sequence[object]) -> str:
    shown = [*cells[:COLUMNS], *["…"] * (len(cells) > COLUMNS)]
    return f"<tr>{''.join(f'<{tag}{_LEFT}>{_text(cell)}</{tag}>' for cell in shown)}</tr>"


def _more(count: int) -> str:
    return f"<p>… and {count:,} more.</p>" if count > 0 else ""


def _text(value: object, most: int = CHARACTERS) -> str:
    text = (
        f"{value or 0.0:.6g}" if isinstance(value, float) else "" if value is None else str(value)
    )
    return escape(text if len(text) <= most else f"{text[:most]}…")
