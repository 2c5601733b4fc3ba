# The reference network with a bidirectional GRU.

model:
  family: reference
  cell: gru
  bidirectional: true
