# The reference network without attention.

model:
  family: reference
  attention: none
