import json

import pandas as pd
import pytest

import mdexact as mx

SMALL = ["--runs", 3, "--samples", "1e2,200", "--methods", "md,granger", "--jobs", 1]


def test_it_writes_the_tables_and_the_figure(run, tmp_path):
    done = run("roc", *SMALL, "--out", tmp_path / "new", "--json")
    expected = mx.roc(runs=3, samples=[100, 200], methods=["md", "granger"], jobs=1)
    assert json.loads(done.stdout) == expected.to_dict()
    files = {path.name: path for path in (tmp_path / "new").iterdir()}
    assert set(files) == {"auc.csv", "auc.md", "roc.png"}
    pd.testing.assert_frame_equal(pd.read_csv(files["auc.csv"]), expected.table)
    assert f"{expected.auc('granger', 200):.5f}" in files["auc.md"].read_text(encoding="utf-8")
    assert files["roc.png"].read_bytes().startswith(b"\x89PNG")


def test_the_checkpoint_of_other_settings_is_refused_and_kept(run, tmp_path):
    mx.roc(runs=1, samples=100, methods="md", jobs=1, checkpoint=tmp_path / "checkpoint.sqlite")
    done = run("roc", *SMALL, "--out", tmp_path)
    assert (done.exit_code, "has runs = 1, not 3" in done.stderr) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoint.sqlite"]


@pytest.mark.parametrize("words", ["--samples 100,000", "--samples many", "--runs 0", "--method x"])
def test_refusals_leave_no_folder(run, tmp_path, words):
    assert run("roc", *words.split(), "--out", tmp_path / "new").exit_code == 2
    assert not list(tmp_path.iterdir())
