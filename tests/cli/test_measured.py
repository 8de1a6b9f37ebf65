"""The commands on a model whose first node is latent."""

import json

import pytest

OBSERVED = ["y1", "y2", "y3"]


def test_explain_names_the_cause(run, tmp_path):
    result = run("reconstruct", "latent-driver", "--explain", "--plot", str(tmp_path / "a.png"))
    assert "the latent common cause h (y1 <- h -> y2)" in result.stdout
    assert (tmp_path / "a.png").stat().st_size
    document = json.loads(run("reconstruct", "latent-driver", "--explain", "--json").stdout)
    assert document["nodes"] == OBSERVED
    assert [d["causes"] for d in document["differences"]] == [["latent-cause"]]


def test_simulated_columns_are_the_observed_nodes(run):
    header, *rows = run("simulate", "latent-driver", "--samples", "3").stdout.splitlines()
    assert header.split(",") == OBSERVED
    assert [len(row.split(",")) for row in rows] == [3, 3, 3]


@pytest.mark.parametrize("command", [["factor"], ["wiener", "y2", "--given", "y1/z"]])
def test_a_command_shows_only_observed_nodes(run, command):
    result = run(command[0], "latent-driver", *command[1:], "--json")
    assert result.exit_code == 0
    assert "y2" in result.stdout and '"h' not in result.stdout
