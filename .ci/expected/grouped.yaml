# What `make reproduce` gives. The ranges allow for another processor's rounding, but not for a
# leak, nor for a classifier that always gives one class. Balanced accuracy is left out, because
# one clip of a rare class moves it by 0.11.
protocol: grouped
top_vote_share: [0, 0.8]
accuracy: [0.04, 0.4]
macro_f1: [0.02, 0.2]
macro_auc: [0.35, 0.7]
log_loss: [1.1, 1.3]
