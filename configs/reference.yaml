# The default's network, whatever the prepared config has: CNN, LSTM and local attention.

model:
  family: reference
