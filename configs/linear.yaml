# A ridge classifier on the mean and deviation of the features: the head of `pretrained`.
# It is solved in closed form, so train.epochs and the optimiser do nothing.

model:
  family: linear
  reach: 30                # each frame is scored on this many frames to either side
  deviation: 0.5           # the weight of the deviations, where that of the means is 1
  ridge: 0.3               # the penalty; raise it if the labels are noisy
