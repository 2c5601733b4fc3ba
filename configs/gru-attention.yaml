# The reference network with a GRU.

model:
  family: reference
  cell: gru
