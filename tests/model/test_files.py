import random

import pytest
from flint import fmpq

import mdexact as mx
from mdexact.errors import Error, InputError
from mdexact.model.files import examples, load, save
from mdexact.model.ldim import LDIM
from mdexact.output import replacing
from tests.cases import network


@pytest.mark.parametrize(
    ("name", "case"), [("benchmark", "benchmark"), ("fig3", "Fig3_as_claimed"), ("fig4", "Fig4")]
)
def test_examples(name, case):
    assert load(name) == network(case)


def test_each_variant_lacks_its_one_link():
    variants = [name for name in examples() if name.startswith("benchmark-")]
    assert len(variants) == 6
    for name in variants:
        missing = load("benchmark").links.keys() - load(name).links.keys()
        assert missing == {(int(name[-1]) - 1, int(name[-2]) - 1)}


@pytest.mark.parametrize("name", ["model.toml", "model.JSON"])
def test_round_trip(tmp_path, name):
    net = LDIM(
        parameters={"β": 0.1},
        links={'GDP (€) -> a."b"': "β/z"},
        noise={"km/h": {"filter": "1 + 2/z"}},
    )
    save(net, tmp_path / name)
    assert load(tmp_path / name).to_dict() == net.to_dict()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.toml", '\ufeff[links]\r\n"a->b" = 0.100_000_000_000_000_000_001\r\n'),
        ("m.json", '\ufeff{"version": 1.0, "links":\r\n{"a->b": 0.100000000000000000001}}'),
    ],
)
def test_windows_files_keep_every_digit(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert load(tmp_path / name).links[0, 1] == fmpq(10**20 + 1, 10**21)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("m.toml", b"", "no nodes"),
        ("m.toml", b"[links]\na -> b = 1", "line 2.*'a -> b = 1'"),
        ("m.toml", b'[links]\n"a -> b" = 1\n"a -> b" = 2', "a -> b.*each key once"),
        ("m.toml", b'[links]\n"a -> b" = inf', "not a finite"),
        ("m.toml", b'{"links": {}}', "looks like JSON"),
        ("m.toml", "[links]".encode("utf-16"), "UTF-8"),
        ("m.toml", b"nodes = " + b"[" * 5000, "nested"),
        ("m.json", b'{"links": {"a -> b": 1, "a -> b": 2}}', "given twice"),
        ("m.json", b'{"links": {"a -> b": 1e999999999}}', "limit"),
        ("m.json", b'{"links": {"a -> b": ' + b"9" * 5000 + b"}}", "limit"),
        ("m.json", b"[]", "JSON object"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(Error, match=f"{name}: .*{cause}"):
        load(tmp_path / name)


def test_what_is_not_a_file(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'benchmark'"):
        load("benchmrk")
    with pytest.raises(InputError, match="Cannot read"):
        load(tmp_path)
    with pytest.raises(InputError, match="Cannot write"):
        save(load("fig4"), tmp_path / "absent" / "m.toml")


def test_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "old.txt"
    path.write_text("old")
    with pytest.raises(InputError, match="disk full"), replacing(path) as scratch:
        scratch.write_text("half")
        raise OSError("disk full")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


@pytest.mark.parametrize("name", ["m.toml", "m.json"])
def test_damaged_files_are_read_or_refused(tmp_path, name):
    rng, path = random.Random(3), tmp_path / name
    save(load("benchmark"), path)
    clean, refused = path.read_bytes(), 0
    for _ in range(500):
        start = rng.randrange(len(clean))
        patch = bytes(rng.choices(b'"[]{}=,.:\n\r\0\xff z/^-019e', k=rng.randrange(3)))
        path.write_bytes(clean[:start] + patch + clean[start + rng.randrange(4) :])
        try:
            net = load(path)
        except Error:
            refused += 1
        else:
            assert LDIM(**net.to_dict()) == net
    assert 100 < refused < 490


def test_whatever_loads_can_be_saved(tmp_path):
    mx.save("benchmark", tmp_path / "copy.toml")
    assert mx.load(tmp_path / "copy.toml") == mx.load("benchmark")
    with pytest.raises(mx.InputError, match="Expected a model"):
        mx.save(3, tmp_path / "other.toml")
