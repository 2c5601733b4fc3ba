# What `make reproduce` gives. The tolerance allows for another processor's rounding, but not a leak.
protocol: grouped
balanced_accuracy: 0.11
macro_f1: 0.01
log_loss: 1.24
tolerance: 0.12
