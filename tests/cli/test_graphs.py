import mdexact as mx
from mdexact.cli.graphs import print_tests


def rows(capsys, document):
    print_tests(document)
    return [line.split() for line in capsys.readouterr().out.splitlines()]


def test_a_delayed_test_beside_a_feedthrough_is_marked(capsys):
    net = mx.LDIM(links={"a -> b": "1 + 1/z", "b -> c": "1/z"})
    table = rows(capsys, mx.reconstruct(net).to_dict())
    starts = [row[:5] for row in table]
    assert ["delayed", "a", "->", "b", "yes*"] in starts
    assert ["delayed", "b", "->", "c", "yes"] in starts
    assert table[-2][0] == "*"


def test_a_large_table_keeps_links_and_doubts_alone(capsys):
    net = mx.LDIM(nodes=list("abcdefghi"), links={"a -> b": "1/z"})
    document = mx.reconstruct(net, search="local").to_dict()
    document["tests"][0]["link"] = None
    header, _, doubt, link, note, _ = rows(capsys, document)
    assert header == ["test", "pair", "link", "margin", "evidence"]
    assert (doubt[4], link[:5]) == ("undecided", ["delayed", "a", "->", "b", "yes"])
    assert "--json" in note
