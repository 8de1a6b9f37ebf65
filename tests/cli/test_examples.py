import pytest

import mdexact as mx


def test_the_list_gives_each_size(run):
    rows = [line.split()[:3] for line in run("examples").stdout.splitlines()]
    assert ["benchmark", "4", "8"] in rows
    assert ["fig4", "2", "1"] in rows


@pytest.mark.parametrize("name", ["benchmark", "benchmark-a32", "fig3"])
def test_a_printed_example_is_a_model_file(run, model_file, name):
    assert mx.load(model_file(run("examples", name).stdout)) == mx.load(name)


def test_an_unknown_example_gets_a_hint(run):
    result = run("examples", "benchmrk")
    assert result.exit_code == 2
    assert "Did you mean 'benchmark'" in result.stderr
