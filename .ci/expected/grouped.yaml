# What `make reproduce` gives. The ranges allow for another processor's rounding, but not for a
# leak, nor for a classifier that always gives one class.
protocol: grouped
top_vote_share: [0, 0.8]
balanced_accuracy: [0.02, 0.3]
macro_auc: [0.35, 0.7]
log_loss: [1.1, 1.4]
