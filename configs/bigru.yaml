# The reference network with a bidirectional GRU, and without attention.

model:
  family: reference
  cell: gru
  bidirectional: true
  attention: none
