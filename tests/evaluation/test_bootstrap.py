import pytest

from cry_classifier.evaluation.bootstrap import resampling_units


@pytest.mark.parametrize(
    ("groups", "labels", "kind", "count"),
    [
        ("aabbccddee", "0101010101", "groups", 5),
        ("aaaabbbccc", "0011011001", "each group's classes", 6),
        ("aaaaabbbbb", "0101010101", "clips", 10),
    ],
)
def test_the_coarsest_units_that_can_vary_are_drawn(groups, labels, kind, count):
    units = resampling_units(groups, labels)
    assert (units.kind, len(set(units.names))) == (kind, count)
