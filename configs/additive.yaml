# The reference network with additive attention.

model:
  family: reference
  attention: additive
  attention_width: 16
