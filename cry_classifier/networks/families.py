"""Building a network from its config. The family `conv-rnn` lives in `conv_rnn.py`, and so on."""

from importlib import import_module
from inspect import getmembers, isclass

from cry_classifier.config.networks import Family
from cry_classifier.networks.base import FrameClassifier


def build_network(config: Family, bands: int, classes: int) -> FrameClassifier:
    """Call the one `FrameClassifier` that the family's module defines."""
    module = import_module(f"{__package__}.{config.family.replace('-', '_')}")
    (network,) = (
        member
        for _, member in getmembers(module, isclass)
        if issubclass(member, FrameClassifier) and member.__module__ == module.__name__
    )
    return network(config, bands, classes)
