"""A reconstruction as text, from its `to_dict()`: the same for a model, data and a certificate."""

from typing import Any

from mdexact.cli.render import answer, link_text, print_table, print_text

ALL_TESTS_UP_TO = 8
"""Above so many nodes, the table leaves out the tests that find no link."""


def print_tests(document: dict[str, Any]) -> None:
    """Print this before the graph, which so stays in view however long the table runs."""
    few = len(document["nodes"]) <= ALL_TESTS_UP_TO
    instant = set(map(frozenset, document["feedthrough"]))
    rows = [_row(test, instant) for test in document["tests"] if few or test["link"] is not False]
    if rows:
        columns = [name for name in rows[0] if any(row[name] != "" for row in rows)]
        print_table(columns, ([row[name] for name in columns] for row in rows))
        if any(row["link"].endswith("*") for row in rows):
            print_text("* The pair has a feedthrough, so it is not listed under Delayed.")
    if not few:
        print_text("Tests that find no link are left out; --json has them.")
    if rows or not few:
        print_text()


def print_graph(document: dict[str, Any]) -> None:
    for kind in "feedthrough", "delayed", "oriented", "hidden":
        if kind in document:
            print_entry(kind, ", ".join(link_text(kind, *pair) for pair in document[kind]))
    for entry in document.get("unoriented", ()):
        print_entry("unoriented", f"{link_text('feedthrough', *entry['pair'])}: {entry['reason']}")
    if undecided := document["undecided"]:
        print_entry("undecided", ", ".join(link_text(*test) for test in undecided))


def print_entry(name: str, text: str) -> None:
    print_text(f"{name.capitalize() + ':':13}{text or 'none'}")


def _row(test: dict[str, Any], instant: set[frozenset[str]]) -> dict[str, Any]:
    """A column that is empty in every row is not shown."""
    ends = test["source"], test["target"]
    covered = test["test"] == "delayed" and test["link"] is True and frozenset(ends) in instant
    signals = [*test["present"], *(f"{node}/z" for node in test["past"])]
    return {
        "test": test["test"],
        "pair": link_text(test["test"], *ends),
        "link": answer(test["link"]) + "*" * covered,
        "p-value": test.get("p_value", ""),
        "margin": test["margin"],
        "evidence": "" if "p_value" in test else test["evidence"],
        "separating set": "{" + ", ".join(signals) + "}" if test["link"] is False else "",
    }
