# A few gentle epochs on top of a trained detector. `cry train-detector --init` uses it.

extends: detector

sets: [speech, household, esc10, animals, music]  # the small ones

foregrounds:
  count: 8000

scenes:
  per_epoch: 8000

teacher:
  weight: 0

train:
  epochs: 4
  batch_size: 32
  learning_rate: 0.0007

relabel_after: null
