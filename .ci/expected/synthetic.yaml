# What `make demo` must reach. Chance is 0.33.
protocol: grouped
clips: 36
balanced_accuracy: 1.0
macro_auc: 1.0
tolerance: 0.06
