"""Each family's network, by the name that `model.family` gives it."""

from collections.abc import Callable
from typing import Any

from cry_classifier.config.networks import NetworkConfig
from cry_classifier.networks.base import FrameClassifier
from cry_classifier.networks.conv_rnn import ConvRnnNetwork
from cry_classifier.networks.conv_transformer import ConvTransformerNetwork
from cry_classifier.networks.deep_crnn import DeepCrnn
from cry_classifier.networks.lrcn import Lrcn
from cry_classifier.networks.reference import ReferenceNetwork
from cry_classifier.networks.tsesn import TsesnNetwork
from cry_classifier.networks.tsgru import TsgruNetwork

FAMILIES: dict[str, Callable[[Any, int, int], FrameClassifier]] = {
    "reference": ReferenceNetwork,
    "deep-crnn": DeepCrnn,
    "conv-rnn": ConvRnnNetwork,
    "lrcn": Lrcn,
    "tsgru": TsgruNetwork,
    "tsesn": TsesnNetwork,
    "conv-transformer": ConvTransformerNetwork,
}


def build_network(config: NetworkConfig, bands: int, classes: int) -> FrameClassifier:
    return FAMILIES[config.family](config, bands, classes)
