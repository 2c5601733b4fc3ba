# The reference network, with convolutional RNN layers (Keren and Schuller, 2016) as its front end.

model:
  family: conv-rnn
  windows:                 # in each layer, a small RNN reads every window of `kernel` frames
    - {width: 64, kernel: 5}
  window_cell: lstm        # simple or gru
  window_depth: 1
  window_bidirectional: true
  window_pooling: last     # the last hidden state, or the `mean` or `max` of all
  window_deviation: null   # of truncated-normal first weights, with zero biases; null is torch's
  cell: lstm               # from here on, as in `cry config default`
  units: 128
  bidirectional: false
  attention: multiplicative
  attention_width: 32
  causal: false
  dense: 64
  dropout: 0.3
