# The 2019 protocol: 343 files, split at random AFTER augmenting.
# Copies of one recording land on both sides, so its figures measure memory, not recognition.
# Its band limit, normalisation, shifts, dense layer and dropout differ from the source's:
# docs/models.md lists each departure.

clean:
  phone: android
  silence_db: -300         # the recipe's own counts decide, in place of these two filters
  min_cry_share: 0
  keep: {hungry: 350, needs burping: 4, belly pain: 7, discomfort: 13, tired: 15,
         lonely: 12, cold/hot: 8, scared: 6, don't know: 86}

augment:
  protocol: published
  split: {validation: 0, test: 0.3}
  per_class: {hungry: 50, needs burping: 21, belly pain: 24, discomfort: 42, tired: 56,
              lonely: 44, cold/hot: 28, scared: 20, don't know: 58}

train:
  epochs: 100
  batch_size: 64
  schedule: constant
  class_weights: false
