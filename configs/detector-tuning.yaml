# A few gentle epochs on top of a trained detector. `cry train-detector --init` uses it.

extends: detector

teacher:
  lessons: 0

train:
  epochs: 4
  learning_rate: 0.0007

relabel_after: 0
