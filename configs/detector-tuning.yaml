# Fine-tuning a trained detector on a review or on marks. `cry train-detector --init` uses it.

extends: detector

public_data: true          # false leaves out the starting model's summary of its training sounds

tuning:
  held_out: 0.3            # of the children, or else of the days; they give the before and after
  anchor: 30               # how firmly the earlier answers are kept; lower learns more, forgets more
  examples_per_epoch: 1600
  speed: [0.87, 1.15]      # each example is heard higher or lower, and through an equalizer
  equalizer_db: 3
  train:
    epochs: 2
    batch_size: 32
    optimizer: sgd
    learning_rate: 0.0003
    weight_decay: 0
    schedule: cosine
    patience: null
    device: cpu            # it is too small a job for a card to help
