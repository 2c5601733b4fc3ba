"""The torch layers that can be used alone. docs/models.md lists their shapes."""

from cry_classifier.networks.attention import LocalSelfAttention
from cry_classifier.networks.conv_rnn import ConvolutionalRNN
from cry_classifier.networks.conv_transformer import ConvAttention, ConvTransformer
from cry_classifier.networks.lrcn import MarkedLSTM
from cry_classifier.networks.tsesn import RidgeReadout, TaskSynchronizedESN
from cry_classifier.networks.tsgru import TaskSynchronizedGRU

__all__ = [
    "ConvAttention",
    "ConvTransformer",
    "ConvolutionalRNN",
    "LocalSelfAttention",
    "MarkedLSTM",
    "RidgeReadout",
    "TaskSynchronizedESN",
    "TaskSynchronizedGRU",
]
