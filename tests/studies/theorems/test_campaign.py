from dataclasses import replace

import mdexact as mx
from mdexact.studies.theorems import campaign as module
from mdexact.studies.theorems.campaign import campaign
from mdexact.studies.theorems.verify import CLAIMS


def test_a_seeded_slice_gives_no_false_link_with_any_number_of_workers():
    one, two = (campaign(60, 1, "MD", jobs=jobs) for jobs in (1, 2))
    assert one.claims == two.claims
    assert one.claims[0].holds == one.distinct == 60
    assert (one.troublesome, one.sizes) == (15, dict.fromkeys(range(2, 7), 12))
    assert one.passed
    assert not one.undecided


def test_a_seeded_slice_breaks_printed_forms_only():
    run = campaign(16, 2, jobs=1, max_nodes=3)
    assert run.passed
    assert not run.undecided
    assert {count.form for count in run.claims if count.fails} == {"printed"}


def test_the_guarantee_does_not_apply_where_a_hypothesis_is_broken():
    run = campaign(12, 0, ["MD", "III.2"], jobs=1, family="broken", max_nodes=4)
    assert [count.does_not_apply for count in run.claims] == [12] * len(run.claims)


def test_a_counterexample_is_shrunk_and_replaces_no_file(tmp_path, monkeypatch):
    claim = CLAIMS["III.2"]
    misprinted = replace(claim, check=lambda study: claim.check(study)[::-1])
    monkeypatch.setitem(CLAIMS, "III.2", misprinted)
    runs = [campaign(4, 0, "III.2", jobs=1, out=tmp_path / "new", max_nodes=3) for _ in range(2)]
    examples = [example for run in runs for example in run.counterexamples]
    assert not runs[0].passed
    assert len(list((tmp_path / "new").iterdir())) == len(examples)
    for example in examples:
        net = mx.load(example.file)
        assert len(net.nodes) == len(net.links) == 1  # a self-loop with coloured noise
        assert mx.verify(net, "III.2").failed


def test_a_refused_network_counts_as_undecided(monkeypatch):
    def refuse(net, claims):
        raise mx.LimitError("Too hard.")

    monkeypatch.setattr(module, "verify", refuse)
    run = campaign(3, 0, "MD", jobs=1)
    assert (run.undecided_share, run.claims[0].undecided) == (1, 3)
    assert "Too hard." in run.undecided[0]["reasons"][0]


def test_a_campaign_is_summed_up_in_a_line():
    assert repr(mx.campaign(2, claims="II.3", jobs=1)) == (
        "<Campaign of 2 networks from seed 0; Fail as printed: none; Undecided: 0 (0.00%); "
        "Counterexamples: none to a corrected form>"
    )


def test_no_arrow_is_wrong_on_default_draws():
    """Draw 1 has a zero that holds only for its round gains, and that can turn an arrow round."""
    (count,) = campaign(30, 0, "arrows", jobs=1).claims
    assert count.holds == 30
    assert count.instances > 30
