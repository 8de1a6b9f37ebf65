from collections import Counter

import pytest

import mdexact as mx
from mdexact.strategies import sample
from mdexact.strategies.drawing import Draws


def test_the_seed_fixes_the_networks_whatever_their_count():
    assert sample(12, 3, "mixed")[:7] == sample(7, 3, "mixed")
    assert sample(7, 3) != sample(7, 4)


def test_sizes_take_turns_and_nothing_repeats():
    nets = sample(200, max_nodes=3)
    assert Counter(len(net.nodes) for net in nets) == {2: 100, 3: 100}
    assert len(set(nets)) == 200


@pytest.mark.parametrize("largest", [2, 3, 5, 6])
def test_a_quarter_of_each_size_is_troublesome(largest):
    draws = Draws(8 * (largest - 1), 0, "mixed", max_nodes=largest)
    sizes = [len(it["nodes"]) for k, it in enumerate(draws) if draws.family(k).groups]
    assert Counter(sizes) == dict.fromkeys(range(2, largest + 1), 2)


def test_narrow_options_repeat_and_say_so():
    draws = Draws(20, 0, "ldims", max_nodes=1, max_order=0)
    assert len(list(draws)) == 20
    assert draws.distinct == 6  # one for each variance


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((0,), "number of networks"), ((1, "a"), "seed"), ((1, 0, "mixd"), "Did you mean 'mixed'")],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(mx.Error, match=cause):
        sample(*arguments)
