# The reference network with a GRU, and without attention.

model:
  family: reference
  cell: gru
  attention: none
