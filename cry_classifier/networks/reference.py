"""The reference frame classifier: convolution, a recurrent layer, local attention, two dense."""

from cry_classifier.config.networks import ReferenceConfig
from cry_classifier.networks.convolution import conv_blocks
from cry_classifier.networks.recurrent import RecurrentClassifier


class ReferenceNetwork(RecurrentClassifier):
    def __init__(self, config: ReferenceConfig, bands: int, classes: int) -> None:
        super().__init__(*conv_blocks(config, bands), config, classes)
